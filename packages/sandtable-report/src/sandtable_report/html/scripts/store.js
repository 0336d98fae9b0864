// The run's data. Trials stay text until one is shown or searched; an "entry" stands for one without parsing it.

const run = JSON.parse(dataLines("run")[0]);
const rulesById = new Map(run.rules.map((rule) => [rule.id, rule]));
const KINDS = {
  invariant: "Broke a rule",
  state: "Wrong end state",
  called: "Missed a tool call",
  not_called: "Forbidden tool call",
  caller: "What the caller did",
  reply: "Left unsaid",
  not_said: "Forbidden words",
  python: "Failed a check in Python",
  runtime: "Could not finish",
};
const SIGNS = { passed: "✓", failed: "✗", skipped: "○", unfinished: "…" };
const outcomeInWords = (outcome) => (outcome === "unfinished" ? "not finished" : outcome);
const OUTCOMES_WORST_FIRST = ["failed", "skipped", "unfinished", "passed"];
const CELLS_AT_ONCE = 48;

let trialCount = 0;
const tasks = run.tasks.map(([id, description, tags, critical, verdict, trials, family], place) => {
  const task = { id, description, tags: tags.length ? tags : ["untagged"], critical, verdict, place, familyName: family ?? id };
  task.entries = trials.map(([number, outcome]) => {
    // A skipped trial may have been begun again since, so two conversations can have one number.
    const isAgain = outcome === "unfinished" && trials.some((other) => other[0] === number && other[1] !== outcome);
    return { task, number, outcome, isAgain, key: isAgain ? `${number}-again` : String(number), line: trialCount++ };
  });
  task.entries.sort((a, b) => a.number - b.number);
  // A row that is too long to show whole must not hide its failures.
  if (trials.length > CELLS_AT_ONCE) {
    task.entries.sort((a, b) => OUTCOMES_WORST_FIRST.indexOf(a.outcome) - OUTCOMES_WORST_FIRST.indexOf(b.outcome));
  }
  task.tally = { passed: 0, failed: 0, skipped: 0, unfinished: 0 };
  for (const entry of task.entries) task.tally[entry.outcome]++;
  return task;
});
const tasksById = new Map(tasks.map((task) => [task.id, task]));

const VERDICTS = ["failed", "flaky", "skipped", "partly_played", "passed", "not_played"];

function urgency({ verdict, critical, tally }) {
  if (critical && tally.failed) return -1;
  return VERDICTS.indexOf(verdict === "not_played" && tally.unfinished ? "partly_played" : verdict);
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
worstFirst.flatMap((task) => task.entries).forEach((entry, rank) => (entry.rank = rank));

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

function trialOf(entry) {
  const text = trialText(entry);
  // Parsing exactly is several times slower, and only a very long integer needs it.
  return /[:,[]-?\d{16}/.test(text) ? parseExactly(text) : JSON.parse(text);
}

/** The failed checks: broken rules first, in the order in which they were broken, as the rest tend to follow from them. */
function failures({ checks, violations, events }) {
  const when = ({ id, kind }) =>
    kind === "invariant" ? (violations.find((violation) => violation.invariant === id)?.eventIndex ?? 0) : events.length;
  return checks.filter((check) => !check.passed).sort((a, b) => when(a) - when(b));
}

/** The checks that were made and passed. A rule that never came up is not among them. */
function heldChecks({ checks, checked, soft }) {
  return [
    ...checks.filter(({ id, kind, passed }) => passed && (kind !== "invariant" || checked.includes(id))),
    ...soft.filter(({ broken }) => !broken).map(({ id }) => ({ id, kind: "invariant", detail: "a soft rule" })),
  ];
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
    owner: { name: "Likely to blame", clue: '"attribution"', has: (trial, id) => trial.attribution?.owner === id },
    restart: { name: "Played again", clue: '"restarts"', has: (trial) => trial.restarts?.length },
    "cut-off": { name: "Reply cut off", clue: '"cutOff"', has: cutOffReplies },
  }),
);

function parseCause(text = "") {
  const [kind, ...id] = text.split(":");
  return CAUSES.has(kind) ? { ...CAUSES.get(kind), id: id.join(":") } : null;
}
