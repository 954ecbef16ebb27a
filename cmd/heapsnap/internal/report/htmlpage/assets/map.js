// Reads a map's data (mapData in html_map.go), and lets pointer and keyboard explore it.

const MAP_ROWS = 8; // shared among the spaces by size
const LEAST_SPAN = 512; // bytes in view at the closest zoom
const PIN_FIELDS = ["address", "object", "size", "trapped", "kinds", "site", "owner", "age", "group"];

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

// Lays a space's stretches end to end.
function readRegions(space, pins) {
  const regions = [];
  let start = 0;
  space.stretches.forEach(([blocks, count], i) => {
    const stretch = { address: space.addresses[i], blocks, start };
    for (const row of space.regions.slice(regions.length, regions.length + count)) {
      const sizes = row.slice(0, KINDS.length);
      const size = sizes.reduce((sum, bytes) => sum + bytes);
      regions.push({ index: regions.length, start, size, sizes, stretch, pin: pins[row[KINDS.length] - 1] });
      start += size;
    }
    stretch.size = start - stretch.start;
  });
  return regions;
}

// A SpaceView shows the bytes from start to start + span on one canvas.
class SpaceView {
  constructor(map, canvas, regions) {
    const last = regions.at(-1);
    Object.assign(this, { map, canvas, regions, start: 0, total: last.start + last.size });
    this.span = this.total;
    canvas.addEventListener("pointermove", (event) => this.onMove(event));
    canvas.addEventListener("pointerdown", (event) => this.onPress(event));
    canvas.addEventListener("pointerup", (event) => this.onRelease(event));
    canvas.addEventListener("pointercancel", () => (this.drag = null));
    canvas.addEventListener("pointerleave", () => map.held || map.select(this, null));
    canvas.addEventListener("dblclick", (event) => this.zoom(event.shiftKey ? 1 / 4 : 4, this.offsetAt(event)));
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    canvas.addEventListener("keydown", (event) => this.onKey(event));
    canvas.addEventListener("focus", () => map.activate(this));
  }

