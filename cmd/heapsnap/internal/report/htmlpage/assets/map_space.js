// A SpaceView shows the bytes of a space from start to start + span on one canvas.

const MAP_ROWS = 8; // shared among the spaces by size
const LEAST_SPAN = 512; // bytes in view at the closest zoom

class SpaceView {
  constructor(map, canvas, space) {
    Object.assign(this, { map, canvas, space, start: 0, span: space.total });
  }

  get zoomed() {
    return this.span < this.space.total;
  }

  // A space under one row is drawn shorter, but never too short to point at. The width
  // is a percentage, so that the whole canvas also fits on paper.
  resize(share) {
    const part = clamp(share * MAP_ROWS, 0.2, 1);
    this.rows = Math.max(1, Math.round(share * MAP_ROWS));
    this.width = Math.max(1, this.canvas.parentNode.clientWidth * part);
    Object.assign(this.canvas.style, { width: `${100 * part}%`, height: `${this.rows * ROW}px` });
    this.canvas.width = Math.max(1, Math.round(this.width * devicePixelRatio));
    this.canvas.height = Math.round(this.rows * ROW * devicePixelRatio);
    this.repaint();
  }

  repaint() {
    this.marks = placeMarks(this);
    const painter = new Painter(this, this.map.palette);
    painter.paint(this.map.isMarked);
    this.picture = painter.pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
    this.canvas.classList.toggle("zoomed", this.zoomed);
    this.outlineSelection();
  }

  get selection() {
    return this.map.selection?.space === this.space ? this.map.selection : null;
  }

  // Outlines the selection, with the neighbours that belong to the same pin.
  outlineSelection() {
    const painter = new Painter(this, this.map.palette);
    painter.pen.putImageData(this.picture, 0, 0);
    if (!this.selection) return;
    const { pin, region = this.space.regionAt(pin.start) } = this.selection;
    let [first, last] = this.selection.region || region.pin === pin ? [region, region] : [pin, pin];
    while (pin && this.space.regions[first.index - 1]?.pin === pin) first = this.space.regions[first.index - 1];
    while (pin && this.space.regions[last.index + 1]?.pin === pin) last = this.space.regions[last.index + 1];
    painter.outline(first.start, last.start + last.size);
    const mark = pin && this.marks.flat().find((mark) => mark.pin === pin);
    if (mark) painter.outlineHead(mark);
  }

  // Returns the row under a pointer, the x and y within that row, and the offset there.
  locate({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const row = clamp(Math.floor((clientY - box.top) / ROW), 0, this.rows - 1);
    const x = clamp(clientX - box.left, 0, box.width);
    return { row, x, y: clientY - box.top - row * ROW, offset: this.start + ((row + Math.min(x / box.width, 0.999999)) / this.rows) * this.span };
  }

  // Returns what a pointer is on: a pin's head, a pin, a hole, or nearly a pin, in this order.
  selectionUnder(event) {
    const { space } = this;
    const { row, x, y, offset } = this.locate(event);
    const region = space.regionAt(offset);
    const below = space.pins[lastAtMost(space.pins, "start", offset)];
    const within = below && below.start <= offset && offset < below.start + below.size ? below : null;
    const head = y < HEAD_ROOM && nearestPin(this.marks[row], "head", x, HEAD_STEP / 2 + 1);
    if (within && !head) return { space, pin: within, offset };
    const pin = head || (region.sizes[TRAPPED] === 0 && nearestPin(this.marks[row], "x", x, 3));
    return pin ? this.selectionOf(pin) : { space, region, pin: region.pin, offset };
  }

  selectionOf(pin) {
    const middle = pin.start + pin.size / 2;
    const isPartlyInView = pin.start < this.start + this.span && pin.start + pin.size > this.start;
    return { space: this.space, pin, offset: isPartlyInView ? clamp(middle, this.start, this.start + this.span - 1) : middle };
  }

  isInView(offset) {
    return offset >= this.start && offset < this.start + this.span;
  }

  // Returns an offset's x in the window, and the top of its row.
  pointOf(offset) {
    const box = this.canvas.getBoundingClientRect();
    const along = clamp((offset - this.start) / this.span, 0, 0.999999) * this.rows;
    return [box.left + (along % 1) * box.width, box.top + Math.floor(along) * ROW];
  }

  show(start, span) {
    this.span = clamp(span, Math.min(LEAST_SPAN, this.space.total), this.space.total);
    this.start = clamp(start, 0, this.space.total - this.span);
    this.repaint();
    this.map.activate(this);
    stateChanged();
  }

  // The anchor stays where it is on the screen. A factor of 0 shows the whole space.
  zoom(factor, anchor = this.selection && this.isInView(this.selection.offset) ? this.selection.offset : this.start + this.span / 2) {
    const span = Math.min(Math.max(this.span / factor, LEAST_SPAN), this.space.total);
    this.show(anchor - ((anchor - this.start) * span) / this.span, span);
  }

  // Keeps a selection, and moves the view if it must.
  goTo(selection) {
    if (!this.isInView(selection.offset)) this.show(selection.offset - this.span / 2, this.span);
    this.map.select(selection, true);
  }
}
