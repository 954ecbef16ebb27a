// The search box finds an address, or else the first table that has a name.

const search = document.getElementById("search");

function find(text) {
  const address = parseAddress(text);
  if (address !== null && currentView.heaps.length > 0) return goTo(`#${currentView.id}-pin?at=${formatAddress(address)}`);
  const table = currentView.tables.find((table) => table.countMatches(text) > 0);
  if (table) return goTo(`#${table.section.id}?${new URLSearchParams({ find: text })}`);
  search.setCustomValidity("No row has that name.");
  search.reportValidity();
}

search.addEventListener("input", () => search.setCustomValidity(""));
search.addEventListener("keydown", (event) => {
  const text = search.value.trim();
  if (event.key !== "Enter" || !text) return;
  event.preventDefault();
  // Firefox scrolls to the last letter typed before the next frame, which would undo our scroll.
  requestAnimationFrame(() => find(text));
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  search.select();
  search.focus();
});
