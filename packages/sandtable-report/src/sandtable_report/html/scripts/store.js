// The run's data. Trials stay text until one is shown or searched; an "entry" stands for one without parsing it.

const run = JSON.parse(dataLines("run")[0]);
const rulesById = new Map(run.rules.map((rule) => [rule.id, rule]));
const KINDS = {
  invariant: "Broke a rule",
  state: "Wrong end state",
  called: "Missed a call",
  not_called: "Forbidden call",
  reply: "Left unsaid",
  not_said: "Forbidden words",
  python: "Failed a check in Python",
  runtime: "Could not finish",
};
const SIGNS = { passed: "✓", failed: "✗", skipped: "○" };

let trialCount = 0;
const tasks = run.tasks.map(([id, description, tags, critical, verdict, trials, family], place) => {
  const task = { id, description, tags: tags.length ? tags : ["untagged"], critical, verdict, place, familyName: family ?? id };
  task.entries = trials.map(([number, outcome]) => ({ task, number, outcome, line: trialCount++ }));
  task.tally = { passed: 0, failed: 0, skipped: 0 };
  for (const entry of task.entries) task.tally[entry.outcome]++;
  return task;
});
const tasksById = new Map(tasks.map((task) => [task.id, task]));

const VERDICTS = ["failed", "flaky", "skipped", "partly_played", "passed", "not_played"];

function urgency({ verdict, critical, tally }) {
  if (critical && tally.failed) return -1;
  return VERDICTS.indexOf(verdict);
}

/** By the id of each task that passed by luck: its failed refusal twins. */
const lucky = new Map(run.lucky);

// A family stands where its worst task would, with the task that the others were made from at its head.
const families = new Map();
for (const task of tasks.toSorted((a, b) => urgency(a) - urgency(b))) {
  if (!families.has(task.familyName)) families.set(task.familyName, []);
  task.family = families.get(task.familyName);
  if (task.id === task.familyName) task.family.unshift(task);
  else task.family.push(task);
}
const worstFirst = [...families.values()].flat();

/** The trial that best explains how a task did. */
const telling = (entries) =>
  entries.find((entry) => entry.outcome === "failed") ?? entries.find((entry) => entry.outcome === "skipped") ?? entries[0];

// Trials come last in the file, so the page is up before the browser has read them all.
let isLoaded = false;
const loaded = new Promise((done) => addEventListener("DOMContentLoaded", done)).then(() => (isLoaded = true));

const blocks = [];
function trialText({ line }) {
  const block = Math.floor(line / run.trialsPerBlock);
  return (blocks[block] ??= dataLines(`trials-${block}`))[line % run.trialsPerBlock];
}

/** The failed checks: broken rules first, in the order in which they were broken, as the rest tend to follow from them. */
function failures({ checks, violations, events }) {
  const when = ({ id, kind }) =>
    kind === "invariant" ? (violations.find((violation) => violation.invariant === id)?.eventIndex ?? 0) : events.length;
  return checks.filter((check) => !check.passed).sort((a, b) => when(a) - when(b));
}

const sideTokens = (trial) => [...Object.values(trial.usage.agent), ...Object.values(trial.usage.user)];
const cutOffReplies = (trial) => sideTokens(trial).reduce((sum, tokens) => sum + (tokens.cutOff ?? 0), 0);

// What `cause=<kind>` or `cause=<kind>:<id>` selects. A trial's text must hold `clue` to be worth parsing.
const CAUSES = new Map(
  Object.entries({
    check: { name: "Failed", clue: '"passed":false', has: (trial, id) => failures(trial).some((check) => check.id === id) },
    soft: { name: "Broke", clue: '"broken":true', has: (trial, id) => trial.soft.some((rule) => rule.id === id && rule.broken) },
    unknown: { name: "Could not tell", clue: '"couldNotTell"', has: (trial, id) => trial.couldNotTell?.some((doubt) => doubt.id === id) },
    judged: {
      name: "Judged not met",
      clue: '"verdict":"fail"',
      has: (trial, id) => trial.judged?.verdicts.some((item) => item.id === id && item.verdict === "fail"),
    },
    caller: { name: "Caller left its role", clue: '"callerNotes"', has: (trial) => trial.callerNotes?.length },
    "put-back": { name: "Caller's line put back", clue: '"putBack"', has: (trial) => trial.putBack?.length },
    owner: { name: "Likely owner", clue: '"attribution"', has: (trial, id) => trial.attribution?.owner === id },
    restart: { name: "Played again", clue: '"restarts"', has: (trial) => trial.restarts?.length },
    "cut-off": { name: "Reply cut off", clue: '"cutOff"', has: cutOffReplies },
  }),
);

function parseCause(text = "") {
  const [kind, ...id] = text.split(":");
  return CAUSES.has(kind) ? { ...CAUSES.get(kind), id: id.join(":") } : null;
}

/** A test of whether a trial mentions `query` anywhere that a reader would see it. */
function mentions(query) {
  const wanted = RegExp(literalPattern(query), "iu");
  const asStored = RegExp(literalPattern(JSON.stringify(query).slice(1, -1).replaceAll("<", "\\u003c")), "iu");
  const holds = (value) =>
    value && typeof value === "object"
      ? Object.entries(value).some(([name, inner]) => (!Array.isArray(value) && wanted.test(name)) || holds(inner))
      : value != null && wanted.test(value);
  return (entry) => {
    if (wanted.test(entry.task.id) || wanted.test(entry.task.description) || holds(entry.task.tags)) return true;
    if (!asStored.test(trialText(entry))) return false;
    const trial = JSON.parse(trialText(entry));
    return (
      trial.events.some((event) => holds([event.text, event.name, event.args, event.result, event.error])) ||
      failures(trial).some((check) => holds([check.id, check.detail])) ||
      trial.changes.some((change) => holds([change.key, change.before, change.after])) ||
      holds([trial.error, trial.recording?.id, trial.recording?.file])
    );
  };
}

/** The entries that pass the filters, as a list of {task, entries}, worst first. */
function select({ q, show, verdict, tag, cause: causeText }) {
  const cause = parseCause(causeText);
  const tests = [
    show && ((entry) => entry.outcome === show),
    cause && ((entry) => trialText(entry).includes(cause.clue) && cause.has(JSON.parse(trialText(entry)), cause.id)),
    q && mentions(q),
  ].filter(Boolean);
  return worstFirst
    .filter((task) => (!tag || task.tags.includes(tag)) && (!verdict || task.verdict === verdict))
    .map((task) => ({ task, entries: task.entries.filter((entry) => tests.every((test) => test(entry))) }))
    .filter(({ entries }) => entries.length || !tests.length);
}
