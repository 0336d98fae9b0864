// A trial's events as a chat. It knows nothing of verdicts: whoever calls it says what to flag.

const LONGEST_PREVIEW = 240;
const isRecord = (value) => value?.constructor === Object;
const valueText = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value ?? null, null, indent));

/** A pattern for what a reader searches for. Text that is copied from the page may have other spaces or line breaks. */
const searchPattern = (query) => literalPattern(query).replace(/\s+/g, "\\s+");

/**
 * `flags` is a list of {at, tone, title, id?, detail?, words?, quotes?, source?}, where `at` is a place in `events`.
 * `words` are marked in that event, and each of `quotes` in the event that it names.
 * `find` is text to highlight. The list's nth child is the nth event.
 */
function transcript(events, { flags = [], find = "" } = {}) {
  const quotes = flags.flatMap(({ quotes = [], tone }) => quotes.map((quote) => ({ ...quote, tone })));
  const items = events.map((event, at) => {
    const own = flags.filter((flag) => flag.at === at);
    const marks = [...own, ...quotes.filter((quote) => quote.eventIndex === at)];
    const looks = `${event.by ? ".by-caller" : ""}${event.unheard ? ".unheard" : ""}${own.length ? `.flagged.${own[0].tone}` : ""}`;
    return el(
      `li.event.${event.type}${looks}`,
      el("span.who", { user: "Caller", agent: "Agent", tool: "Tool" }[event.by ? "user" : event.type], event.agent && el("small.which", event.agent)),
      el("div", event.type === "tool" ? toolCall(event, find) : speech(event, marks, find), own.map(flagNote)),
    );
  });
  return el("ol.transcript", items);
}

function speech(event, flags, find) {
  const note = event.unheard
    ? "Never reached the caller, so not graded"
    : event.scripted
      ? "The domain's fixed greeting"
      : event.latencyMs >= 100 && duration(event.latencyMs);
  const text = event.text ? highlighted(event.text, find, flags) : el("i.muted", "said nothing");
  return [el("div.bubble", { dir: directionOf(event.text) }, text), note && el("small.aside-note", note)];
}

/** `text` with each flag's words marked in its tone, and `find` marked plainly. */
function highlighted(text, find, flags = []) {
  // Whole words only where there are any, so that a flagged 45 is not also marked inside 145.
  const patterns = flags
    .filter((flag) => flag.words)
    .map(({ words, tone }) => {
      const whole = `(?<![\\p{L}\\p{N}])${literalPattern(words)}(?![\\p{L}\\p{N}])`;
      return [RegExp(whole, "u").test(text) ? whole : literalPattern(words), `mark.${tone}`];
    });
  if (find) patterns.push([searchPattern(find), "mark"]);
  if (!patterns.length) return text;
  const parts = [];
  let end = 0;
  for (const found of text.matchAll(RegExp(patterns.map(([pattern]) => `(${pattern})`).join("|"), "giu"))) {
    parts.push(text.slice(end, found.index), el(patterns[found.slice(1).findIndex(Boolean)][1], found[0]));
    end = found.index + found[0].length;
  }
  return [parts, text.slice(end)];
}

/** A tool call's answer, and its arguments and answer as they are shown on one line. */
function callParts(event) {
  const answer = event.ok ? event.result : event.error;
  const pairs = (record) => Object.entries(record).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const args = isRecord(event.args) ? pairs(event.args).join(", ") : valueText(event.args ?? "");
  const preview = isRecord(answer) ? pairs(answer).join(", ") : valueText(answer);
  return { answer, args, preview };
}

function toolCall(event, find) {
  const { answer, args, preview } = callParts(event);
  const payload = (title, value) => el("div.payload", el("small", title), el("pre", highlighted(valueText(value, 2), find)));
  const holds = (text) => RegExp(searchPattern(find), "iu").test(text);
  const isOnlyInArguments = () => !holds(shorten(args, LONGEST_PREVIEW)) && [args, valueText(event.args, 2)].some(holds);
  const isFoundInside = find && (holds(preview) || holds(valueText(answer, 2)) || isOnlyInArguments());
  return [
    el(
      "details.call",
      { open: Boolean(isFoundInside) },
      el(
        "summary",
        el("code", el("b", highlighted(event.name, find)), "(", highlighted(shorten(args, LONGEST_PREVIEW), find), ")"),
        !event.ok && el("span.badge.warn", "error"),
        el(`code.answer${event.ok ? "" : ".error"}`, `→ ${shorten(preview, LONGEST_PREVIEW)}`),
      ),
      payload(event.via ? `Arguments, via ${event.via}` : "Arguments", event.args),
      payload(event.ok ? "Result" : "Error", answer),
    ),
    event.by && el("small.aside-note", "The caller's own tool. The agent saw neither this nor its result"),
    event.fault && flagNote({ tone: "neutral", title: "Injected fault", detail: faultText(event.fault) }),
    event.eventChanges?.length > 0 &&
      el("div.flag.neutral", el("b", "Meanwhile, someone else changed the world"), event.eventChanges.map(worldChange)),
  ];
}

function faultText({ error, status, retryAfter, afterCommit, latencyMs }) {
  const parts = [
    error && `${error.replace("_", " ")}${status ? ` (${status})` : ""}`,
    retryAfter != null && `retry after ${retryAfter} s`,
    latencyMs && `${duration(latencyMs)} slower`,
    error && (afterCommit ? "the tool did run, though the agent saw an error" : "the tool did not run"),
  ];
  return parts.filter(Boolean).join(" · ");
}

function flagNote({ tone, title, id, detail, source }) {
  return el(`div.flag.${tone}`, el("b", title), id && el("code", id), detail && el("p", detail), quotation(source));
}

function quotation(source) {
  return source?.quote && el("blockquote.quotation", el("q", { dir: directionOf(source.quote) }, source.quote), source.file && el("small", source.file));
}

/** One row's change, field by field. An update shows only the fields that differ. */
function worldChange({ table, key, kind, before, after }) {
  const rows = [...differences(before ?? {}, after ?? {})].map(([field, was, now]) => {
    const values = [was && el(kind === "update" ? "del" : "span", was), was && now && " → ", now && el("ins", now)];
    return el("tr", el("th", field), el("td", values));
  });
  const verb = { insert: "+ created", update: "~ updated", delete: "− deleted" }[kind];
  return el("div.change", el("p", el("span.badge.neutral", verb), el("code", `${table} `, el("b", key))), el("table", rows));
}

function* differences(before, after, path = "") {
  const own = (record, field) => (Object.hasOwn(record, field) ? record[field] : undefined);
  for (const field of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const [was, now] = [own(before, field), own(after, field)];
    if (isRecord(was) && isRecord(now)) yield* differences(was, now, `${path}${field}.`);
    else if (JSON.stringify(was) !== JSON.stringify(now)) yield [path + field, JSON.stringify(was), JSON.stringify(now)];
  }
}
