// What each side of a trial was sent. The run stores each paragraph and tool once, and a task lists those that it has.

let promptTable = null;

function storedPrompts() {
  if (promptTable) return promptTable;
  const { tasks = [], unknown = {}, ...rest } = JSON.parse(dataLines("prompts")[0]);
  promptTable = { ...rest, byTask: Map.groupBy(tasks, ({ taskId }) => taskId), unknown: new Map(Object.entries(unknown)) };
  return promptTable;
}

/** As `Prompts.of_trial` in sandtable_spec. */
function promptsOf({ taskId, trial, clock }) {
  const { byTask, unknown } = storedPrompts();
  if (unknown.get(taskId)?.includes(trial)) return undefined;
  return byTask.get(taskId)?.find((told) => told.clock === clock && (told.onlyTrials?.includes(trial) ?? true));
}

function promptTexts(told) {
  const { paragraphs, tools } = storedPrompts();
  const picked = (items, spans = []) => spans.flatMap(([start, end]) => items.slice(start, end));
  const definitions = picked(tools, told.tools);
  return {
    agent: picked(paragraphs, told.agent).join("\n\n"),
    tools: definitions.length ? JSON.stringify(definitions, null, 2) : "",
    user: picked(paragraphs, told.user).join("\n\n"),
  };
}

function promptsFold(trial, find) {
  const { notes } = storedPrompts();
  const told = promptsOf(trial);
  const fold = (...body) => el("details.prompts", el("summary", "What each side was sent"), body);
  if (!told) return fold(el("p", notes.unknown));
  const texts = promptTexts(told);
  const part = (title, text) => text && el("details.prompt", el("summary", title), el("pre", highlighted(text, find)));
  return fold(
    el("p", el("b", "Agent. "), notes.agent),
    part("The agent's system prompt", texts.agent),
    part("The agent's tools", texts.tools),
    el("p", el("b", "Caller. "), notes.user),
    part("The caller's system prompt", texts.user),
  );
}
