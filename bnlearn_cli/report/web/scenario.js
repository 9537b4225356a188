// Evidence and interventions. A scenario maps a variable index to {state, isSet}, and is stored in the URL fragment.

const tree = JSON.parse(document.body.dataset.tree);
const solve = tree && createSolver(tree);
const computeIntervals = tree?.draws && createIntervalEstimator(tree, solve);
const rowCount = Number(document.body.dataset.rows);
let current = new Map(), reference = null; // `reference` is the scenario to compare with.
let latestRequestId = 0; // Intervals computed for an earlier request are discarded.

const describeEntry = (variable, { state, isSet }) => `${isSet ? "Set" : "Observed"}: ${formatAssignment(variable, state)}`;
const serializeScenario = (scenario) => [...scenario].map(([variable, { state, isSet }]) => `${isSet ? "s" : "o"}${variable}.${state}`).join("_");
const formatFragment = (scenario, referenceScenario) => `#if=${serializeScenario(scenario)}${referenceScenario ? `&against=${serializeScenario(referenceScenario)}` : ""}`;

/** Parses a serialized scenario, ignoring invalid entries. An impossible scenario becomes empty. */
function parseScenario(text) {
  const entries = [...text.matchAll(/([os])(\d+)\.(\d+)/g)].map(([, kind, variable, state]) => [Number(variable), { state: Number(state), isSet: kind === "s" }]);
  const scenario = new Map(entries.filter(([variable, { state, isSet }]) => stateRows[variable]?.[state]?.querySelector(isSet ? "[data-set]" : "button")));
  return solve(scenario) ? scenario : new Map();
}

function loadFragment() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const before = current;
  current = parseScenario(fields.get("if") ?? "");
  reference = fields.has("against") ? parseScenario(fields.get("against")) : null;
  renderScenario(before);
}

/** Pushes `scenario` to the history and renders it, unless its probability is zero. */
function applyScenario(scenario, referenceScenario = reference) {
  if (!solve(scenario)) {
    getElement("status").textContent = "That is impossible under this model, so nothing was changed.";
    return;
  }
  history.pushState(null, "", formatFragment(scenario, referenceScenario));
  loadFragment();
}

function toggleEntry(variable, state, isSet) {
  const scenario = new Map(current), previousEntry = current.get(variable);
  if (previousEntry?.state === state && previousEntry.isSet === isSet) scenario.delete(variable);
  else scenario.set(variable, { state, isSet });
  applyScenario(scenario);
}

function createButton(text, onClick, label = text) {
  const element = createElement("button", "", text);
  element.setAttribute("aria-label", label);
  element.addEventListener("click", () => {
    onClick();
    document.querySelector("section.shown").focus({ preventScroll: true });
  });
  return element;
}

function renderChips() {
  const chips = [...current].map(([variable, entry]) => {
    const text = describeEntry(variable, entry);
    const undoButton = createButton("×", () => toggleEntry(variable, entry.state, entry.isSet), `Take back ${text}`);
    return createElement("span", `chip ${entry.isSet ? "set" : "observed"}`, text, undoButton);
  });
  getElement("scenario").replaceChildren(...chips, ...(current.size ? [createButton("Clear", () => applyScenario(new Map()))] : []));
}

/** Describes the expected count of matching rows. The model stores no raw rows. */
function describeSupport() {
  const asObserved = new Map([...current].map(([variable, { state }]) => [variable, { state, isSet: false }]));
  const matchingCount = Math.round(rowCount * (solve(asObserved)?.evidenceProbability ?? 0));
  const isSparse = matchingCount < Number(document.body.dataset.leastRows);
  const hasIntervention = [...current.values()].some(({ isSet }) => isSet);
  const text = `By the model, about ${matchingCount.toLocaleString("en")} of the ${rowCount.toLocaleString("en")} rows ${hasIntervention ? "have these values of their own accord" : "are like this"}.`;
  return createElement("p", isSparse ? "warning" : "quiet", text, isSparse ? " That is few, so these figures rest mostly on the model." : "");
}

