// Keeps the page in step with its address.

const drawGrid = createGrid(byId("grid"));
let drawnFor = null;
let listed = [];
let current = null;

async function showRoute() {
  let route = readRoute();
  if (!isLoaded && (route.q || route.cause || route.task || route.trial)) {
    await loaded;
    route = readRoute();
  }
  filters = Object.fromEntries(FILTERS.filter((name) => route[name]).map((name) => [name, route[name]]));
  if (drawnFor !== address(filters)) {
    drawnFor = address(filters);
    const selection = select(filters);
    listed = selection.flatMap(({ entries }) => entries);
    drawGrid(selection);
  }
  const closed = current;
  current = routedEntry(route);
  if (current) {
    history.replaceState(null, "", trialAddress(current));
    showTrial(current, listed, step);
  } else if (closed) {
    viewer.close();
  } else if (route.task) {
    fill(byId("shown"), `This run has no ${route.trial ? `trial ${route.trial}` : "trial"} of a task “${route.task}”.`);
    byId("tasks").scrollIntoView();
  }
}

/** `task` and `trial` name one trial; a task alone means its most telling one; `trial=first`, the first listed. */
function routedEntry(route) {
  if (!route.task) return route.trial ? listed[0] : null;
  const entries = tasksById.get(route.task)?.entries ?? [];
  if (route.trial) return entries.find((entry) => String(entry.number) === route.trial);
  return telling(listed.filter((entry) => entry.task.id === route.task)) ?? telling(entries);
}

function step(by, wanted = () => true) {
  for (let at = listed.indexOf(current) + by; listed[at]; at += by) {
    if (wanted(listed[at])) return go(trialAddress(listed[at]), { remember: !current });
  }
}

async function follow(event) {
  const to = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!to || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // A link to a section leaves the filters as they are.
  if (!to.includes("=")) return byId(to.slice(1)).scrollIntoView();
  await go(to, { remember: !current });
  if (!current) byId("tasks").scrollIntoView();
}

addEventListener("click", follow);
addEventListener("hashchange", showRoute);
onKeys({
  j: () => step(1),
  k: () => step(-1),
  f: () => step(1, (entry) => entry.outcome === "failed"),
  "/": async () => {
    await closeViewer();
    byId("search").focus();
  },
});
showRoute();
createMatrix(byId("matrix"));
