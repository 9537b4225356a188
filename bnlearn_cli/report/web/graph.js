// The SVG graph: element lookup, panning and zooming.

const getElement = (id) => document.getElementById(id);
document.documentElement.classList.add("live");
getElement("key").open = false;
const svg = document.querySelector("#graph svg");
const viewBox = svg.viewBox.baseVal;
const copyBox = ({ x, y, width, height }) => ({ x, y, width, height });
const fullViewBox = copyBox(viewBox);
const MIN_LEGIBLE_SCALE = 0.8; // pixels per SVG unit; node labels are 14 units high
const MAX_FIT_SCALE = 1.4; // Keeps a small graph from being enlarged to fill the page.

// Lagged variables are not drawn, so each gets a detached placeholder element.
const createPlaceholder = (id) => Object.assign(document.createElement("span"), { id });
const listElements = (prefix) => [...document.querySelectorAll(`section[id^="about-${prefix}"]`)].map((_, index) => getElement(prefix + index) ?? createPlaceholder(prefix + index));
const nodes = listElements("n"), edges = listElements("e"), utilities = listElements("u");
const getSection = (id) => getElement(`about-${id}`);
const getName = (element) => getSection(element.id).firstElementChild.textContent;
const getScale = () => svg.getScreenCTM().a;

function toSvgPoint(x, y) {
  return new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());
}

function getCentre(element) {
  const box = element.getBoundingClientRect();
  return toSvgPoint(box.x + box.width / 2, box.y + box.height / 2);
}

function zoomView(factor, anchor = getCentre(svg)) {
  viewBox.x = anchor.x + (viewBox.x - anchor.x) / factor;
  viewBox.y = anchor.y + (viewBox.y - anchor.y) / factor;
  viewBox.width /= factor;
  viewBox.height /= factor;
}

function centreView({ x, y }) {
  viewBox.x = x - viewBox.width / 2;
  viewBox.y = y - viewBox.height / 2;
}

function isInViewport(element) {
  const viewport = svg.getBoundingClientRect(), box = element.getBoundingClientRect();
  return viewport.left <= box.left && box.right <= viewport.right && viewport.top <= box.top && box.bottom <= viewport.bottom;
}

function revealElement(element) {
  if (!element?.isConnected || (getScale() > 0.99 * MIN_LEGIBLE_SCALE && isInViewport(element))) return;
  zoomView(Math.max(MIN_LEGIBLE_SCALE / getScale(), 1));
  centreView(getCentre(element));
}

function fitGraph() {
  Object.assign(viewBox, fullViewBox);
  zoomView(Math.min(MAX_FIT_SCALE / getScale(), 1));
}

/** Shows the whole graph if its labels are legible at that scale, else the region with the strongest edges. */
function showInitialView() {
  fitGraph();
  if (getScale() >= MIN_LEGIBLE_SCALE) return;
  zoomView(MIN_LEGIBLE_SCALE / getScale());
  const weights = new Map(nodes.filter((node) => node.isConnected).map((node) => [node.id, 0.01]));
  for (const edge of edges) {
    const { from, to, size } = getSection(edge.id).dataset;
    for (const endpoint of [from, to]) if (weights.has(endpoint)) weights.set(endpoint, weights.get(endpoint) + (Number(size) || 0.1));
  }
  const viewport = svg.getBoundingClientRect(), controlsHeight = getElement("zoom").offsetHeight;
  const boxes = [...weights].map(([id, weight]) => ({ box: getElement(id).getBoundingClientRect(), weight }));
  const corners = boxes.toSorted((a, b) => b.weight - a.weight).slice(0, 40).map(({ box }) => box);
  let best = { weight: -1, inside: [corners[0]] };
  for (const { left } of corners) for (const { top: upper } of corners) {
    const inside = boxes.filter(({ box }) => box.left >= left && box.top >= upper && box.right <= left + viewport.width && box.bottom <= upper + viewport.height - 2 * controlsHeight);
    const weight = inside.reduce((sum, entry) => sum + entry.weight, 0);
    if (inside.length && weight > best.weight) best = { weight, inside: inside.map(({ box }) => box) };
  }
  const getMidpoint = (low, high) => (Math.min(...best.inside.map((box) => box[low])) + Math.max(...best.inside.map((box) => box[high]))) / 2;
  centreView(toSvgPoint(getMidpoint("left", "right"), getMidpoint("top", "bottom")));
}

// One pointer pans the graph; two also pinch-zoom it.
const pointers = new Map();
let dragDistance = 0;
const wasDragged = () => dragDistance > 5;

function measureGesture() {
  const [first, second = first] = pointers.values();
  return { centre: toSvgPoint((first.x + second.x) / 2, (first.y + second.y) / 2), span: Math.hypot(first.x - second.x, first.y - second.y) };
}

svg.addEventListener("pointerdown", ({ pointerId, x, y }) => {
  if (!pointers.size) dragDistance = 0;
  pointers.set(pointerId, { x, y });
});
addEventListener("pointermove", ({ pointerId, x, y }) => {
  const previous = pointers.get(pointerId);
  if (!previous) return;
  const before = measureGesture();
  dragDistance += Math.hypot(x - previous.x, y - previous.y);
  pointers.set(pointerId, { x, y });
  const after = measureGesture();
  viewBox.x += before.centre.x - after.centre.x;
  viewBox.y += before.centre.y - after.centre.y;
  if (before.span && after.span) zoomView(after.span / before.span, before.centre);
});
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pointers.delete(event.pointerId));
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomView(Math.exp(-event.deltaY / 500), toSvgPoint(event.clientX, event.clientY));
}, { passive: false });
getElement("zoom-in").addEventListener("click", () => zoomView(1.4));
getElement("zoom-out").addEventListener("click", () => zoomView(1 / 1.4));
getElement("whole").addEventListener("click", fitGraph);

let viewBoxBeforePrint;
addEventListener("beforeprint", () => {
  viewBoxBeforePrint = copyBox(viewBox);
  Object.assign(viewBox, fullViewBox);
  getElement("key").open = true;
});
addEventListener("afterprint", () => {
  Object.assign(viewBox, viewBoxBeforePrint);
  getElement("key").open = false;
});

for (const element of [...nodes, ...edges, ...utilities]) {
  for (const [key, value] of Object.entries({ tabindex: 0, role: "button", "aria-label": getName(element) })) element.setAttribute(key, value);
}
for (const edge of edges) { // Add a wide transparent copy of each path as a click target.
  const line = edge.querySelector("path");
  if (line) edge.appendChild(line.cloneNode()).classList.add("target");
}
showInitialView();
