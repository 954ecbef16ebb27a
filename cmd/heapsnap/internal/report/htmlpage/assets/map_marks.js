// Places the marks of pins on a space's map. Most pins are narrower than a pixel, so
// each gets a stem with a head. Lengths here are in CSS pixels.

const ROW = 28; // of which the top HEAD_ROOM is for the heads
const HEAD_ROOM = 10;
const HEAD_STEP = 8; // between the centres of two heads that are side by side
const FURTHEST_HEAD = 7 * HEAD_STEP; // from its stem

// Returns the marks in view, by row and from left to right. A mark without a pin stands
// for pinned bytes whose objects the page has no room for.
function placeMarks({ space, start, span, rows, width }) {
  const inView = (item) => item.start < start + span && item.start + item.size > start;
  const markOf = (item, pin) => {
    const middle = (Math.max(item.start, start) + Math.min(item.start + item.size, start + span)) / 2;
    const along = clamp((middle - start) / span, 0, 0.999999) * rows;
    const x = clamp((along % 1) * width, 1, width - 1);
    return { pin, row: Math.floor(along), x, head: clamp(x, HEAD_STEP / 2, width - HEAD_STEP / 2) };
  };
  const marks = space.pins.filter(inView).map((pin) => markOf(pin, pin));
  for (const region of space.regionsBetween(start, start + span)) {
    if (region.sizes[PINNED] > 0 && !region.pin) marks.push(markOf(region, null));
  }
  const byRow = Array.from({ length: rows }, () => []);
  for (const mark of marks.sort((a, b) => a.x - b.x)) byRow[mark.row].push(mark);
  for (const row of byRow) {
    if (row.length * HEAD_STEP * 2 < width) spreadHeads(row, width);
  }
  return byRow;
}

// Moves heads apart that would hide each other, so that each can be seen and pointed at.
function spreadHeads(row, width) {
  for (let i = 1; i < row.length; i++) {
    row[i].head = clamp(row[i - 1].head + HEAD_STEP, row[i].head, row[i].x + FURTHEST_HEAD);
  }
  let limit = width - HEAD_STEP / 2;
  for (const mark of row.toReversed()) {
    const pushed = mark.head > limit;
    if (pushed) mark.head = Math.max(limit, mark.x - FURTHEST_HEAD);
    limit = pushed ? mark.head - HEAD_STEP : mark.head;
  }
}

// Returns the pin whose head or stem is nearest to an x in a row, if one is within reach.
function nearestPin(row, part, x, reach) {
  let nearest;
  for (const mark of row) {
    if (mark.pin && Math.abs(mark[part] - x) <= reach) [nearest, reach] = [mark.pin, Math.abs(mark[part] - x)];
  }
  return nearest;
}
