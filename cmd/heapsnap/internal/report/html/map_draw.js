// Draws a space's bytes like lines of text: left to right, then down. A column of
// pixels that covers several kinds of byte shows them stacked, in proportion.

const KINDS = ["live", "pinned", "trapped", "garbage", "free"]; // as in a region's sizes
const [LIVE, PINNED, TRAPPED, GARBAGE, FREE] = KINDS.keys();
const STACKING = [LIVE, PINNED, GARBAGE, TRAPPED, FREE]; // from the bottom
const ROW = 26; // pixels, of which the top PIN_HEAD are for the heads of pins
const PIN_HEAD = 7;

function themeColor(name) {
  const probe = document.body.appendChild(element("i"));
  probe.style.color = `var(--${name})`;
  const color = getComputedStyle(probe).color;
  probe.remove();
  return color;
}

// Stripes for trapped bytes and dots for garbage, so that colour is not needed.
function texture(kind) {
  const side = Math.round(6 * devicePixelRatio);
  const pen = Object.assign(element("canvas"), { width: side, height: side }).getContext("2d");
  pen.scale(side / 6, side / 6);
  pen.fillStyle = themeColor(kind);
  pen.fillRect(0, 0, 6, 6);
  pen.fillStyle = pen.strokeStyle = themeColor(`${kind}-mark`);
  if (kind === "trapped") {
    pen.stroke(new Path2D("M-1 7L7-1M-1 1L1-1M5 7L7 5"));
  } else {
    pen.fill(new Path2D("M1 1h1v1h-1zM4 4h1v1h-1z"));
  }
  return pen.createPattern(pen.canvas, "repeat");
}

function readPalette() {
  const fills = KINDS.map((kind, i) => (i === TRAPPED || i === GARBAGE ? texture(kind) : themeColor(kind)));
  return { fills, card: themeColor("card"), ink: themeColor("ink") };
}

function drawLegend(legend, palette) {
  for (const item of legend.children) {
    const swatch = item.querySelector("canvas") ?? item.insertBefore(element("canvas"), item.firstChild);
    swatch.width = swatch.height = 14 * devicePixelRatio;
    const pen = swatch.getContext("2d");
    pen.fillStyle = palette.fills[KINDS.indexOf(item.dataset.kind)];
    pen.fillRect(0, 0, swatch.width, swatch.height);
  }
}

// A Painter works in device pixels, which it numbers along the rows.
class Painter {
  constructor(view, palette) {
    this.view = view;
    this.palette = palette;
    this.pen = view.canvas.getContext("2d");
    this.width = view.canvas.width;
    this.pixels = this.width * view.rows;
    this.row = view.canvas.height / view.rows;
    this.unit = Math.max(1, Math.round(devicePixelRatio));
    this.head = Math.round(PIN_HEAD * devicePixelRatio);
    this.bar = Math.floor(this.row) - this.head;
  }

  pixelOf(offset) {
    return ((offset - this.view.start) / this.view.span) * this.pixels;
  }

  place(pixel) {
    return [pixel % this.width, Math.round(Math.floor(pixel / this.width) * this.row) + this.head];
  }

  paint() {
    const { regions, start, span } = this.view;
    const visible = regions.slice(this.view.indexAt(start), this.view.indexAt(start + span) + 1);
    this.pen.clearRect(0, 0, this.width, this.view.canvas.height);
    this.paintBytes(visible);
    this.paintBlockEdges(visible);
    this.paintPins(visible);
  }

  // Returns each kind's share of each pixel.
  shares(regions) {
    const shares = new Float32Array(this.pixels * KINDS.length);
    for (const region of regions) {
      const from = Math.max(this.pixelOf(region.start), 0);
      const to = Math.min(this.pixelOf(region.start + region.size), this.pixels);
      for (let pixel = Math.floor(from); pixel < to; pixel++) {
        const cover = (Math.min(to, pixel + 1) - Math.max(from, pixel)) / region.size;
        region.sizes.forEach((bytes, kind) => (shares[pixel * KINDS.length + kind] += bytes * cover));
      }
    }
    return shares;
  }

  paintBytes(regions) {
    const shares = this.shares(regions);
    const filled = new Float32Array(this.pixels);
    for (const kind of STACKING) {
      this.pen.fillStyle = this.palette.fills[kind];
      for (let pixel = 0; pixel < this.pixels; pixel++) {
        const low = Math.round(filled[pixel] * this.bar);
        filled[pixel] += shares[pixel * KINDS.length + kind];
        const high = Math.round(filled[pixel] * this.bar);
        const [x, y] = this.place(pixel);
        if (high > low) this.pen.fillRect(x, y + this.bar - high, 1, high - low);
      }
    }
  }

  paintBlockEdges(regions) {
    this.pen.fillStyle = this.palette.card;
    for (const { start, stretch } of regions) {
      const pixel = Math.round(this.pixelOf(start));
      const roomy = this.pixelOf(start + stretch.size) - pixel > 12 * this.unit;
      if (start === stretch.start && pixel > 0 && roomy) this.pen.fillRect(...this.place(pixel), 2 * this.unit, this.bar);
    }
  }

  // A pin that is too narrow to see gets a head, and a stem if there is room.
  paintPins(regions) {
    const { pen, unit } = this;
    const visibleBytes = (3 * unit * this.view.span) / this.pixels;
    const pixels = regions
      .filter(({ sizes, size }) => sizes[PINNED] > 0 && (sizes[PINNED] < visibleBytes || sizes[PINNED] < size / 4))
      .map((region) => Math.floor(this.pixelOf(region.start + region.size / 2)))
      .filter((pixel) => pixel >= 0 && pixel < this.pixels);
    const stem = pixels.length * 8 * unit < this.pixels ? this.bar : 0;
    pen.fillStyle = this.palette.fills[PINNED];
    for (const pixel of new Set(pixels)) {
      const [x, y] = this.place(pixel);
      const left = Math.min(x, this.width - unit);
      pen.fillRect(left, y - 3 * unit, unit, stem + 3 * unit);
      if (stem) pen.fillRect(left - unit, y - 4 * unit, 3 * unit, 3 * unit);
    }
  }

  outline(from, to) {
    const first = Math.max(Math.floor(this.pixelOf(from)), 0);
    const end = Math.min(Math.ceil(this.pixelOf(to)), this.pixels);
    this.pen.strokeStyle = this.palette.ink;
    this.pen.lineWidth = 2 * this.unit;
    for (let pixel = first; pixel < end; pixel += this.width - (pixel % this.width)) {
      const [x, y] = this.place(pixel);
      this.pen.strokeRect(x, y, Math.min(end - pixel, this.width - x), this.bar - this.unit);
    }
  }
}
