// The page is whole without scripts. This file adds the theme switch, and sorting,
// filtering and folding of tables. Text from the heap only ever becomes textContent.
"use strict";

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
root.classList.add("js");

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// Moves a cell's contents into a button, which the keyboard can reach.
function buttonIn(cell, className) {
  const button = element("button", "", className);
  button.type = "button";
  button.append(...cell.childNodes);
  cell.append(button);
  return button;
}

document.getElementById("theme").addEventListener("click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches;
  root.dataset.theme = dark ? "light" : "dark";
  document.dispatchEvent(new Event("themechange"));
});
prefersDark.addEventListener("change", () => document.dispatchEvent(new Event("themechange")));

function setOpen(group, open) {
  group.querySelector(".opener").setAttribute("aria-expanded", open);
  group.rows[1].hidden = !open;
}

function makeFoldable(group) {
  buttonIn(group.rows[0].cells[0], "opener");
  group.classList.add("opens");
  setOpen(group, false);
  group.rows[0].addEventListener("click", () => setOpen(group, group.rows[1].hidden));
}

function showGroup(id) {
  const group = document.getElementById(id);
  if (group.hidden) {
    const filter = group.closest("section").querySelector("input");
    filter.value = "";
    filter.dispatchEvent(new Event("input"));
  }
  if (group.classList.contains("opens")) {
    setOpen(group, true);
    group.querySelector(".opener").focus({ preventScroll: true });
  }
  group.scrollIntoView({ block: "center" });
}

function sortBy(table, header) {
  const numeric = header.classList.contains("n");
  const current = header.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : numeric;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const collator = new Intl.Collator("en", { numeric: true });
  const rows = [...table.tBodies].map((group) => {
    const cell = group.rows[0].cells[header.cellIndex];
    return { group, key: numeric ? Number(cell.dataset.order) : cell.textContent };
  });
  const compare = (a, b) => (numeric ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
  // What was not recorded comes last either way.
  rows.sort((a, b) => Number.isNaN(a.key) - Number.isNaN(b.key) || compare(a.key, b.key) || 0);
  table.append(...rows.map((row) => row.group));
}

// Keeps the groups that have every word, in their paths and stacks too.
function makeFilterable(table) {
  const heading = table.closest("section").querySelector(".heading");
  const input = heading.querySelector("input");
  const textOf = (group) => [...group.querySelectorAll("tr:first-child td, li")].map((part) => part.textContent).join("\n");
  const groups = [...table.tBodies].map((group) => ({ group, text: textOf(group).toLowerCase() }));
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const { group, text } of groups) group.hidden = !words.every((word) => text.includes(word));
    const shown = groups.filter(({ group }) => !group.hidden).length;
    heading.querySelector("[role=status]").textContent = words.length ? `${shown} of ${groups.length}` : "";
  });
}

for (const table of document.querySelectorAll("table[data-noun]")) {
  for (const header of table.tHead.rows[0].cells) {
    buttonIn(header).addEventListener("click", () => sortBy(table, header));
  }
  for (const group of table.tBodies) {
    if (group.rows.length > 1) makeFoldable(group);
  }
  makeFilterable(table);
}
