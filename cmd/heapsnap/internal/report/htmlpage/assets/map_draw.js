// Draws a space's bytes like lines of text: left to right, then down. A column of
// pixels that covers several kinds of byte shows them stacked, in proportion.

const STACKING = [LIVE, PINNED, GARBAGE, TRAPPED, FREE]; // from the bottom

// Returns a colour of theme.css, as it is inside an element.
function themeColor(name, within) {
  const probe = within.appendChild(element("i"));
  probe.style.color = `var(--${name})`;
  const color = getComputedStyle(probe).color;
  probe.remove();
  return color;
}

// Stripes for trapped bytes and dots for garbage, so that colour is not needed.
function texture(kind, within) {
  const side = Math.round(6 * devicePixelRatio);
  const pen = Object.assign(element("canvas"), { width: side, height: side }).getContext("2d");
  pen.scale(side / 6, side / 6);
  pen.fillStyle = themeColor(kind, within);
  pen.fillRect(0, 0, 6, 6);
  pen.fillStyle = pen.strokeStyle = themeColor(`${kind}-mark`, within);
  if (kind === "trapped") {
    pen.stroke(new Path2D("M-1 7L7-1M-1 1L1-1M5 7L7 5"));
  } else {
    pen.fill(new Path2D("M1 1h1v1h-1zM4 4h1v1h-1z"));
  }
  return pen.createPattern(pen.canvas, "repeat");
}

function readPalette(within) {
  const fills = KINDS.map((kind, i) => (i === TRAPPED || i === GARBAGE ? texture(kind, within) : themeColor(kind, within)));
  const [card, ink, changed] = ["card", "ink", "changed"].map((name) => themeColor(name, within));
  return { fills, card, ink, changed };
}

// A changed pin's head is a triangle, and any other's a square.
function drawHead(pen, x, y, side, changed) {
  if (!changed) return pen.fillRect(Math.round(x - side / 2), y, side, side);
  const half = side * 0.7;
  pen.fill(new Path2D(`M${x - half} ${y - 1}H${x + half}L${x} ${y + side + 1}z`));
}

function drawLegend(legend, palette) {
  for (const item of legend.children) {
    const swatch = item.querySelector("canvas") ?? item.insertBefore(element("canvas"), item.firstChild);
    const side = (swatch.width = swatch.height = Math.round(14 * devicePixelRatio));
    const pen = swatch.getContext("2d");
    const changed = item.dataset.kind === "changed";
    pen.fillStyle = changed ? palette.changed : palette.fills[KINDS.indexOf(item.dataset.kind)];
    if (changed) drawHead(pen, side / 2, side * 0.2, side * 0.65, true);
    else pen.fillRect(0, 0, side, side);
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
    this.scale = this.width / view.width;
    this.unit = Math.max(1, Math.round(this.scale));
    this.head = Math.round(HEAD_ROOM * this.scale);
    this.bar = Math.floor(this.row) - this.head;
  }

  pixelOf(offset) {
    return ((offset - this.view.start) / this.view.span) * this.pixels;
  }

  place(pixel) {
    return [pixel % this.width, Math.round(Math.floor(pixel / this.width) * this.row) + this.head];
  }

  // If isMarked is given, the pins that it turns down fade, and so does all but the others' holes.
  paint(isMarked) {
    const { space, start, span, marks } = this.view;
    const visible = space.regionsBetween(start, start + span);
    this.pen.clearRect(0, 0, this.width, this.view.canvas.height);
    this.paintBytes(visible);
    this.paintBlockEdges(visible);
    if (isMarked) this.fadeAllBut(visible.filter((region) => isMarked(region.pin)));
    for (const row of marks) this.paintMarks(row, isMarked ?? (() => true));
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

  fadeAllBut(regions) {
    const kept = new Uint8Array(this.pixels);
    for (const { start, size } of regions) kept.fill(1, Math.max(Math.floor(this.pixelOf(start)), 0), Math.ceil(this.pixelOf(start + size)));
    this.pen.globalAlpha = 0.75;
    this.pen.fillStyle = this.palette.card;
    for (let first = 0, end = 1; first < this.pixels; first = end++) {
      while (end % this.width && kept[end] === kept[first]) end++;
      if (!kept[first]) this.pen.fillRect(...this.place(first), end - first, this.bar);
    }
    this.pen.globalAlpha = 1;
  }

  // In a crowd the marks get smaller, and then lose their stems, which would hide the
  // holes. Those that matter more are drawn later, on top.
  paintMarks(row, isMarked) {
    const { pen, unit, palette } = this;
    const layers = [
      { color: palette.fills[LIVE], marks: row.filter(({ pin }) => !isMarked(pin)) },
      { color: palette.fills[PINNED], marks: row.filter(({ pin }) => isMarked(pin) && !pin?.changed) },
      { color: palette.changed, marks: row.filter(({ pin }) => isMarked(pin) && pin?.changed), changed: true },
    ];
    let crowd = row.length;
    for (const { color, marks, changed } of layers) {
      const room = this.view.width / crowd;
      const [stem, side] = room > 2 * HEAD_STEP ? [2 * unit, 6 * unit] : [unit, 3 * unit];
      pen.fillStyle = pen.strokeStyle = color;
      pen.lineWidth = unit;
      for (const mark of marks) {
        const [x, head] = [mark.x * this.scale, mark.head * this.scale];
        const top = this.place(mark.row * this.width)[1];
        const headTop = top - side - 3 * unit;
        if (room > 6) pen.fillRect(Math.round(x - stem / 2), top, stem, this.bar);
        if (Math.abs(head - x) < unit) pen.fillRect(Math.round(x - stem / 2), top - 4 * unit, stem, 4 * unit);
        else pen.stroke(new Path2D(`M${x} ${top}L${head} ${top - 3 * unit}`));
        if (room > 6) drawHead(pen, head, headTop, side, changed);
      }
      crowd -= marks.length;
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

  outlineHead(mark) {
    const top = this.place(mark.row * this.width)[1];
    this.pen.strokeRect(Math.round(mark.head * this.scale) - 4 * this.unit, top - 9 * this.unit, 8 * this.unit, 7 * this.unit);
  }
}
