// Which trials the filters and the search leave.

/** The text of a trial's sheet, a line for each part. The folded lists of checks that held are kept apart. */
function searchable(entry) {
  if (entry.searchable) return entry.searchable;
  const trial = trialOf(entry);
  const lines = [
    [origin(trial.recording), trial.error],
    trial.events.map(eventLines),
    trial.changes.map(changeLines),
    trialFlags(trial).map(({ title, detail, source }) => [title, detail, source?.quote]),
    !trial.skipped && failures(trial).map(({ id, kind, detail, expected, actual }) => [KINDS[kind], checkLines(id), detail, expected, actual]),
    trial.soft.filter(({ broken }) => broken).map(({ id }) => checkLines(id)),
    trial.couldNotTell?.map(({ id, cause, fix }) => [checkLines(id), cause, fix]),
    trial.judged?.verdicts.map(({ id, criterion, quote, reason }) => [id, criterion, quote, reason]),
    trial.putBack?.map(({ text, why }) => [text, why]),
    [trial.judged?.error, trial.attribution?.evidence, trial.restarts?.map(({ error }) => error)],
  ];
  const held = trial.skipped ? [] : heldChecks(trial);
  entry.searchable = {
    shown: asText(lines),
    held: held.map(({ id }) => id),
    heldDetails: asText(held.map(({ id, kind, detail }) => kind !== "invariant" && [id, detail])),
    prompts: promptsOf(trial),
  };
  return entry.searchable;
}

const asText = (lines) => printable(lines.flat(Infinity).filter(Boolean).join("\n"));
const modesInWords = new Map(run.modes);

function checkLines(id) {
  const rule = rulesById.get(id);
  return [id, modesInWords.get(id), rule?.description, rule?.source?.quote, rule?.source?.file];
}

function eventLines(event) {
  if (event.type !== "tool") return [event.agent, event.text];
  const { answer, args, preview } = callParts(event);
  const payloads = [valueText(event.args, 1), valueText(answer, 1)];
  const around = [event.agent, event.via, event.fault && ["Injected fault", faultText(event.fault)], event.eventChanges?.map(changeLines)];
  return [`${event.name}(${args})`, `→ ${preview}`, payloads, around];
}

function changeLines({ table, key, before, after }) {
  const fields = [...differences(before ?? {}, after ?? {})];
  return [`${table} ${key}`, fields.map(([field, was, now]) => `${field} ${[was, now].filter(Boolean).join(" → ")}`)];
}

// What a sheet can show that its trial does not store: the rules, and the wording of these scripts.
const OWN_WORDS = (document.currentScript.textContent + JSON.stringify([run.rules, run.modes])).toLowerCase();

/** A quick test of stored JSON, which spares parsing most of it: one word of `query` must come from there. */
function couldMention(query) {
  const words = query.includes("\\") ? [] : (query.match(/[\p{L}\p{N}_-]{3,}/gu) ?? []);
  const [word = ""] = words.filter((word) => !OWN_WORDS.includes(word.toLowerCase())).sort((a, b) => b.length - a.length);
  const clue = RegExp(word, "iu");
  return (stored) => clue.test(stored);
}

/**
 * The places to look for `query`, each as {name, has(entry), hasTask(task)}. The later ones are much the same in every
 * trial and would swamp the real matches, so each is tried only if those before it have none.
 */
function placesToSearch(query) {
  // Inside JSON, the page shows a quotation mark with a backslash before it.
  const wanted = RegExp(searchPattern(query).replaceAll('"', '\\\\?"'), "iu");
  const matches = (...lines) => wanted.test(asText(lines));
  const could = couldMention(query);
  const named = new Set(tasks.filter((task) => matches(task.id, task.description, task.tags, task.familyName)));
  const rules = new Set(run.rules.map(({ id }) => id).filter((id) => matches(checkLines(id))));
  const inTrial = (entry, part) => could(trialText(entry)) && wanted.test(searchable(entry)[part]);
  const keptRule = (entry) => rules.size > 0 && searchable(entry).held.some((id) => rules.has(id));
  const couldBeInPrompts = could(dataLines("prompts")[0]);
  const promptMatches = new Map();
  const inPrompts = (entry) => {
    const prompts = couldBeInPrompts && searchable(entry).prompts;
    if (prompts && !promptMatches.has(prompts)) promptMatches.set(prompts, matches(Object.values(promptTexts(prompts))));
    return promptMatches.get(prompts);
  };
  return [
    { has: (entry) => named.has(entry.task) || inTrial(entry, "shown"), hasTask: (task) => named.has(task) && !task.entries.length },
    { name: "checks that held", has: (entry) => keptRule(entry) || inTrial(entry, "heldDetails") },
    { name: "prompts", has: inPrompts },
    { name: "rules that were not triggered", has: () => rules.size > 0 },
  ];
}

/** `selection` lists {task, entries} for what passes the filters, worst first. `foundIn` names an unusual place. */
function select({ q, show, verdict, tag, cause: causeText }) {
  const cause = parseCause(causeText);
  let selection = worstFirst
    .filter((task) => (!tag || task.tags.includes(tag)) && (!verdict || task.verdict === verdict))
    .map((task) => ({ task, entries: task.entries }));
  if (show) selection = narrowed(selection, (entry) => entry.outcome === show);
  if (cause) selection = narrowed(selection, (entry) => trialText(entry).includes(cause.clue) && cause.has(trialOf(entry), cause.id));
  if (!q) return { selection };
  for (const place of placesToSearch(q)) {
    const found = narrowed(selection, place.has, place.hasTask);
    if (found.length) return { selection: found, foundIn: place.name };
  }
  return { selection: [] };
}

function narrowed(selection, keepsEntry, keepsTask = () => false) {
  return selection
    .map(({ task, entries }) => ({ task, entries: entries.filter(keepsEntry) }))
    .filter(({ task, entries }) => entries.length || keepsTask(task));
}
