// The rule × task coverage matrix, a window of it at a time.

const MATRIX_RULES = 40;
const MATRIX_TASKS = 20;

function createMatrix(root) {
  if (!run.rules.length) return fill(root, el("p.empty", "This run has no rules to cover."));
  const lines = dataLines("coverage");
  const concern = (rule) => (rule.broken ? (rule.soft ? 1 : 0) : rule.checked && !rule.couldNotTell ? 3 : 2);
  const rules = run.rules.map((rule, place) => ({ ...rule, line: lines[place] })).sort((a, b) => concern(a) - concern(b));
  const from = { Rules: 0, Tasks: 0 };

  function pager(name, total, size) {
    const turn = (step, label, sign) => {
      const to = from[name] + step;
      const id = `${label}-${name}`.toLowerCase();
      const onclick = () => {
        from[name] = to;
        draw();
        byId(id).focus();
      };
      return el("button", { id, "aria-label": `${label} ${name.toLowerCase()}`, disabled: to < 0 || to >= total, onclick }, sign);
    };
    const range = `${name} ${count(from[name] + 1)}–${count(Math.min(from[name] + size, total))} of ${count(total)}`;
    return total > size && el("span.pager", range, turn(-size, "Previous", "‹"), turn(size, "Next", "›"));
  }

  function draw() {
    const columns = worstFirst.slice(from.Tasks, from.Tasks + MATRIX_TASKS);
    const heads = columns.map(({ id }) => el("th", el("a", { href: address({ task: id }), title: id, tabindex: -1 }, id)));
    const rows = rules.slice(from.Rules, from.Rules + MATRIX_RULES).map((rule) => ruleRow(rule, columns));
    const head = el("thead", el("tr", el("th", "Rule"), heads, el("th", "Trials, all tasks")));
    const key = legend(["passed", "✓", "checked and kept"], ["failed", "2", "trials that broke it"], ["warn", "?", "could not tell"], ["neutral", "·", "not triggered"]);
    const pagers = [pager("Rules", rules.length, MATRIX_RULES), pager("Tasks", tasks.length, MATRIX_TASKS)];
    fill(root, el("div.scroll", el("table.matrix", head, el("tbody", rows))), el("div.foot", key, pagers));
  }
  draw();
}

function ruleRow(rule, columns) {
  const numbers = JSON.parse(rule.line);
  const counts = new Map();
  for (let at = 0; at < numbers.length; at += 4) counts.set(numbers[at], numbers.slice(at + 1, at + 4));
  const cause = `${rule.soft ? "soft" : "check"}:${rule.id}`;
  const tone = rule.soft ? "warn" : "failed";
  const cells = columns.map((task) => {
    const [checked, broken, unknown] = counts.get(task.place) ?? [0, 0, 0];
    const title = `${task.id}: broken in ${broken} of ${plural(checked, "trial")}`;
    if (broken) return el("td", el(`a.cell.${tone}`, { title, href: address({ cause, task: task.id }) }, broken));
    if (unknown) return el("td", el("span.cell.warn", { title: `${task.id}: could not tell in ${plural(unknown, "trial")}` }, "?"));
    return el("td", checked > 0 && el("span.cell.passed", { title }, "✓"));
  });
  const total = rule.broken
    ? el(`span.${tone}`, el("b.sign", count(rule.broken)), ` of ${count(rule.checked)} broke it`)
    : rule.checked
      ? el("span.muted", `${rule.couldNotTell ? "" : "all "}${count(rule.checked)} kept it`)
      : el("span.badge.warn", "never checked");
  const doubts = rule.couldNotTell > 0 && el("span.warn.sign", ` ${count(rule.couldNotTell)} could not tell`);
  const name = [rule.id, rule.soft && el("span.badge.neutral", "soft"), el("small", rule.description)];
  return el("tr", el("th", { scope: "row", title: rule.source?.quote }, name), cells, el("td", total, doubts));
}
