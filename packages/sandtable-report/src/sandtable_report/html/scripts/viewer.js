// The sheet that shows one trial.

const SIBLINGS_SHOWN = 8;
const ENDINGS = {
  user_stop: "The caller hung up.",
  max_turns: "The conversation was cut off at the turn limit.",
  tool_stop: "A tool ended the conversation.",
  error: "The conversation ended in an error.",
};

const viewer = byId("viewer");
viewer.addEventListener("cancel", closeTrial);
// Not on click, which also ends a text selection that was dragged out of the sheet.
viewer.addEventListener("mousedown", ({ target, clientX: x, clientY: y }) => {
  // Both the backdrop and the sheet's own scroll bar have the sheet as their target.
  const { left, right, top, bottom } = viewer.getBoundingClientRect();
  if (target === viewer && (x < left || x > right || y < top || y > bottom)) closeTrial();
});

function hideTrial() {
  current = null;
  viewer.close();
}

function showTrial(entry) {
  const trial = trialOf(entry);
  const flags = trialFlags(trial);
  const chat = transcript(trial.events, { flags, find: filters.q });
  const reveal = (at) => bringIntoView(chat.children[at]);
  const conversation = el(
    "section.conversation",
    { tabindex: -1 },
    el("h3", "Conversation"),
    !trial.recording && promptsFold(trial, filters.q),
    chat,
    trial.orderInferred && el("p.ending", "The transcript does not show where each tool call fell, so their places are inferred and no check rests on them."),
    el("p.ending", trial.unspoken && "Only the tool calls were recorded, not what was said. ", ending(entry, trial)),
  );
  const panel = entry.outcome === "unfinished" ? unfinishedFindings(trial) : findings(trial, flags, reveal);
  fill(viewer, trialHead(entry, trial), el("div.trial-body", panel, conversation));
  if (foundIn) unfoldMatches();
  if (!viewer.open) viewer.showModal();
  viewer.scrollTop = 0;
  conversation.focus({ preventScroll: true });

  // In one column the findings come first and must stay in view; side by side, go straight to the fault.
  if (getComputedStyle(conversation).overflowY !== "auto") return;
  const asked = flags.find((flag) => flag.id && flag.id === parseCause(filters.cause)?.id);
  const faults = flags.filter((flag) => flag.tone === "failed");
  const fault = faults.find((flag) => flag.id === failures(trial)[0]?.id) ?? faults[0];
  const target = chat.children[asked?.at] ?? conversation.querySelector(".transcript mark:not([class]), [open] > pre mark") ?? chat.children[fault?.at];
  if (target?.getBoundingClientRect().bottom > viewer.getBoundingClientRect().bottom) bringIntoView(target);
}

function ending({ outcome }, { playedTo, endReason, recording }) {
  if (outcome === "unfinished") return "The run was stopped here.";
  const reason = playedTo ?? endReason;
  return recording && reason === "user_stop" ? "The recording ends here." : ENDINGS[reason];
}

/** Open the folded lists and prompts that hold what was searched for. */
function unfoldMatches() {
  const wanted = RegExp(searchPattern(filters.q), "iu");
  for (const fold of viewer.querySelectorAll("details:not(.call)")) fold.open = wanted.test(fold.textContent);
}

function bringIntoView(node) {
  node.scrollIntoView({ block: node.offsetHeight > innerHeight * 0.7 ? "start" : "center" });
}

function trialHead(entry, trial) {
  const { task } = entry;
  const place = listed.indexOf(entry);
  const among = `${count(place + 1)} of ${count(listed.length)}${listed.length < trialCount ? " matching" : ""}`;
  const start = Math.max(0, Math.min(task.entries.indexOf(entry) - SIBLINGS_SHOWN / 2, task.entries.length - SIBLINGS_SHOWN));
  const siblings = task.entries
    .slice(start, start + SIBLINGS_SHOWN)
    .map((other) => trialCell(other, { "aria-current": other === entry && "true" }, `${other.number} ${SIGNS[other.outcome]}`));
  const button = (name, key, sign, onclick, disabled) =>
    el("button", { title: `${name} (${key})`, "aria-label": name, onclick, disabled }, sign);
  return el(
    "header.trial-head",
    el(
      "h2",
      { id: "trial-title" },
      el(`span.badge.${entry.outcome}`, `${SIGNS[entry.outcome]} ${outcomeInWords(entry.outcome)}`),
      el("span", task.id),
      el("span.muted", `trial ${entry.number}`),
      task.critical && el("span.badge.neutral", "critical"),
    ),
    el(
      "div.controls",
      el("small", place < 0 ? "Not among the matches" : among),
      button("Previous trial", "k", "‹", () => step(previousListed), !previousListed()),
      button("Next trial", "j", "›", () => step(nextListed), !nextListed()),
      navigator.clipboard && el("button", { onclick: (event) => copyLink(entry, event.target) }, "Copy link"),
      button("Close", "esc", "✕", closeTrial),
    ),
    el("p", origin(trial.recording) || task.description),
    el("nav.cells", { "aria-label": "This task's trials" }, siblings),
  );
}

/** Where a logged conversation can be found again. */
function origin({ id, startedAt, file, line } = {}) {
  return [id, startedAt, line ? `${file}:${line}` : file].filter(Boolean).join(" · ");
}

function copyLink(entry, button) {
  navigator.clipboard.writeText(new URL(trialAddress(entry, {}), location.href).href).then(
    () => fill(button, "Copied"),
    () => fill(button, "Use the address bar"),
  );
}
