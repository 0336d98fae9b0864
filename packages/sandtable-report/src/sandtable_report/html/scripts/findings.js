// What grading found in one trial: flags for the conversation, and the panel beside it.

/** The place in `events` of a violation. Files from other tools count calls and messages instead. */
function placeOf(violation, events) {
  if (violation.eventIndex != null) return violation.eventIndex;
  if (violation.callIndex != null) return events.findIndex((e) => e.type === "tool" && e.index === violation.callIndex);
  return events.indexOf(events.filter((event) => event.type === "agent")[violation.messageIndex]);
}

function trialFlags(trial) {
  const { events } = trial;
  const broke = (tone, title) => (violation) => ({
    ...violation,
    at: placeOf(violation, events),
    tone,
    title,
    id: violation.invariant,
    source: rulesById.get(violation.invariant)?.source,
  });
  const flags = [
    ...trial.violations.map(broke("failed", `✗ ${KINDS.invariant}`)),
    ...failures(trial)
      .filter((check) => check.kind !== "invariant")
      .map(({ id, kind, detail, eventIndex, quotes }) => ({ at: eventIndex, tone: "failed", title: `✗ ${KINDS[kind]}`, id, detail, quotes })),
    ...trial.soft.flatMap((rule) => rule.violations).map(broke("warn", "! Broke a soft rule")),
    ...(trial.couldNotTell ?? []).map(({ id, cause, eventIndex }) => ({ at: eventIndex, tone: "warn", title: "? Could not tell", id, detail: cause })),
    ...(trial.callerNotes ?? []).map(({ turn, text, why }) => {
      const at = events.indexOf(events.filter((event) => event.type === "user")[turn - 1]);
      const said = (event) => event?.type === "user" && event.text.includes(text);
      return { at: said(events[at]) ? at : events.findIndex(said), tone: "warn", title: "! The caller left its role", detail: why };
    }),
    ...(trial.putBack ?? []).map(({ turn, text, why }) => {
      const at = events.indexOf(events.filter((event) => event.type === "user")[turn - 1]);
      const title = at < 0 ? "! The caller's next line was put back" : "! An earlier try at this line was put back";
      return { at: at < 0 ? events.length - 1 : at, tone: "warn", title, detail: why, source: { quote: text } };
    }),
    ...(trial.judged?.verdicts ?? [])
      .filter(({ verdict, quote }) => verdict === "fail" && quote)
      .map(({ id, quote, reason }) => {
        const at = events.findIndex((event) => event.text?.includes(quote));
        return { at, tone: "judged", title: "The judge's opinion: not met", id, detail: reason, words: quote };
      }),
  ];
  return flags.filter((flag) => events[flag.at]);
}

const section = (title, ...body) => el("section", el("h3", title), body);
const plainCard = (tone, title, id, ...body) => el(`article.finding.${tone}`, el("header", el("b", title), id && el("code", id)), body);

/** A conversation that a stop cut short was never graded, so nothing is known of its rules or its world. */
function unfinishedFindings(trial) {
  const card = plainCard("skipped", "… Not graded", null, el("p", trial.error, " It is in no score."));
  return el("div.findings", section("Why it has no verdict", card), section("About this trial", trialFacts(trial), trialRemarks(trial)));
}

/** `reveal(at)` brings an event into view. */
function findings(trial, flags, reveal) {
  const card = (tone, title, id, ...body) => {
    const flag = flags.find((flag) => flag.id === id && flag.tone === tone);
    const jump = id && flag && el("button", { onclick: () => reveal(flag.at) }, "Show in the conversation →");
    return plainCard(tone, title, id, body, jump);
  };
  const softCards = trial.soft
    .filter((rule) => rule.broken)
    .map(({ id, violations: [first] }) => card("warn", "! Broken", id, el("p.claim", first?.description), el("p", first?.detail)));
  const doubtCards = (trial.couldNotTell ?? []).map(({ id, soft, cause, fix }) =>
    card("warn", soft ? "? Soft rule" : "? Not checked", id, el("p.claim", rulesById.get(id)?.description), el("p", cause), fix && el("p", fix)),
  );
  const changes = trial.changes.length ? trial.changes.map(worldChange) : el("p.muted", "Nothing changed.");
  return el(
    "div.findings",
    verdictSection(trial, flags, card),
    trial.attribution && !trial.recording?.trusted && section("Likely to blame", ownerCard(trial, card)),
    trial.putBack && !trial.events.length && section("The caller's lines that were put back", putBackCards(trial.putBack, card)),
    doubtCards.length > 0 && section("Could not tell", doubtCards),
    softCards.length > 0 && section("Soft rules, which fail no trial", softCards),
    rulesNotTriggered(trial),
    // A log that is taken at its word has no world behind it, so "nothing changed" would be a guess.
    !trial.recording?.trusted && section("Changes to the world", changes),
    trial.judged && section("Judged by a model, apart from the verdict", judgedCards(trial.judged, card)),
    section("About this trial", trialFacts(trial), trialRemarks(trial)),
  );
}

