// Labelling a sample, a conversation at a time. A "question" is one criterion, asked of one conversation.

const CHOICES = [
  { choice: "pass", name: "Pass", key: "p", tone: "passed" },
  { choice: "fail", name: "Fail", key: "f", tone: "failed" },
  { choice: "none", name: "Doesn't apply", key: "n", tone: "neutral" },
];
const DOUBLE_CLICK = { milliseconds: 400, pixels: 24 };

const sample = dataLines("sample").map(parseExactly);
const questionsIn = sample.map(({ task, trial, conversation, criteria }, at) =>
  criteria.map(([id, text]) => ({ task, trial, conversation, id, text, at })),
);
const questions = questionsIn.flat();
const questionsByKey = new Map(questions.map((question) => [keyOf(question), question]));
let current;
let lastClick;

/** The answer was given to another wording of its criterion, or about another conversation. */
function isOutdated(answer) {
  const asked = questionsByKey.get(keyOf(answer));
  if (asked) return answer.text !== asked.text || answer.conversation !== asked.conversation;
  // It is from another sample. Two tasks may each have a criterion of one id, so another task's wording counts only
  // if every conversation here is asked it.
  const sameId = questions.filter(({ id }) => id === answer.id);
  const isAskedOfAll = sameId.length === sample.length && sameId.every(({ text }) => text === sameId[0].text);
  const alike = sameId.filter(({ task }) => isAskedOfAll || task === answer.task);
  return Boolean(answer.text) && alike.length > 0 && !alike.some(({ text }) => text === answer.text);
}

function choiceFor(question) {
  const answer = answers.get(keyOf(question));
  return answer && !isOutdated(answer) ? answer.choice : null;
}

const isOpen = (question) => !choiceFor(question);
const fromOtherSamples = () => [...answers.values()].filter((answer) => !questionsByKey.has(keyOf(answer)));

function restore() {
  readAnswers();
  // An answer that was stored without its wording is taken to be for today's, so that a later change is noticed.
  for (const question of questions) {
    const answer = answers.get(keyOf(question));
    if (answer && !answer.text) setAnswer(question, answer.choice);
  }
}

/** Keys answer a conversation's questions in order, answered before or not, so that they can be typed in a row. */
function answerByKey(choice) {
  const following = questionsIn[current.at][questionsIn[current.at].indexOf(current) + 1];
  const wasOpen = isOpen(current);
  setAnswer(current, choice);
  show(following ?? nextAfter(current, wasOpen));
}

/** The second of two clicks would land on a question that nobody has read. `detail` does not always count them. */
function isSecondClick(question, event) {
  if (event.detail > 1) return true;
  if (!lastClick) return false;
  // The buttons under the pointer are new ones if the page has turned and, on a phone, after every answer.
  const areNewButtons = question.at !== lastClick.at || matchMedia("(pointer: coarse)").matches;
  const distance = Math.hypot(event.x - lastClick.x, event.y - lastClick.y);
  return areNewButtons && event.timeStamp - lastClick.time < DOUBLE_CLICK.milliseconds && distance < DOUBLE_CLICK.pixels;
}

function answerByClick(question, choice, event) {
  if (isSecondClick(question, event)) return;
  lastClick = { at: question.at, x: event.x, y: event.y, time: event.timeStamp };
  if (choiceFor(question) === choice) return clear(question);
  const wasOpen = isOpen(question);
  setAnswer(question, choice);
  show(wasOpen ? nextAfter(question, wasOpen) : question);
}

/** Only a conversation with every answer given turns the page, so that none is skipped by accident. */
function nextAfter(question, wasOpen) {
  const later = questions.slice(questions.indexOf(question));
  const open = questionsIn[question.at].find(isOpen) ?? later.find(isOpen) ?? questions.find(isOpen);
  if (open) return open;
  // The last answer stays in view. Someone who is going over a finished sample moves on.
  if (wasOpen) return question;
  return questionsIn[question.at + 1]?.[0] ?? question;
}

