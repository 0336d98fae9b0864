// The task × trial grid and its filters.

const ROWS_AT_ONCE = 50;
const CELLS_ACROSS = 16;

function trialCell(entry, attributes = {}, label = SIGNS[entry.outcome]) {
  const title = `${entry.task.id}, trial ${entry.number}: ${outcomeInWords(entry.outcome)}`;
  return el(`a.cell.${entry.outcome}`, { href: trialAddress(entry), title, "aria-label": title, ...attributes }, label);
}

const unplayedIn = (task) => run.k - task.entries.filter((entry) => !entry.isAgain).length;

function legend(...items) {
  return el("span.legend", items.map(([tone, sign, meaning]) => el("span", el(`span.cell.${tone}`, sign), meaning)));
}

function createGrid(root) {
  const change = (name, value) => go(address({ ...filters, [name]: value }));
  const choice = (name, label, all, options, inWords = String) =>
    el(
      "select",
      { name, "aria-label": label, onchange: (event) => change(name, event.target.value) },
      el("option", { value: "" }, all),
      options.map((value) => el("option", { value }, inWords(value))),
    );
  let typing;
  // One search is one step in the history, however many keys it takes.
  let isRefining = false;
  const searchNow = (route) => {
    clearTimeout(typing);
    const q = search.value.trim();
    go(address({ ...filters, q, ...route }), { refine: isRefining && q !== "" });
    isRefining = q !== "" && document.activeElement === search;
  };
  const search = el("input", {
    id: "search",
    type: "search",
    placeholder: "Search tasks and conversations",
    "aria-label": "Search tasks and conversations",
    onblur: () => (isRefining = false),
    oninput: () => {
      clearTimeout(typing);
      typing = setTimeout(searchNow, 150);
    },
    onkeydown: (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      searchNow({ trial: "first" });
    },
  });
  const outcomes = ["passed", "failed", "skipped"];
  if (tasks.some((task) => task.tally.unfinished)) outcomes.push("unfinished");
  const tags = [...new Set(tasks.flatMap((task) => task.tags))].sort();
  // With one task, as for logs, or one tag, there is nothing to choose between.
  const choices = [
    tasks.length > 1 && choice("verdict", "Task verdict", "All tasks", VERDICTS, (verdict) => verdict.replace("_", " ")),
    choice("show", "Trial outcome", "All trials", outcomes, outcomeInWords),
    tags.length > 1 && choice("tag", "Tag", "All tags", tags),
  ].filter(Boolean);
  const causeButton = el("button.cause", { title: "Remove this filter", onclick: () => change("cause", "") });
  const clear = el("button.plain", { onclick: () => go("#") }, "Clear");
  const rows = el("div");
  const more = el("button");
  const meanings = outcomes.map((outcome) => [outcome, SIGNS[outcome], outcomeInWords(outcome)]);
  if (tasks.some((task) => unplayedIn(task) > 0)) meanings.push(["unplayed", "\u00a0", "not played"]);
  const key = legend(...meanings);
  fill(root, el("div.toolbar", search, choices, causeButton, clear), rows, el("div.foot", key, more));

  const isSorted = tasks.length > 1 || trialCount > CELLS_AT_ONCE;
  const widest = tasks.reduce((most, task) => Math.max(most, task.entries.length), run.k);
  root.style.setProperty("--across", Math.min(widest, CELLS_ACROSS));
  root.style.setProperty("--digits", String(widest).length);

  function addRows(selection, from) {
    let family = selection[from - 1]?.task.family;
    for (const selected of selection.slice(from, from + ROWS_AT_ONCE)) {
      const { task } = selected;
      if (task.family !== family && task.family.length > 1) rows.append(familyRow(task));
      family = task.family;
      rows.append(taskRow(selected));
    }
    const left = selection.length - from - ROWS_AT_ONCE;
    more.hidden = left <= 0;
    more.onclick = () => addRows(selection, from + ROWS_AT_ONCE);
    fill(more, `Show ${Math.min(left, ROWS_AT_ONCE)} more of ${count(left)}`);
  }

  return function draw(selection, foundIn) {
    if (search.value.trim() !== (filters.q ?? "")) {
      search.value = filters.q ?? "";
      isRefining = false;
    }
    for (const choice of choices) choice.value = filters[choice.name] ?? "";
    const cause = parseCause(filters.cause);
    causeButton.hidden = !cause;
    fill(causeButton, cause && `${cause.name}${cause.id && `: ${cause.id}`} ✕`);
    clear.hidden = !Object.keys(filters).length;
    const trials = selection.reduce((sum, { entries }) => sum + entries.length, 0);
    let matches = `${count(trials)} of ${plural(trialCount, "trial")}, in ${plural(selection.length, "task")}.`;
    if (selection.length && !trials) matches = `${plural(selection.length, "task")} not played.`;
    if (foundIn) matches += ` Found only in ${foundIn}.`;
    fill(byId("shown"), clear.hidden ? `${isSorted ? "Worst first. " : ""}Each square is one conversation.` : matches);
    fill(rows, !selection.length && el("p.empty", "No trial matches."));
    addRows(selection, 0);
  };
}

