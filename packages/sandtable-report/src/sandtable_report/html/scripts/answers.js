// The labelling page's answers: in the browser's storage as they are given, and in the file that is saved.
// An "answer" is {task, trial, id, choice, text, conversation}: a choice, and the wording and conversation that it was for.

const run = JSON.parse(dataLines("run")[0]);
const { fileName } = JSON.parse(dataLines("drawing")[0]);

// An answer has a key of its own, so that two tabs, or two samples of one run, share their answers.
// Its choice is stored under CHOICE, and what it was given for under BASIS, which version 0.1 did not store.
const CHOICE = "sandtable-label ";
const BASIS = "sandtable-label-basis ";
const keyOf = ({ task, trial, id }) => JSON.stringify([...run, task, trial, id]);

/** Every answer given for this run, in any sample, by its key. */
const answers = new Map();

/** A browser may forbid storage, or have none left. The answers then last as long as the page. */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    byId("forgetful").hidden = false;
  }
}

function readAnswers() {
  const ofThisRun = `${CHOICE}${JSON.stringify(run).slice(0, -1)},`;
  withStorage((storage) => {
    const names = Object.keys(storage).filter((name) => name.startsWith(ofThisRun));
    answers.clear();
    for (const name of names.sort()) {
      const key = name.slice(CHOICE.length);
      const [task, trial, id] = JSON.parse(key).slice(run.length);
      answers.set(key, { task, trial, id, choice: storage.getItem(name), ...JSON.parse(storage.getItem(BASIS + key)) });
    }
  });
}

function setAnswer({ task, trial, id, text, conversation }, choice) {
  const key = keyOf({ task, trial, id });
  answers.set(key, { task, trial, id, choice, text, conversation });
  withStorage((storage) => {
    storage.setItem(CHOICE + key, choice);
    storage.setItem(BASIS + key, JSON.stringify({ text, conversation }));
  });
}

function clearAnswer(question) {
  const key = keyOf(question);
  answers.delete(key);
  withStorage((storage) => [CHOICE, BASIS].forEach((prefix) => storage.removeItem(prefix + key)));
}

/** An answer that is no label goes in as a comment, so that the file loses nothing. `isOutdated(answer)` tells one. */
function saveAnswers(inOrder, isOutdated) {
  // A JSON string is also a YAML string, whatever an id holds.
  const quoted = JSON.stringify;
  const labels = [];
  const comments = [];
  for (const answer of inOrder) {
    const { task, trial, id, choice, conversation } = answer;
    const fields = [`task: ${quoted(task)}`, `trial: ${trial}`, `criterion: ${quoted(id)}`, `label: ${choice}`];
    if (conversation) fields.push(`conversation: ${conversation}`);
    const entry = `{ ${fields.join(", ")} }\n`;
    if (isOutdated(answer)) comments.push(`# Changed since it was answered: ${entry}`);
    else if (choice === "none") comments.push(`# Doesn't apply: ${entry}`);
    else labels.push(`  - ${entry}`);
  }
  const head = `run: ${quoted(run.at(-1))}\nlabels:${labels.length ? "" : " []"}\n`;
  const url = URL.createObjectURL(new Blob([head, ...labels, ...comments], { type: "application/yaml" }));
  el("a", { href: url, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
