// What the page shows is all in its address, as in #cause=check:verify-first&task=late-pickup&trial=2.

const FILTERS = ["q", "show", "verdict", "tag", "cause"];
const readRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

let filters = {};

function address(route) {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;
}

const trialAddress = (entry, base = filters) => address({ ...base, task: entry.task.id, trial: entry.number });

/** Show another state. Unless `remember` is set, the Back button skips the one that it replaces. */
function go(to, { remember = false } = {}) {
  history[remember ? "pushState" : "replaceState"](null, "", to);
  return showRoute();
}
