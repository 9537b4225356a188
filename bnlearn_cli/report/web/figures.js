// Rendering of a scenario's marginals, credible intervals and largest changes.

const formatPercent = (probability) => `${(100 * probability).toFixed(1)}%`;
const MIN_VISIBLE_CHANGE = 0.0005; // A smaller difference is invisible in a formatted percentage.
const MAX_LISTED_CHANGES = 6; // rows in a table of changes
const stateRows = nodes.map((node) => [...getSection(node.id).querySelectorAll(".chances tr")]);
const getStateName = (variable, state) => stateRows[variable][state].firstElementChild.textContent;
const formatAssignment = (variable, state) => `${getName(nodes[variable])} is ${getStateName(variable, state)}`;
// In the SVG, each state has a label, a bar (a gradient with two stops) and a percentage.
const svgRows = nodes.map((node) => {
  const bars = [...node.querySelectorAll("linearGradient")];
  const texts = [...node.querySelectorAll("text")].slice(-2 * bars.length);
  return bars.map((bar, state) => ({ stops: [...bar.children], percentage: texts[2 * state + 1] }));
});

function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function renderMarginals(scenario, marginals) {
  marginals.forEach((probabilities, variable) => {
    const entry = scenario.get(variable);
    nodes[variable].classList.toggle("observed", entry?.isSet === false);
    nodes[variable].classList.toggle("set", entry?.isSet === true);
    probabilities.forEach((probability, state) => {
      const row = stateRows[variable][state], svgRow = svgRows[variable][state];
      row.querySelector("meter").value = probability;
      row.querySelector("data").value = probability;
      row.querySelector("data").textContent = formatPercent(probability);
      row.querySelector("small").textContent = "";
      for (const button of row.querySelectorAll("button")) {
        button.setAttribute("aria-pressed", entry?.state === state && entry.isSet === "set" in button.dataset);
      }
      if (!svgRow) return;
      for (const stop of svgRow.stops) stop.offset.baseVal = probability;
      svgRow.percentage.textContent = formatPercent(probability);
    });
  });
  for (const edge of edges) edge.classList.toggle("cut", getElement(getSection(edge.id).dataset.to)?.classList.contains("set") ?? false);
}

const formatInterval = ([low, high]) => (high - low < MIN_VISIBLE_CHANGE ? "" : `${formatPercent(low)} to ${formatPercent(high)}`);

/** Writes `intervals[variable][state]` to the placeholders whose class is `scenarioClass`. */
function renderIntervals(intervals, scenarioClass) {
  if (scenarioClass === "now") stateRows.forEach((rows, variable) => rows.forEach((row, state) => {
    row.querySelector("small").textContent = formatInterval(intervals[variable][state]);
  }));
  for (const placeholder of changesPanel.querySelectorAll(`small.${scenarioClass}`)) placeholder.textContent = formatInterval(intervals[placeholder.dataset.variable][placeholder.dataset.state]);
}

/** Returns the most changed state of each variable not in `fixed`, largest first. Ties go to the state that increased. */
function findChanges(before, after, fixed) {
  return after.map((probabilities, variable) => {
    const deltas = probabilities.map((probability, state) => probability - before[variable][state]);
    const magnitudes = deltas.map((delta) => Math.abs(delta) + 1e-9 * Math.sign(delta));
    const state = magnitudes.indexOf(Math.max(...magnitudes));
    return { variable, state, magnitude: magnitudes[state], from: before[variable][state], to: probabilities[state] };
  }).filter(({ variable, magnitude }) => magnitude >= MIN_VISIBLE_CHANGE && !fixed.has(variable)).sort((a, b) => b.magnitude - a.magnitude);
}

function createChangeTable(changes, baselineClass, headings) {
  const createCell = (probability, scenarioClass, { variable, state }) => {
    const placeholder = createElement("small", scenarioClass);
    Object.assign(placeholder.dataset, { variable, state });
    return createElement("td", "", formatPercent(probability), placeholder);
  };
  const rows = changes.slice(0, MAX_LISTED_CHANGES).map((change) => {
    const link = Object.assign(createElement("a", "", formatAssignment(change.variable, change.state)), { href: `#about-n${change.variable}` });
    return createElement("tr", "", createElement("th", "", link), createCell(change.from, baselineClass, change), createCell(change.to, "now", change));
  });
  return createElement("table", "moves", createElement("tr", "", ...["Chance that", ...headings].map((heading) => createElement("th", "", heading))), ...rows);
}
