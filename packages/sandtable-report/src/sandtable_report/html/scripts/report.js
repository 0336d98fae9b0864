// Keeps the page in step with its address.

const drawGrid = createGrid(byId("grid"));
let drawnFor = null;
let listed = [];
let foundIn;
let current = null;

function showRoute() {
  const route = parseRoute(location.hash);
  if (!isLoaded && needsTrials(route)) return void loaded.then(showRoute);
  filters = filtersOf(route);
  if (drawnFor !== address(filters)) {
    drawnFor = address(filters);
    const found = select(filters);
    listed = found.selection.flatMap(({ entries }) => entries);
    foundIn = found.foundIn;
    drawGrid(found.selection, foundIn);
  }
  const entry = routedEntry(route);
  if (!entry) {
    hideTrial();
    return showMissing(route);
  }
  current = entry;
  history.replaceState(history.state, "", trialAddress(entry));
  showTrial(entry);
}

/** `task` and `trial` name one trial; a task alone means its most telling one; `trial=first`, the first listed. */
function routedEntry(route) {
  if (!route.task) return route.trial ? listed[0] : null;
  const entries = tasksById.get(route.task)?.entries ?? [];
  if (route.trial) return entries.find((entry) => entry.key === route.trial);
  return telling(listed.filter((entry) => entry.task.id === route.task)) ?? telling(entries);
}

function showMissing({ task, trial }) {
  if (!task) return;
  fill(byId("shown"), `This run has no ${trial ? `trial ${trial}` : "trial"} of a task “${task}”.`);
  byId("tasks").scrollIntoView();
}

// The open trial need not be among those listed, so its neighbours are found by their place in the whole grid.
const nextListed = (wanted = () => true) => listed.find((entry) => entry.rank > (current?.rank ?? -1) && wanted(entry));
const previousListed = () => listed.findLast((entry) => entry.rank < current?.rank);

async function step(find) {
  if (steppingBack) await steppingBack;
  const entry = find();
  if (entry) go(trialAddress(entry));
}

function follow(event) {
  const to = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!to || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // A link to a section leaves the filters as they are.
  if (!to.includes("=")) return byId(to.slice(1)).scrollIntoView();
  const route = parseRoute(to);
  const setsFilter = FILTERS.some((name) => route[name] && route[name] !== filters[name]);
  // Once its trial is closed, the reader must see the matches that the link left in the grid.
  go(to, { toMatches: setsFilter || !(route.task || route.trial) });
}

addEventListener("click", follow);
addEventListener("hashchange", showRoute);
onKeys({
  j: () => step(nextListed),
  k: () => step(previousListed),
  f: () => step(() => nextListed((entry) => entry.outcome === "failed")),
  "/": () => {
    closeTrial();
    byId("search").focus();
    byId("search").select();
  },
});
showRoute();
createMatrix(byId("matrix"));
