// Lets the pointer and the keyboard explore a space's map.

function listenToPointer(view) {
  const { canvas, map } = view;
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    drag = { x: event.clientX, y: event.clientY, offset: view.locate(event).offset };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (drag && view.zoomed && (drag.moved ||= Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > 4)) {
      view.show(view.start + drag.offset - view.locate(event).offset, view.span);
    } else if (!map.kept) {
      map.select(view.selectionUnder(event), false);
    }
  });
  // Every click keeps the tip of what it is on.
  canvas.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) map.select(view.selectionUnder(event), true);
    drag = null;
  });
  canvas.addEventListener("pointercancel", () => (drag = null));
  canvas.addEventListener("pointerleave", () => map.kept || map.select(null));
  canvas.addEventListener("dblclick", (event) => view.zoom(event.shiftKey ? 1 / 4 : 4, view.selection?.offset ?? view.locate(event).offset));

  // The wheel alone scrolls the page. A pinch comes as the wheel with Ctrl.
  const onWheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    view.zoom(2 ** clamp(-event.deltaY / 50, -1, 1), view.locate(event).offset);
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

function goToRegion(view, region, offset = region && region.start + region.size / 2) {
  if (region) view.goTo({ space: view.space, region, pin: region.pin, offset });
}

// Goes to the next pin, or to the next marked one while some are marked.
function stepToPin(view, direction) {
  const { selection } = view;
  const marked = view.map.isMarked ? view.space.pins.filter(view.map.isMarked) : [];
  const all = marked.length > 0 ? marked : view.space.pins;
  const pins = direction > 0 ? all : all.toReversed();
  const from = selection?.offset ?? (direction > 0 ? view.start : view.start + view.span);
  const at = selection && !selection.region ? pins.indexOf(selection.pin) : -1;
  const next = at >= 0 ? pins[at + 1] : pins.find((pin) => (pin.start - from) * direction >= 0);
  if (next) view.goTo(view.selectionOf(next));
}

// In a space without pins, or with Shift, an arrow goes to the next region.
function stepSideways(view, direction, anyRegion) {
  if (!anyRegion && view.space.pins.length > 0) return stepToPin(view, direction);
  const from = view.space.regionAt(view.selection?.offset ?? (direction > 0 ? view.start : view.start + view.span));
  goToRegion(view, view.space.regions[from.index + (view.selection ? direction : 0)]);
}

function stepRow(view, direction) {
  const offset = view.selection ? view.selection.offset + (direction * view.span) / view.rows : view.start;
  if (offset >= 0 && offset < view.space.total) goToRegion(view, view.space.regionAt(offset), offset);
}

function listenToKeys(view) {
  const { canvas, map } = view;
  canvas.addEventListener("focus", () => map.activate(view));
  canvas.addEventListener("keydown", (event) => {
    const action = {
      ArrowRight: () => stepSideways(view, 1, event.shiftKey),
      ArrowLeft: () => stepSideways(view, -1, event.shiftKey),
      ArrowDown: () => stepRow(view, 1),
      ArrowUp: () => stepRow(view, -1),
      Home: () => goToRegion(view, view.space.regions[0]),
      End: () => goToRegion(view, view.space.regions.at(-1)),
      "+": () => view.zoom(2),
      "=": () => view.zoom(2),
      "-": () => view.zoom(1 / 2),
      0: () => view.zoom(0),
      Enter: () => view.selection?.pin && goTo(map.heap.hrefOfPanel(view.selection.pin.address)),
      Escape: () => map.select(null),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
    if (event.key !== "Enter") map.tip.scrollIntoView({ block: "nearest" });
  });
}
