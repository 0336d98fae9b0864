// Labelling a sample, a conversation at a time. Each answer goes to the browser's storage as it is given.

const CHOICES = [
  { answer: "pass", name: "Pass", key: "p", tone: "passed" },
  { answer: "fail", name: "Fail", key: "f", tone: "failed" },
  { answer: "none", name: "Doesn't apply", key: "n", tone: "neutral" },
];
const run = JSON.parse(dataLines("run")[0]);
const sample = dataLines("sample").map(parseExactly);
const pairs = sample.flatMap((item, at) => item.criteria.map(([id, text]) => ({ item, at, id, text })));
const pairsIn = sample.map(() => []);
for (const pair of pairs) pairsIn[pair.at].push(pair);
let current;

// One key for each pair, so that two tabs, or a larger sample of the same run, share their answers.
const storageKey = ({ item, id }) => `sandtable-label ${JSON.stringify([...run, item.task, item.trial, id])}`;

/** A browser may forbid storage, or have none left. The answers then last as long as the page. */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    byId("forgetful").hidden = false;
  }
}

function restore() {
  withStorage((storage) => pairs.forEach((pair) => (pair.answer = storage.getItem(storageKey(pair)))));
}

function give(pair, answer) {
  pair.answer = answer;
  withStorage((storage) => (answer ? storage.setItem(storageKey(pair), answer) : storage.removeItem(storageKey(pair))));
  // Only a conversation with every answer given turns the page, so that none is skipped by accident.
  const open = (other) => !other.answer;
  const next = pairsIn[pair.at].find(open) ?? pairs.slice(pairs.indexOf(pair)).find(open) ?? pairs.find(open);
  show((answer && next) || pair);
}

function show(pair) {
  if (!pair) return;
  const isNewPage = pair.at !== current?.at;
  current = pair;
  if (isNewPage) {
    fill(byId("place"), `Conversation ${pair.at + 1} of ${sample.length}`);
    fill(byId("conversation"), pair.item.events.length ? transcript(pair.item.events) : "Nothing was said or called.");
    byId("previous").disabled = pair.at === 0;
    byId("next").disabled = pair.at === sample.length - 1;
    scrollTo(0, 0);
  }
  const hadFocus = byId("criteria").contains(document.activeElement);
  fill(byId("criteria"), pairsIn[pair.at].map(question));
  const card = byId("criteria").querySelector(".current");
  if (hadFocus) card.focus({ preventScroll: true });
  if (!isNewPage) card.scrollIntoView({ block: "nearest" });
  showProgress();
}

function question(pair) {
  const choice = ({ answer, name, key, tone }) =>
    el(
      `button.${tone}`,
      { "aria-pressed": String(pair.answer === answer), onclick: () => give(pair, pair.answer === answer ? null : answer) },
      name,
      el("kbd", { "aria-hidden": "true" }, key),
    );
  return el(
    `div.card.question${pair === current ? ".current" : ""}`,
    { role: "group", "aria-label": pair.id, tabindex: -1 },
    el("code", pair.id),
    el("p", pair.text),
    el("div.choices", CHOICES.map(choice)),
  );
}

function showProgress() {
  const answered = (some) => some.filter((pair) => pair.answer).length;
  fill(byId("progress"), `${count(answered(pairs))} of ${count(pairs.length)} answered`);
  byId("finished").hidden = answered(pairs) < pairs.length;
  byId("save").disabled = !labelled().length;
  pairsIn.forEach((own, at) => {
    const step = byId("steps").children[at];
    step.className = answered(own) === own.length ? "done" : answered(own) ? "begun" : "";
    step.ariaCurrent = at === current.at ? "step" : null;
  });
}

const labelled = () => pairs.filter(({ answer }) => answer === "pass" || answer === "fail");
const turnTo = (at) => show(pairsIn[at]?.[0]);

function save() {
  if (!labelled().length) return;
  // A JSON string is also a YAML string, whatever an id holds.
  const quoted = JSON.stringify;
  const lines = labelled().map(
    ({ item, id, answer }) => `  - { task: ${quoted(item.task)}, trial: ${item.trial}, criterion: ${quoted(id)}, label: ${answer}, conversation: ${item.conversation} }\n`,
  );
  const url = URL.createObjectURL(new Blob([`run: ${quoted(run.at(-1))}\nlabels:\n`, ...lines], { type: "application/yaml" }));
  el("a", { href: url, download: "labels.yaml" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

const actions = {
  ...Object.fromEntries(CHOICES.map(({ key, answer }) => [key, () => give(current, answer)])),
  u: () => give(current, null),
  j: () => show(pairs[pairs.indexOf(current) + 1]),
  k: () => show(pairs[pairs.indexOf(current) - 1]),
  ArrowRight: () => turnTo(current.at + 1),
  ArrowLeft: () => turnTo(current.at - 1),
  s: save,
};
onKeys(actions);
byId("next").addEventListener("click", actions.ArrowRight);
byId("previous").addEventListener("click", actions.ArrowLeft);
byId("save").addEventListener("click", save);
addEventListener("storage", () => {
  restore();
  show(current);
});
fill(byId("steps"), sample.map((_, at) => el("button", { onclick: () => turnTo(at) }, at + 1)));
restore();
show(pairs.find((pair) => !pair.answer) ?? pairs[0]);
