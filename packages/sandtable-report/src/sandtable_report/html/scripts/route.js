// What the page shows is all in its address, as in #cause=check:verify-first&task=late-pickup&trial=2.
// Each set of filters is a step in the browser's history, and an open trial is one more step on top of its filters.

const FILTERS = ["q", "show", "verdict", "tag", "cause"];
const parseRoute = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));
const filtersOf = (route) => Object.fromEntries(FILTERS.filter((name) => route[name]).map((name) => [name, route[name]]));
const needsTrials = (route) => route.q || route.cause || route.task || route.trial;

let filters = {};
/** Pending while the browser steps back. A step that was added meanwhile would be the one to be undone. */
let steppingBack = null;

function address(route) {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;
}

const trialAddress = (entry, base = filters) => address({ ...base, task: entry.task.id, trial: entry.key });

/**
 * Show another state. With `refine`, its filters take the place of the present ones in the history.
 * With `toMatches`, the overview scrolls to the grid.
 */
async function go(to, { refine = false, toMatches = false } = {}) {
  const route = parseRoute(to);
  const overview = address(filtersOf(route));
  if (!isLoaded && needsTrials(route)) await loaded;
  if (overview !== address(filters)) closeTrial();
  if (steppingBack) await steppingBack;
  if (overview !== address(filters)) {
    history[refine ? "replaceState" : "pushState"](null, "", overview);
    showRoute();
  }
  if (toMatches) byId("tasks").scrollIntoView();
  const entry = routedEntry(route);
  if (!entry) return showMissing(route);
  if (current) history.replaceState(history.state, "", trialAddress(entry));
  else history.pushState({ isOverOverview: true }, "", trialAddress(entry));
  showRoute();
}

/** Undo the step that opened the trial. One that was opened by its address has no overview to go back to. */
function closeTrial() {
  if (!current) return;
  hideTrial();
  if (!history.state?.isOverOverview) return history.replaceState(null, "", address(filters));
  steppingBack = new Promise((done) => addEventListener("hashchange", done, { once: true })).then(() => (steppingBack = null));
  history.back();
}