function familyRow({ familyName, family }) {
  const passed = family.filter((task) => task.verdict === "passed").length;
  return el("div.family", el("b", familyName), ` family · ${count(passed)} of ${plural(family.length, "task")} passed`);
}

function taskRow({ task, entries }) {
  const first = telling(entries);
  const href = first && trialAddress(first);
  const { passed, failed } = task.tally;
  const row = el(
    "div.task",
    el(
      "div.what",
      el("a.name", { href }, task.id),
      task.critical && el(`span.badge.${failed ? "failed" : "neutral"}`, "critical"),
      el("small", { title: task.description }, task.description),
    ),
    el("div.tally", el("small", { title: "Passed, of those graded" }, passed + failed ? `${passed}/${passed + failed}` : "–"), taskCells(task, entries)),
  );
  row.classList.toggle("kin", task.family.length > 1);
  if (lucky.has(task.id)) {
    const twins = lucky.get(task.id);
    const twin = telling(tasksById.get(twins[0]).entries);
    const why = ` The agent failed ${twins.join(", ")}, which it must refuse.`;
    row.append(el("a.why.warn", { href: trialAddress(twin) }, el("b", "Passed by luck."), why));
  }
  if (!task.entries.length) row.append(el("span.why.skipped", "Not played"));
  if (first && first.outcome !== "passed") {
    const base = filters;
    loaded.then(() => {
      const worst = (!base.cause && entries.find(brokeARule)) || first;
      row.append(el(`a.why.${worst.outcome}`, { href: trialAddress(worst, base), tabindex: -1 }, reason(worst)));
    });
  }
  return row;
}

function brokeARule(entry) {
  return entry.outcome === "failed" && trialText(entry).includes('"violations":[{') && trialOf(entry).violations.length > 0;
}

function taskCells(task, entries) {
  const matching = new Set(entries);
  const cells = el("div.cells");
  // In a row too long to show whole, the trials that were asked for must not be the ones left out.
  const listed = task.entries.length > CELLS_AT_ONCE ? entries : task.entries;
  const draw = (most) => {
    const shown = listed.slice(0, most).map((entry) => {
      const cell = trialCell(entry);
      cell.classList.toggle("dim", !matching.has(entry));
      return cell;
    });
    const unplayed = Array.from({ length: Math.min(unplayedIn(task), task.entries.length ? most - task.entries.length : CELLS_ACROSS) }, () =>
      el("span.cell.unplayed", { role: "img", title: "not played" }),
    );
    const more = listed.length > most && el("button", { onclick: () => draw(most * 8) }, `+${count(listed.length - most)}`);
    return fill(cells, shown, unplayed, more);
  };
  return draw(CELLS_AT_ONCE);
}

// A Python traceback says what went wrong on its last line.
const gist = (text) => shorten(text.replace(/Traceback \(most recent call last\):.*\n(?=.)/s, ""), 300);

/** Why a trial did not pass, in a line. */
function reason(entry) {
  if (entry.outcome === "unfinished") return [el("b", "Not finished"), ", so not graded"];
  const trial = trialOf(entry);
  const failed = failures(trial);
  const check = failed.find(({ id }) => id === parseCause(filters.cause)?.id) ?? failed[0];
  if (trial.skipped || !check) return [el("b", trial.skipped ? "Skipped " : "Failed "), gist(trial.error ?? "")];
  const others = failed.length > 1 && ` +${failed.length - 1}`;
  return [el("b", check.kind === "invariant" ? check.id : KINDS[check.kind], others), " ", gist(check.detail)];
}
