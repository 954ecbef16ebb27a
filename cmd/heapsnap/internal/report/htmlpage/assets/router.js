// Follows links within the page, and lets Back, Forward and a reload return to what was there.
//
// A link names a view, a part of it, and what to show there:
//
//   #s3                      snapshot 3
//   #s3-pins?rows=0.4        two rows of a table
//   #s3-types?find=Byte      a table with a filter
//   #s3-map?rows=0           the map, with a row's pins marked
//   #s3-map?at=0x7f00        the map, with an address selected
//   #s3-pin?at=0x7f00        the panel of an address
//   #trend?point=7           the charts, with the command for snapshot 7
//
// The rest, such as filters, open rows, zoom and scroll, is saved with each entry of
// the browser's history.

const SAVE_DELAY = 300; // milliseconds; browsers refuse to save very often
// A report that is written again under the same name may not fit what was saved.
const pageStamp = `${document.title} ${document.lastModified} ${document.querySelectorAll("*").length}`;
const focusedElements = []; // a saved entry can hold an index, but not an element
let pendingSave = 0;

function saveEntry() {
  clearTimeout(pendingSave);
  if (!focusedElements.includes(document.activeElement)) focusedElements.push(document.activeElement);
  const focus = focusedElements.indexOf(document.activeElement);
  try {
    history.replaceState({ pageStamp, view: currentView.id, state: currentView.state, scroll: scrollY, focus }, "");
  } catch {
    // Back then goes to the link's own place, without the rest.
  }
}

function saveEntrySoon() {
  clearTimeout(pendingSave);
  pendingSave = setTimeout(saveEntry, SAVE_DELAY);
}

// Lengthens the page if it must, so that what is near its end can reach the top of the window.
function scrollDownTo(top) {
  document.body.style.minHeight = top > 0 ? `${top + innerHeight}px` : "";
  scrollTo(0, top);
}

function readLink() {
  const [id, query] = location.hash.slice(1).split("?");
  return { id, parameters: new URLSearchParams(query) };
}

function restoreEntry(entry) {
  showView(entry.view);
  measureMenuBar();
  currentView.restore(entry.state);
  offerSnapshot(readLink().parameters.get("point"));
  scrollDownTo(entry.scroll);
  focusedElements[entry.focus]?.focus({ preventScroll: true });
}

function followLink() {
  const { id, parameters } = readLink();
  showView(id === "trend" ? currentView?.id : id.split("-")[0]);
  measureMenuBar();
  offerSnapshot(parameters.get("point"));
  const section = document.getElementById(id);
  if (!section?.matches("section")) return scrollDownTo(0);
  const target = currentView.visit(section, parameters) ?? Object.assign(section, { tabIndex: -1 });
  if (parameters.has("point")) trend.querySelector(".absent").scrollIntoView({ block: "nearest" });
  else scrollDownTo(section.getBoundingClientRect().top + scrollY - parseFloat(getComputedStyle(section).scrollMarginTop));
  target.focus({ preventScroll: true });
  for (const map of currentView.maps) map.moveTip();
}

function arrive() {
  if (history.state?.pageStamp === pageStamp) restoreEntry(history.state);
  else followLink();
  saveEntry();
}

function goTo(hash) {
  saveEntry();
  if (hash === location.hash) followLink();
  else location.hash = hash;
}

// Choosing a snapshot in the menu stays in the section that is being read, so that
// snapshots are easy to compare.
function samePlaceIn(hash) {
  const line = menuBar.getBoundingClientRect().bottom + innerHeight / 4;
  const read = [...currentView.article.querySelectorAll("section[id]")].findLast((section) => !section.hidden && section.getBoundingClientRect().top < line);
  const twin = read?.id.includes("-") && document.getElementById(read.id.replace(currentView.id, hash.slice(1)));
  return twin && !twin.hidden ? `#${twin.id}` : hash;
}

document.addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href^='#']");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const hash = anchor.getAttribute("href");
  goTo(anchor.closest("#snapshots") ? samePlaceIn(hash) : hash);
});
// A link that is dragged cannot be selected.
for (const anchor of document.querySelectorAll("td a")) anchor.draggable = false;

history.scrollRestoration = "manual";
window.addEventListener("popstate", arrive);
window.addEventListener("scroll", saveEntrySoon);
window.addEventListener("beforeunload", saveEntry);
document.addEventListener("statechange", saveEntrySoon);
arrive();