function clear(question) {
  clearAnswer(question);
  show(question);
}

function show(question) {
  if (!question) return;
  const { at } = question;
  if (at !== current?.at) {
    fill(byId("place"), `Conversation ${at + 1} of ${sample.length}`);
    fill(byId("conversation"), sample[at].events.length ? transcript(sample[at].events) : "Nothing was said or called.");
    byId("previous").disabled = at === 0;
    byId("next").disabled = at === sample.length - 1;
    byId("steps").children[at].scrollIntoView({ block: "nearest", inline: "center" });
    byId("questions").scrollTo(0, 0);
    scrollTo(0, 0);
  }
  current = question;
  showProgress();
  const hadFocus = byId("criteria").contains(document.activeElement);
  fill(byId("criteria"), questionsIn[at].map(questionCard));
  const card = byId("criteria").querySelector(".current");
  if (hadFocus) card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

function questionCard(question) {
  const button = ({ choice, name, key, tone }) =>
    el(
      `button.${tone}`,
      { "aria-pressed": String(choiceFor(question) === choice), onclick: (event) => answerByClick(question, choice, event) },
      name,
      el("kbd", { "aria-hidden": "true" }, key),
    );
  return el(
    `div.card.question${question === current ? ".current" : ""}`,
    { role: "group", "aria-label": question.id, tabindex: -1 },
    el("code", question.id),
    el("p", question.text),
    changeNotice(question),
    el("div.choices", CHOICES.map(button)),
  );
}

function changeNotice(question) {
  const answer = answers.get(keyOf(question));
  if (!answer || !isOutdated(answer)) return null;
  const { name } = CHOICES.find(({ choice }) => choice === answer.choice);
  const was = answer.text === question.text ? "another conversation" : el("q", answer.text);
  return el("p.notice.warn", el("strong", "Changed."), ` You answered “${name}” for `, was);
}

function showProgress() {
  const open = questions.filter(isOpen).length;
  fill(byId("progress"), `${count(questions.length - open)} of ${count(questions.length)} answered`);
  const others = fromOtherSamples().length;
  fill(byId("others"), others > 0 && `The file will also hold ${plural(others, "answer")} from other samples of this run.`);
  byId("finished").hidden = open > 0;
  byId("save").disabled = !answers.size;
  questionsIn.forEach((own, at) => {
    const step = byId("steps").children[at];
    step.classList.toggle("done", !own.some(isOpen));
    step.classList.toggle("begun", own.some(isOpen) && !own.every(isOpen));
    step.ariaCurrent = at === current.at ? "step" : null;
  });
}

const turnTo = (at) => show(questionsIn[at]?.[0]);

function save() {
  const ofThisSample = questions.map((question) => answers.get(keyOf(question))).filter(Boolean);
  if (answers.size) saveAnswers([...ofThisSample, ...fromOtherSamples()], isOutdated);
}

/** A key that is held down acts once. */
const once = (action) => (event) => event.repeat || action();

const actions = {
  ...Object.fromEntries(CHOICES.map(({ key, choice }) => [key, once(() => answerByKey(choice))])),
  u: () => clear(current),
  j: () => show(questions[questions.indexOf(current) + 1]),
  k: () => show(questions[questions.indexOf(current) - 1]),
  arrowright: () => turnTo(current.at + 1),
  arrowleft: () => turnTo(current.at - 1),
  s: once(save),
};
onKeys(actions);
byId("next").addEventListener("click", actions.arrowright);
byId("previous").addEventListener("click", actions.arrowleft);
byId("save").addEventListener("click", save);
addEventListener("storage", () => {
  readAnswers();
  show(current);
});
fill(byId("steps"), sample.map((_, at) => el("button", { onclick: () => turnTo(at) }, at + 1)));
restore();
show(questions.find(isOpen) ?? questions[0]);
