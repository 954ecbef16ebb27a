// A HeapMap has a view of each of a heap's spaces, one selection with its tip, and the
// rows of the table whose pins are marked.

class HeapMap {
  // describeRows returns the words for some rows of the table of pins, and how many objects they have.
  constructor(section, heap, describeRows) {
    Object.assign(this, { section, heap, describeRows, selection: null, kept: false, rows: [], isMarked: null });
    const canvases = section.querySelectorAll(".plot canvas");
    this.tip = section.querySelector(".tip");
    this.views = heap.spaces.map((space, i) => new SpaceView(this, canvases[i], space));
    this.active = this.views[0];
    this.total = heap.spaces.reduce((sum, space) => sum + space.total, 0);
    for (const view of this.views) {
      listenToPointer(view);
      listenToKeys(view);
    }
    const zooms = { in: () => this.active.zoom(2), out: () => this.active.zoom(1 / 2), reset: () => this.resetZoom() };
    for (const control of section.querySelectorAll("[data-zoom]")) control.addEventListener("click", zooms[control.dataset.zoom]);
    for (const type of ["focusin", "pointerdown"]) {
      section.closest(".view").addEventListener(type, (event) => section.contains(event.target) || this.select(null));
    }
  }

  // A space of fullSize bytes gets all the rows.
  redraw(fullSize) {
    this.palette = readPalette(this.section);
    drawLegend(this.section.querySelector(".legend"), this.palette);
    for (const view of this.views) view.resize(view.space.total / fullSize);
    this.moveTip();
  }

  resetZoom() {
    for (const view of this.views) {
      if (view.zoomed) view.zoom(0);
    }
  }

  viewOf(space) {
    return this.views.find((view) => view.space === space);
  }

  // The active space is the one that the zoom buttons act on.
  activate(view) {
    this.active = view;
    const name = view.canvas.closest(".space").querySelector("h3").textContent;
    this.section.querySelector("output").textContent = view.zoomed ? `${name}: ${formatSize(view.span)} of ${formatSize(view.space.total)} in view` : "";
    this.moveTip();
  }

  // A selection has a space, an offset in it, and a region, a pin or both. It may be null.
  select(selection, kept = false) {
    const [before, wasKept] = [this.selection, this.kept];
    const changed = selection?.region !== before?.region || selection?.pin !== before?.pin;
    Object.assign(this, { selection, kept });
    if (changed) {
      for (const space of new Set([before?.space, selection?.space])) this.viewOf(space)?.outlineSelection();
    }
    if (selection && (changed || kept !== wasKept)) fillTip(this.tip, selection, this.heap, kept, () => this.closeTip());
    this.moveTip();
    if (kept || wasKept) stateChanged();
  }

  closeTip() {
    this.viewOf(this.selection.space).canvas.focus({ preventScroll: true });
    this.select(null);
  }

  // The tip follows its place, and is hidden while that is out of view.
  moveTip() {
    const view = this.viewOf(this.selection?.space);
    this.tip.hidden = !view?.isInView(this.selection.offset);
    if (!this.tip.hidden) placeTip(this.tip, ...view.pointOf(this.selection.offset));
  }

  // Returns the canvas that has the address, if any has.
  showAddress(address) {
    const selection = address === null ? null : this.heap.selectionAt(address);
    const view = this.viewOf(selection?.space);
    view?.goTo(selection);
    return view?.canvas;
  }

  // Marks the pins of some rows, and returns the first canvas that has any.
  markRows(rows) {
    this.rows = rows;
    this.isMarked = rows.length > 0 ? (pin) => !!pin?.rows.some((row) => rows.includes(row)) : null;
    for (const view of this.views) view.repaint();
    const status = this.section.querySelector(".marked");
    status.hidden = !this.isMarked;
    if (this.isMarked) status.replaceChildren(...this.describeMarked());
    this.moveTip();
    stateChanged();
    return this.views.find((view) => this.isMarked && view.space.pins.some(this.isMarked))?.canvas;
  }

  describeMarked() {
    const { name, objects } = this.describeRows(this.rows);
    const drawn = this.heap.pins.filter((pin) => pin.space && this.isMarked(pin)).length;
    // An object can be in several rows, so their sum is only a bound.
    const isAll = drawn === objects || (this.rows.length > 1 && !this.heap.leftOut);
    const count = isAll ? formatCount(drawn) : `${formatCount(drawn)} of the ${formatCount(objects)}`;
    const clear = button("plain", "Show all pins", () => {
      this.markRows([]);
      this.active.canvas.focus({ preventScroll: true });
    });
    return [`Marked: ${count} pinned ${objects === 1 ? "object" : "objects"} of `, link(nameElement("span", name), `#${this.heap.viewID}-pins?rows=${this.rows.join(".")}`), ". ", clear];
  }

  get state() {
    const { space, region, pin, offset } = (this.kept && this.selection) || {};
    const selection = space && { space: this.heap.spaces.indexOf(space), region: region?.index, pin: this.heap.pins.indexOf(pin), offset };
    return { rows: this.rows, selection, windows: this.views.map(({ start, span }) => [start, span]), active: this.views.indexOf(this.active) };
  }

  restore({ rows, selection, windows, active }) {
    this.select(null);
    this.views.forEach((view, i) => ([view.start, view.span] = windows[i]));
    this.markRows(rows);
    this.activate(this.views[active]);
    if (!selection) return;
    const space = this.heap.spaces[selection.space];
    this.select({ space, region: space.regions[selection.region], pin: this.heap.pins[selection.pin], offset: selection.offset }, true);
  }
}
