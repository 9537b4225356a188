// Selection and search in the side panel. Neither changes the scenario.

const changesPanel = Object.assign(document.createElement("div"), { id: "changes", hidden: true });
let selectedId; // the id of a node, an edge or a utility

function showSections(sections) {
  for (const section of document.querySelectorAll("section.shown")) section.classList.remove("shown");
  for (const section of sections) section.classList.add("shown");
  sections[0].querySelector(".place-for-changes")?.append(changesPanel);
  getElement("panel").scrollTo(0, 0);
  return sections[0];
}

/** Selects the element with `id` and returns its section, or the findings section if there is none. */
function selectElement(id) {
  selectedId = getSection(id) ? id : undefined;
  for (const element of [...nodes, ...edges, ...utilities]) element.classList.toggle("chosen", element.id === selectedId);
  for (const edge of edges) {
    const { from, to, source } = getSection(edge.id).dataset;
    edge.classList.toggle("faded", Boolean(selectedId) && ![edge.id, from, to, source].includes(selectedId));
  }
  return showSections(selectedId ? [getSection(selectedId)] : [...document.querySelectorAll("section.home")]);
}

function openSection(id) {
  selectElement(id).focus({ preventScroll: true });
  revealElement(getElement(id) ?? getElement(getSection(id)?.dataset.to));
}

const getTargetId = (link) => link?.hash.replace("#about-", "");

/** Lists the search matches, and returns the id of the best one if it is a variable. */
function runSearch() {
  const query = getElement("search").value.trim().toLowerCase();
  const entries = [...getElement("results").querySelectorAll("li")];
  const getEntryName = (entry) => entry.dataset.name.toLowerCase();
  for (const entry of entries) entry.hidden = !query || !getEntryName(entry).includes(query);
  nodes.forEach((node, index) => node.classList.toggle("found", !entries[index].hidden));
  const matches = entries.filter((entry) => !entry.hidden);
  getElement("matches").textContent = matches.length ? `${matches.length} found` : "Nothing matches";
  selectElement();
  if (query) showSections([getElement("results")]);
  return getTargetId((matches.find((entry) => getEntryName(entry) === query) ?? matches[0])?.querySelector("a"));
}

function showOverview() {
  getElement("search").value = "";
  runSearch();
}

svg.addEventListener("click", (event) => {
  if (!wasDragged()) selectElement(event.target.closest(".node, .edge")?.id);
});
getElement("graph").addEventListener("focusin", (event) => {
  if (event.target.matches("g:focus-visible")) revealElement(event.target);
});
svg.addEventListener("keydown", (event) => {
  if (!["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  openSection(event.target.id);
});
getElement("panel").addEventListener("click", (event) => {
  const id = getTargetId(event.target.closest("a"));
  if (!id) return;
  event.preventDefault();
  openSection(id);
});
getElement("search").addEventListener("input", () => revealElement(getElement(runSearch())));
getElement("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  const bestId = runSearch();
  if (bestId) openSection(bestId);
  else document.querySelector("section.shown").focus();
});
getElement("home").addEventListener("click", () => {
  showOverview();
  getElement("overview").focus({ preventScroll: true });
});
addEventListener("keydown", (event) => { // Escape returns focus to the graph, and then to the findings.
  if (event.key !== "Escape") return;
  if (getElement("panel").contains(document.activeElement) && getElement(selectedId)) getElement(selectedId).focus();
  else showOverview();
});
selectElement();
