// Paper gets each map whole, dark on light, whatever the screen shows.

const PAPER_WIDTH = 700; // pixels, about that of A4 and Letter
let mapsOnScreen = null;

window.addEventListener("beforeprint", () => {
  mapsOnScreen ??= currentView.maps.map(({ state }) => state);
  root.classList.add("printing");
  document.body.style.width = `${PAPER_WIDTH}px`;
  for (const map of currentView.maps) {
    map.select(null);
    map.resetZoom();
  }
  currentView.redraw();
  document.body.style.width = "";
});

window.addEventListener("afterprint", () => {
  root.classList.remove("printing");
  currentView.redraw();
  mapsOnScreen?.forEach((state, i) => currentView.maps[i].restore(state));
  mapsOnScreen = null;
});
