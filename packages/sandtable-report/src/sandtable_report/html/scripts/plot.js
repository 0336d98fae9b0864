// Fits the leaderboard's plot to its width: no dot covers another, and each is named beside it or in the list below.
// A "box" is {x, y, width, height}, in pixels from the plot's top left corner.

const DOT_SIZE = 22;
const NAME_HEIGHT = 15;
const FURTHEST_MOVE = 6; // in dots

/** Boxes that only touch do not overlap, however their edges were rounded. */
function overlap(a, b) {
  const across = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const down = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  return across > 0.5 && down > 0.5;
}

/**
 * The moves that a dot may make, best first. Dots are placed from the cheapest on, so a move to the right keeps the
 * order of their costs. A move up or down would belie a score.
 */
function possibleMoves(width, height) {
  const steps = [0];
  for (let step = DOT_SIZE / 2; step <= FURTHEST_MOVE * DOT_SIZE; step += DOT_SIZE / 2) steps.push(step, -step);
  const distance = ({ dx, dy }) => Math.hypot((dx < 0 ? 4 * dx : dx) / width, (2 * dy) / height);
  return steps.flatMap((dy) => steps.map((dx) => ({ dx, dy }))).sort((a, b) => distance(a) - distance(b));
}

/** Where a name may begin, from the middle of its dot: on the right, on the left, above or below. */
function namePlaces(width) {
  const gap = DOT_SIZE / 2 + 3;
  const beside = [gap, -gap - width].map((dx) => ({ dx, dy: -NAME_HEIGHT / 2 }));
  const aboveOrBelow = [-gap - NAME_HEIGHT, gap].map((dy) => ({ dx: -width / 2, dy }));
  return [...beside, ...aboveOrBelow];
}

function arrangePlot(plot) {
  const { width, height } = plot.getBoundingClientRect();
  const isWithin = (start, length, most) => start >= -DOT_SIZE / 2 && start + length <= most + DOT_SIZE / 2;
  const taken = [];

  /** Take the first of these places, each {dx, dy} from `origin`, where a box of this size is free. */
  function claim(origin, places, size) {
    for (const place of places) {
      const box = { x: origin.x + place.dx, y: origin.y + place.dy, width: size.width, height: size.height };
      const isInside = isWithin(box.x, box.width, width) && isWithin(box.y, box.height, height);
      if (isInside && !taken.some((other) => overlap(box, other))) {
        taken.push(box);
        return place;
      }
    }
    return null;
  }

  // The dots are drawn worst first, so that the best are on top. The tethers are drawn best first.
  const links = [...plot.querySelectorAll(".dot")].reverse();
  const tethers = plot.querySelectorAll(".tether");
  for (const link of links) link.classList.remove("crowded");
  const dots = links.map((link, at) => {
    const name = link.querySelector(".name");
    const x = (link.dataset.x * width) / 100;
    const y = (link.dataset.y * height) / 100;
    return { link, name, nameWidth: name.getComputedTextLength(), tether: tethers[at], x, y };
  });

  const moves = possibleMoves(width, height);
  for (const dot of dots.toSorted((a, b) => a.x - b.x)) {
    const corner = { x: dot.x - DOT_SIZE / 2, y: dot.y - DOT_SIZE / 2 };
    const { dx, dy } = claim(corner, moves, { width: DOT_SIZE, height: DOT_SIZE }) ?? moves[0];
    dot.link.setAttribute("transform", `translate(${dx} ${dy})`);
    dot.tether.setAttribute("d", `M0 0L${dx} ${dy}`);
    dot.x += dx;
    dot.y += dy;
  }

  for (const dot of dots) {
    const places = namePlaces(dot.nameWidth);
    const free = claim(dot, places, { width: dot.nameWidth, height: NAME_HEIGHT });
    // A name with no room shows only while its dot is pointed at, on the side towards the middle.
    const { dx, dy } = free ?? places[dot.x < width / 2 ? 0 : 1];
    dot.name.setAttribute("transform", `translate(${dx} ${dy + NAME_HEIGHT / 2})`);
    dot.link.classList.toggle("crowded", !free);
  }
  byId("plotted").hidden = !plot.querySelector(".crowded");
}

for (const plot of document.querySelectorAll(".plot > svg")) {
  arrangePlot(plot);
  addEventListener("resize", () => arrangePlot(plot));
}
