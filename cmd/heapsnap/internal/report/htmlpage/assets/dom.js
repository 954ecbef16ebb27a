// Small helpers for the other scripts. Text from the heap only ever becomes a text node.
"use strict";

const root = document.documentElement;

// Makes an element. Its children are elements or text; those that are missing are skipped.
function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function button(className, text, onClick) {
  const made = Object.assign(element("button", className, text), { type: "button" });
  made.addEventListener("click", onClick);
  return made;
}

function link(text, href, className = "") {
  return Object.assign(element("a", className, text), { href });
}

// Makes a list of names and values, without those that have no value.
function factList(className, facts) {
  const items = facts.filter(([, value]) => value).flatMap(([name, value]) => [element("dt", "", name), nameElement("dd", value)]);
  return element("dl", className, ...items);
}

// Tells a screen reader of something that has no other sign.
function announce(text) {
  document.getElementById("announcer").textContent = text;
}

// Says that something changed which Back and a reload should bring back.
function stateChanged() {
  document.dispatchEvent(new Event("statechange"));
}

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const formatCount = (count) => count.toLocaleString("en");
const formatAddress = (address) => `0x${address.toString(16)}`;

// Decimal units to three digits, like the rest of the page.
function formatSize(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  for (; bytes >= 999.5 && units.length > 1; units.shift()) bytes /= 1000;
  return `${Number(bytes.toPrecision(3))} ${units[0]}`;
}

// Reads an address as debuggers write it, or returns null. Without 0x it takes six
// digits or more, one of them 0 to 9, so that "Facade" and "4096" are no addresses.
function parseAddress(text) {
  const digits = text.trim().replaceAll("`", "");
  if (/^0x[0-9a-f]{1,16}$/i.test(digits)) return BigInt(digits.toLowerCase());
  return /^(?=.*\d)[0-9a-f]{6,16}$/i.test(digits) ? BigInt(`0x${digits}`) : null;
}

// Reads numbers that have dots between them, such as the rows in a link.
function parseNumbers(text) {
  return text ? text.split(".").map(Number) : [];
}