function describeNonDescendants(variable) {
  const descendants = new Set([variable]);
  for (const parent of descendants) {
    tree.tables.forEach(({ members }, child) => members.includes(parent) && !current.get(child)?.isSet && descendants.add(child));
  }
  const names = nodes.filter((node, index) => node.isConnected && !descendants.has(index) && !current.has(index)).map(getName);
  if (!names.length) return [];
  const overflowText = names.length > 4 ? ` or ${names.length - 4} more` : "";
  const nameList = descendants.size === 1 ? "anything else" : names.slice(0, 4).join(", ") + overflowText;
  return createElement("p", "quiet", `No path of arrows leads from ${getName(nodes[variable])} to ${nameList}, so setting it cannot move that. `,
    `This is an assumption of the graph, and not a finding${rowCount ? ": an effect may have been too faint for a link" : ""}.`);
}

function renderComparison(marginals) {
  const changes = findChanges(solve(reference).marginals, marginals, new Set([...current.keys(), ...reference.keys()]));
  const describeScenario = (scenario) => [...scenario].map(([variable, entry]) => describeEntry(variable, entry)).join(", ") || "nothing observed or set";
  return [
    createElement("h3", "", "Two scenarios"),
    createElement("p", "", `A is “${describeScenario(reference)}”. B, which the graph shows, is “${describeScenario(current)}”.`),
    changes.length ? createChangeTable(changes, "kept", ["A", "B"]) : createElement("p", "", "They do not differ in anything else. Observe or set a value to change B."),
    createButton("Stop comparing", () => applyScenario(current, null)),
  ];
}

function renderScenario(before) {
  const { marginals } = solve(current);
  const changes = findChanges(solve(before).marginals, marginals, current);
  const hasChanged = serializeScenario(before) !== serializeScenario(current);
  const parts = [];
  const isCompared = reference && serializeScenario(reference) === serializeScenario(before);
  if (hasChanged && !isCompared) parts.push(createElement("h3", "", "What moved most"), changes.length ? createChangeTable(changes, "before", ["Before", "Now"]) : createElement("p", "", "Nothing else moved."));
  parts.push(...[...current].flatMap(([variable, { isSet }]) => (isSet ? describeNonDescendants(variable) : [])));
  if (rowCount && current.size) parts.push(describeSupport());
  if (reference) parts.push(...renderComparison(marginals));
  else if (current.size) parts.push(createButton("Compare this with another scenario", () => applyScenario(current, current)));
  if (parts.length && computeIntervals) parts.push(createElement("p", "quiet", "Under each chance is the range that it lies in with 95% probability."));
  changesPanel.replaceChildren(...parts);
  changesPanel.hidden = !parts.length;
  renderMarginals(current, marginals);
  renderChips();
  const [largestChange] = changes;
  getElement("status").textContent = largestChange ? `${formatAssignment(largestChange.variable, largestChange.state)}: from ${formatPercent(largestChange.from)} to ${formatPercent(largestChange.to)}`
    : hasChanged ? "Nothing else moved." : current.size ? "" : "To ask “what if?”, choose a variable and observe or set one of its values.";
  if (computeIntervals) updateIntervals({ now: current, ...(reference && { kept: reference }), ...(hasChanged && { before }) });
}

/** The keys of `scenarios` are the CSS classes of the interval placeholders. */
async function updateIntervals(scenarios) {
  const requestId = ++latestRequestId;
  document.body.ariaBusy = true;
  for (const [scenarioClass, scenario] of Object.entries(scenarios)) {
    const intervals = await computeIntervals(scenario, () => requestId === latestRequestId);
    if (requestId !== latestRequestId) return;
    renderIntervals(intervals, scenarioClass);
  }
  document.body.ariaBusy = false;
}

if (solve) {
  stateRows.forEach((variableRows, variable) => variableRows.forEach((row, state) => {
    for (const control of row.querySelectorAll("button")) control.addEventListener("click", () => toggleEntry(variable, state, "set" in control.dataset));
  }));
  addEventListener("popstate", loadFragment);
  loadFragment();
}