  // A space under one row is drawn shorter, but never too short to point at.
  resize(share) {
    this.rows = Math.max(1, Math.round(share * MAP_ROWS));
    const width = Math.floor(this.canvas.parentNode.clientWidth * clamp(share * MAP_ROWS, 0.12, 1));
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${this.rows * ROW}px` });
    this.canvas.width = Math.max(1, Math.round(width * devicePixelRatio));
    this.canvas.height = Math.round(this.rows * ROW * devicePixelRatio);
    this.repaint();
  }

  repaint() {
    const painter = new Painter(this, this.map.palette);
    painter.paint();
    this.picture = painter.pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
    this.canvas.classList.toggle("zoomed", this.span < this.total);
    this.highlight();
  }

  // Outlines the selection, with its neighbours that belong to the same pin.
  highlight() {
    const painter = new Painter(this, this.map.palette);
    painter.pen.putImageData(this.picture, 0, 0);
    if (!this.selected) return;
    let first = this.selected;
    let last = first;
    while (first.pin && this.regions[first.index - 1]?.pin === first.pin) first = this.regions[first.index - 1];
    while (last.pin && this.regions[last.index + 1]?.pin === last.pin) last = this.regions[last.index + 1];
    painter.outline(first.start, last.start + last.size);
  }

  indexAt(offset) {
    let [low, high] = [0, this.regions.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.regions[middle].start <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  offsetAt({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const row = clamp(Math.floor((clientY - box.top) / ROW), 0, this.rows - 1);
    return this.start + ((row + clamp((clientX - box.left) / box.width, 0, 1)) / this.rows) * this.span;
  }

  // Returns an offset's x in the window, and the top of its row.
  pointOf(offset) {
    const box = this.canvas.getBoundingClientRect();
    const along = clamp((offset - this.start) / this.span, 0, 0.999999) * this.rows;
    return [box.left + (along % 1) * box.width, box.top + Math.floor(along) * ROW];
  }

  show(start, span) {
    this.span = span;
    this.start = clamp(start, 0, this.total - span);
    this.repaint();
    this.map.activate(this);
  }

  // The anchor stays where it is on the screen.
  zoom(factor, anchor = this.selected ? this.anchor : this.start + this.span / 2) {
    const span = Math.min(Math.max(this.span / factor, LEAST_SPAN), this.total);
    this.show(anchor - ((anchor - this.start) * span) / this.span, span);
  }

  // A pin with no hole may be narrower than a pixel, so a near miss counts.
  point(event, held) {
    const offset = this.offsetAt(event);
    const reach = (3 * this.span) / (this.rows * this.canvas.clientWidth);
    const under = this.regions[this.indexAt(offset)];
    const near = this.regions.slice(this.indexAt(offset - reach), this.indexAt(offset + reach) + 1);
    this.map.select(this, [under, ...near].find((region) => region.pin) ?? under, offset, held);
  }

  goTo(region, offset = region && region.start + region.size / 2) {
    if (!region) return;
    if (offset < this.start || offset >= this.start + this.span) this.show(offset - this.span / 2, this.span);
    this.map.select(this, region, offset, true);
  }

  // Goes to the next hole or pin; in a space without pins, or with Shift, to the next region.
  step(direction, anyRegion) {
    anyRegion ||= !this.regions.some((region) => region.pin);
    const from = this.selected;
    let i = from ? from.index + direction : this.indexAt(direction > 0 ? this.start : this.start + this.span);
    const skip = (region) => !region.pin || region.pin === from?.pin;
    while (!anyRegion && this.regions[i] && skip(this.regions[i])) i += direction;
    this.goTo(this.regions[i]);
  }

  stepRow(direction) {
    const offset = this.selected ? this.anchor + (direction * this.span) / this.rows : this.start;
    if (offset >= 0 && offset < this.total) this.goTo(this.regions[this.indexAt(offset)], offset);
  }

  onMove(event) {
    if (this.drag && (this.drag.moved ||= Math.hypot(event.clientX - this.drag.x, event.clientY - this.drag.y) > 4)) {
      this.map.select(this, null);
      this.show(this.start + this.drag.offset - this.offsetAt(event), this.span);
    } else if (!this.map.held) {
      this.point(event, false);
    }
  }

  onPress(event) {
    if (event.button !== 0) return;
    this.drag = { x: event.clientX, y: event.clientY, offset: this.offsetAt(event) };
    this.canvas.setPointerCapture(event.pointerId);
  }

  // A click holds the tip, and the next lets it follow the pointer again.
  onRelease(event) {
    if (this.drag && !this.drag.moved) this.point(event, !this.map.held);
    this.drag = null;
  }

  // The wheel alone scrolls the page. A pinch comes as the wheel with Ctrl.
  onWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(2 ** clamp(-event.deltaY / 50, -1, 1), this.offsetAt(event));
  }

  onKey(event) {
    const action = {
      ArrowRight: () => this.step(1, event.shiftKey),
      ArrowLeft: () => this.step(-1, event.shiftKey),
      ArrowDown: () => this.stepRow(1),
      ArrowUp: () => this.stepRow(-1),
      Home: () => this.goTo(this.regions[0]),
      End: () => this.goTo(this.regions.at(-1)),
      "+": () => this.zoom(2),
      "=": () => this.zoom(2),
      "-": () => this.zoom(1 / 2),
      0: () => this.zoom(0),
      Enter: () => this.selected?.pin?.group && showGroup(this.selected.pin.group),
      Escape: () => this.map.select(this, null),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}

class HeapMap {
  constructor(section) {
    const data = JSON.parse(section.querySelector("script").textContent);
    const pins = data.pins.map((row) => Object.fromEntries(row.map((text, i) => [PIN_FIELDS[i], data.texts[text]])));
    const canvases = section.querySelectorAll(".plot canvas");
    this.section = section;
    this.tip = section.querySelector(".tip");
    this.views = data.spaces.map((space, i) => new SpaceView(this, canvases[i], readRegions(space, pins)));
    this.active = this.views[0];
    this.total = this.views.reduce((sum, view) => sum + view.total, 0);

    const zooms = { in: () => this.active.zoom(2), out: () => this.active.zoom(1 / 2), reset: () => this.views.forEach((view) => view.zoom(0)) };
    for (const button of section.querySelectorAll("[data-zoom]")) button.addEventListener("click", zooms[button.dataset.zoom]);
    for (const type of ["focusin", "pointerdown"]) {
      document.addEventListener(type, (event) => section.contains(event.target) || this.select(this.active, null));
    }
  }

  redraw(palette, fullSize) {
    this.palette = palette;
    drawLegend(this.section.querySelector(".legend"), palette);
    for (const view of this.views) view.resize(view.total / fullSize);
  }

  // The active space is the one that the zoom buttons act on.
  activate(view) {
    this.active = view;
    const name = view.canvas.closest(".space").querySelector("h3").textContent;
    const zoomed = view.span < view.total;
    this.section.querySelector("output").textContent = zoomed ? `${name}: ${formatSize(view.span)} of ${formatSize(view.total)} in view` : "";
  }

  select(view, region, offset, held = false) {
    const changed = region !== view.selected || held !== this.held;
    this.held = held;
    view.anchor = offset;
    for (const other of this.views) {
      const selected = other === view ? region : null;
      if (other.selected === selected) continue;
      other.selected = selected;
      other.highlight();
    }
    if (!region) return this.tip.replaceChildren();
    if (changed) fillTip(this.tip, region, held);
    placeTip(this.tip, ...view.pointOf(offset));
  }
}

const maps = [...document.querySelectorAll(".map")].map((section) => new HeapMap(section));

// A diff's smaller heap gets fewer rows.
function redrawMaps() {
  const palette = readPalette();
  for (const map of maps) map.redraw(palette, Math.max(...maps.map(({ total }) => total)));
}

redrawMaps();
document.addEventListener("themechange", redrawMaps);
window.addEventListener("resize", redrawMaps);
