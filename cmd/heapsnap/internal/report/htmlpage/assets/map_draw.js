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
    this.pen = view.canvas.getContext("2d", { willReadFrequently: true });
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

  // Returns each kind's share of each pixel. A region of a pixel or more takes
  // whole pixels, so that its edges are sharp.
  shares(regions) {
    const shares = new Float32Array(this.pixels * KINDS.length);
    const taken = new Uint8Array(this.pixels);
    for (const { start, size, sizes } of regions) {
      let from = Math.max(this.pixelOf(start), 0);
      let to = Math.min(this.pixelOf(start + size), this.pixels);
      const wide = to - from >= 1;
      if (wide) [from, to] = [Math.round(from), Math.round(to)];
      for (let pixel = Math.floor(from); pixel < to; pixel++) {
        if (taken[pixel]) continue;
        const cover = (Math.min(to, pixel + 1) - Math.max(from, pixel)) / size;
        for (let kind = 0; kind < KINDS.length; kind++) {
          const at = pixel * KINDS.length + kind;
          shares[at] = sizes[kind] * cover + (wide ? 0 : shares[at]);
        }
        taken[pixel] = wide;
      }
    }
    return shares;
  }

  // Fills runs of like columns at once, which is far quicker than one by one.
  paintBytes(regions) {
    const shares = this.shares(regions);
    const totals = new Float32Array(this.pixels);
    shares.forEach((share, at) => (totals[Math.floor(at / KINDS.length)] += share));
    const filled = new Float32Array(this.pixels);
    let lows = new Uint16Array(this.pixels);
    for (const kind of STACKING) {
      const highs = lows.map((_, pixel) => Math.round(((filled[pixel] += shares[pixel * KINDS.length + kind]) / totals[pixel]) * this.bar));
      this.pen.fillStyle = this.palette.fills[kind];
      for (let first = 0, end = 1; first < this.pixels; first = end++) {
        while (end % this.width && lows[end] === lows[first] && highs[end] === highs[first]) end++;
        const [x, y] = this.place(first);
        if (highs[first] > lows[first]) this.pen.fillRect(x, y + this.bar - highs[first], end - first, highs[first] - lows[first]);
      }
      lows = highs;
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
    const room = this.pixels / (pixels.length * unit);
    const [stem, head] = room > 200 ? [2 * unit, 6 * unit] : [unit, 3 * unit];
    pen.fillStyle = this.palette.fills[PINNED];
    for (const pixel of new Set(pixels)) {
      const [x, y] = this.place(pixel);
      const left = Math.max(0, Math.min(x, this.width - stem));
      pen.fillRect(left, y - 3 * unit, stem, (room > 8 ? this.bar : 0) + 3 * unit);
      if (room > 8) pen.fillRect(Math.max(0, Math.min(left - (head - stem) / 2, this.width - head)), y - head - unit, head, head);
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
