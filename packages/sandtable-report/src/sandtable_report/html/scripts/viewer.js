// The sheet that shows one trial.

const SIBLINGS_SHOWN = 8;
const ENDINGS = {
  user_stop: "The caller hung up.",
  max_turns: "The conversation was cut off at the turn limit.",
  tool_stop: "A tool ended the call.",
  error: "The conversation ended in an error.",
};

const viewer = byId("viewer");
const closeViewer = () => go(address(filters));
viewer.addEventListener("cancel", closeViewer);
// Not on click, which also ends a text selection that was dragged out of the sheet.
viewer.addEventListener("mousedown", (event) => event.target === viewer && closeViewer());

/** `listed` holds the entries that the filters leave, and `step(1)` moves to the next of them. */
function showTrial(entry, listed, step) {
  const trial = parseExactly(trialText(entry));
  const flags = trialFlags(trial);
  const chat = transcript(trial.events, { flags, find: filters.q });
  const reveal = (at) => bringIntoView(chat.children[at]);
  const conversation = el(
    "section.conversation",
    { tabindex: -1 },
    el("h3", "Conversation"),
    chat,
    trial.orderInferred && el("p.ending", "The transcript does not show where each call fell, so their places are inferred and no check rests on them."),
    el("p.ending", trial.unspoken && "Only the calls were recorded, not what was said. ", ENDINGS[trial.playedTo ?? trial.endReason]),
  );
  fill(viewer, trialHead(entry, listed, step), el("div.trial-body", findings(trial, flags, reveal), conversation));
  if (!viewer.open) viewer.showModal();
  conversation.focus({ preventScroll: true });

  // In one column the findings come first and must stay in view; side by side, go straight to the fault.
  if (getComputedStyle(conversation).overflowY !== "auto") return;
  const asked = flags.find((flag) => flag.id && flag.id === parseCause(filters.cause)?.id);
  const faults = flags.filter((flag) => flag.tone === "failed");
  const fault = faults.find((flag) => flag.id === failures(trial)[0]?.id) ?? faults[0];
  const target = chat.children[asked?.at] ?? chat.querySelector("mark:not([class])") ?? chat.children[fault?.at];
  if (target?.getBoundingClientRect().bottom > viewer.getBoundingClientRect().bottom) bringIntoView(target);
}

function bringIntoView(node) {
  node.scrollIntoView({ block: node.offsetHeight > innerHeight * 0.7 ? "start" : "center" });
}

function trialHead(entry, listed, step) {
  const { task } = entry;
  const place = listed.indexOf(entry);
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
      el(`span.badge.${entry.outcome}`, `${SIGNS[entry.outcome]} ${entry.outcome}`),
      el("span", task.id),
      el("span.muted", `trial ${entry.number}`),
      task.critical && el("span.badge.neutral", "critical"),
    ),
    el(
      "div.controls",
      el("small", place >= 0 && `${count(place + 1)} of ${count(listed.length)}${listed.length < trialCount ? " matching" : ""}`),
      button("Previous trial", "k", "‹", () => step(-1), place === 0),
      button("Next trial", "j", "›", () => step(1), place === listed.length - 1),
      navigator.clipboard && el("button", { onclick: (event) => copyLink(entry, event.target) }, "Copy link"),
      button("Close", "esc", "✕", closeViewer),
    ),
    el("p", origin(JSON.parse(trialText(entry)).recording) || task.description),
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