function ownerCard({ attribution: { owner, evidence }, skipped }, card) {
  // The evidence against the agent is its failed check, and a skipped trial's is its error. Both are shown just above.
  if (owner === "agent") return card("neutral", owner, null, el("p.muted", "Nothing suggests another cause."));
  return card("neutral", owner, null, !skipped && el("p", evidence));
}

/** For a trial with no conversation to show them in. */
function putBackCards(lines, card) {
  return lines.map(({ turn, text, why }) => card("warn", `! Turn ${turn}`, null, el("p", why), quotation({ quote: text })));
}

/** A rule that never came up failed nothing, but it was not kept either. */
function rulesNotTriggered(trial) {
  const cameUp = new Set([...trial.checked, ...[...failures(trial), ...trial.soft, ...(trial.couldNotTell ?? [])].map(({ id }) => id)]);
  const idle = run.rules.filter(({ id }) => !cameUp.has(id));
  const items = idle.map(({ id, description }) => el("li", el("span.muted", "· "), el("code", id), description && el("small", description)));
  const summary = el("summary", `${plural(idle.length, "rule")} not triggered`);
  return idle.length > 0 && el("section", el("details.aside", summary, el("ul.held", items)));
}

function heldItem({ id, kind, detail }) {
  const rule = kind === "invariant" ? rulesById.get(id) : null;
  const words = [rule?.description, detail].filter(Boolean).join(" · ");
  return el("li", { title: rule?.source?.quote }, el("span.sign.passed", "✓ "), el("code", id), words && el("small", words));
}

function verdictSection(trial, flags, card) {
  if (trial.skipped && trial.playedTo && trial.couldNotTell?.some(({ soft }) => !soft)) {
    return section("Why it was skipped", card("skipped", "○ Not graded, since a check could not be made"));
  }
  if (trial.skipped) {
    return section("Why it was skipped", card("skipped", trial.callerFailed ? "○ Not graded, through the caller's fault" : "○ Not graded, after an error", null, el("pre", trial.error)));
  }
  const held = heldChecks(trial);
  const heldList = el("ul.held", held.map(heldItem));
  if (trial.passed) {
    return section("Verdict", card("passed", "✓ Passed", null, el("details", el("summary", `${plural(held.length, "check")} held`), heldList)));
  }
  const cards = failures(trial).map(({ id, kind, detail, expected, actual }) => {
    const rule = kind === "invariant" ? rulesById.get(id) : null;
    const claim = rule?.description || trial.violations.find((violation) => violation.invariant === id)?.description;
    const side = (tone, name, value) => el(`div.${tone}`, el("dt", name), el("dd", value));
    return card(
      "failed",
      `✗ ${KINDS[kind]}`,
      id,
      claim && el("p.claim", claim),
      // Such a detail is often just the two sides, joined into a sentence.
      !(expected != null && detail.includes(expected) && detail.includes(actual)) && el(kind === "runtime" ? "pre" : "p", detail),
      expected != null && el("dl.versus", side("passed", "Expected", expected), side("failed", "Actual", actual)),
      !flags.some((flag) => flag.id === id) && quotation(rule?.source),
    );
  });
  const rest = held.length > 0 && el("details.aside", el("summary", `${plural(held.length, "other check")} held`), heldList);
  return section("Why it failed", cards, rest);
}

function judgedCards({ model, verdicts, error }, card) {
  const titles = { pass: "Met", fail: "Not met", not_applicable: "Not applicable" };
  const cards = verdicts.map(({ id, criterion, verdict, quote, reason, quoteFound }) => {
    const quoted = quotation({ quote, file: !quoteFound && "(not in the transcript)" });
    return card("judged", titles[verdict], id, el("p.claim", criterion), el("p", reason), quoted);
  });
  return [cards, error && card("judged", "The judge failed", null, el("pre", error)), el("p.aside", `Judged by ${model}.`)];
}

function trialFacts(trial) {
  const tokens = sideTokens(trial).reduce((sum, t) => sum + t.input + t.output + t.cacheRead + t.cacheWrite, 0);
  const { costUsd } = trial.usage;
  const facts = [
    ["Turns", String(trial.turns)],
    ["Took", trial.durationMs > 0 && duration(trial.durationMs)],
    ["Tokens", tokens > 0 && count(tokens)],
    ["Cost", tokens > 0 && (costUsd == null ? "n/a" : `$${costUsd.toFixed(4)}`)],
    ["Clock", trial.clock?.replace("T", " ")],
  ];
  return el("dl.facts", facts.map(([name, value]) => value && el("div", el("dt", name), el("dd", value))));
}

function trialRemarks(trial) {
  const cutOff = cutOffReplies(trial);
  return [
    cutOff > 0 && plainCard("warn", `! ${plural(cutOff, "reply", "replies")} cut off at the token limit`),
    trial.restarts?.map(({ error }, at) => plainCard("warn", `! Attempt ${at + 1} was played again`, null, el("pre", error))),
  ];
}
