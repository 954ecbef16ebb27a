// A View brings one snapshot, or a diff, to life. It is made when it is first shown.

class View {
  constructor(article) {
    Object.assign(this, { article, id: article.id });
    for (const name of article.querySelectorAll(".name:not([data-noun] *)")) dress(name);
    for (const command of article.querySelectorAll(".command")) addCopyButton(command);

    this.heaps = [...article.querySelectorAll("script[data-map]")].map((script) => new Heap(script, this.id));
    this.panel = new PinPanel(this.part("pin"), this.heaps);
    this.tables = [...article.querySelectorAll("table[data-noun]")].map((table) => {
      return new Table(table, this.part("pins")?.contains(table) ? (address) => this.heaps.at(-1).pinAt(address) : null);
    });
    const mapped = this.heaps.filter((heap) => heap.spaces.length > 0);
    this.maps = mapped.map((heap) => new HeapMap(document.getElementById(heap.mapID), heap, (rows) => this.describeRows(rows)));
  }

  part(name) {
    return document.getElementById(`${this.id}-${name}`);
  }

  describeRows(indexes) {
    const OBJECTS_COLUMN = 2;
    const all = this.tables.find((table) => table.section === this.part("pins"))?.rows ?? [];
    const rows = indexes.map((index) => all[index]).filter(Boolean);
    const names = [...new Set(rows.map((row) => row.names[0].textContent))];
    return {
      name: names.length === 1 ? names[0] : `${names.length} sources`,
      objects: rows.reduce((sum, row) => sum + Number(row.head.cells[OBJECTS_COLUMN].dataset.order), 0),
    };
  }

  // A diff's smaller heap gets fewer rows.
  redraw() {
    for (const map of this.maps) map.redraw(Math.max(...this.maps.map(({ total }) => total)));
  }

  // Does what a link to one of the view's sections asks for. It returns the element to
  // focus, if there is a better one than the section.
  visit(section, parameters) {
    const rows = parseNumbers(parameters.get("rows"));
    const table = this.tables.find((table) => table.section === section);
    const map = this.maps.find((map) => map.section === section);
    if (section === this.panel.section) this.panel.restore({ at: parameters.get("at"), in: parameters.get("in") });
    if (table && parameters.has("find")) table.change({ filter: parameters.get("find"), only: [] });
    if (table && rows.length > 0) return table.showRows(rows)?.opener;
    if (map && parameters.size > 0) {
      map.select(null);
      map.resetZoom();
      return map.markRows(rows) ?? map.showAddress(parseAddress(parameters.get("at") ?? ""));
    }
  }

  get state() {
    return { tables: this.tables.map(({ state }) => state), maps: this.maps.map(({ state }) => state), panel: this.panel.state };
  }

  restore(state) {
    this.tables.forEach((table, i) => table.restore(state.tables[i]));
    this.maps.forEach((map, i) => map.restore(state.maps[i]));
    this.panel.restore(state.panel);
  }
}

const views = new Map();
const mainViewID = document.querySelector(".view:not([hidden])").id;
let currentView = null;

// Shows the view with an id, or else the one that the page opens with.
function showView(id) {
  const article = document.getElementById(document.getElementById(id)?.matches(".view") ? id : mainViewID);
  if (article === currentView?.article) return;
  for (const other of document.querySelectorAll(".view")) other.hidden = other !== article;
  if (!views.has(article)) views.set(article, new View(article));
  currentView = views.get(article);
  moveTrendInto(currentView);
  fillMenus(currentView);
  currentView.redraw();
}

function fillMenus(view) {
  const sections = [...view.article.querySelectorAll("[data-nav]")];
  const firsts = sections.filter((section, i) => section.dataset.nav !== sections[i - 1]?.dataset.nav);
  document.getElementById("sections").replaceChildren(...firsts.map((section) => link(section.dataset.nav, `#${section.id}`)));
  for (const choice of document.querySelectorAll("#snapshots a, #trend a")) {
    choice.setAttribute("aria-current", choice.getAttribute("href") === `#${view.id}`);
  }
}

dress(document.querySelector(".subject .name"));
document.addEventListener("themechange", () => currentView.redraw());
window.addEventListener("resize", () => currentView.redraw());

// What sticks to the top of the window, or scrolls there, goes below the menus.
const menuBar = document.querySelector(".bar");
function measureMenuBar() {
  root.style.setProperty("--bar-height", `${getComputedStyle(menuBar).position === "sticky" ? menuBar.offsetHeight : 0}px`);
}
window.addEventListener("resize", measureMenuBar);
