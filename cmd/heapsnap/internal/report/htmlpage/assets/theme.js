// Keeps the reader's choice of light or dark. Without one, the page follows the system.
"use strict";

{
  const STORAGE_KEY = "heapsnap-theme";
  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const announceChange = () => document.dispatchEvent(new Event("themechange"));

  root.classList.add("js");
  try {
    root.dataset.theme = localStorage.getItem(STORAGE_KEY) ?? "";
  } catch {
    // A sandboxed page has no storage, and follows the system.
  }

  prefersDark.addEventListener("change", announceChange);
  document.addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches;
    root.dataset.theme = dark ? "light" : "dark";
    announceChange();
    try {
      localStorage.setItem(STORAGE_KEY, root.dataset.theme);
    } catch {
      // The choice then lasts until the page is closed.
    }
  });
}
