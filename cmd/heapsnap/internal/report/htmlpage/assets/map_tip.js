// Words the tip that says what a region of the map is.

// Decimal units to three digits, like the rest of the page.
function formatSize(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  for (; bytes >= 999.5 && units.length > 1; units.shift()) bytes /= 1000;
  return `${Number(bytes.toPrecision(3))} ${units[0]}`;
}

function describeContents(region) {
  const kinds = [...KINDS.keys()].filter((kind) => region.sizes[kind] > 0).sort((a, b) => region.sizes[b] - region.sizes[a]);
  return kinds.map((kind) => `${formatSize(region.sizes[kind])} ${KINDS[kind]}`).join(", ");
}

function describePlace({ start, stretch }) {
  if (stretch.blocks > 1) return `in ${stretch.blocks.toLocaleString("en")} blocks from ${stretch.address}`;
  const address = BigInt(stretch.address) + BigInt(start - stretch.start);
  return `at 0x${address.toString(16)}`;
}

function describePin(region) {
  const { pin } = region;
  const rows = [
    [region.sizes[TRAPPED] > 0 ? "Held by" : "Pinned", `${pin.object}, ${pin.size}`],
    ["Address", pin.address],
    ["Pin", pin.age ? `${pin.kinds}, ${pin.age} old` : pin.kinds],
    ["Site", pin.site],
    ["Owner", pin.owner],
    ["Traps", pin.trapped],
  ];
  const list = element("dl");
  for (const [name, value] of rows) {
    if (value) list.append(element("dt", name), element("dd", value));
  }
  return list;
}

// A tip that is held stays when the pointer leaves, so it can have a button.
function fillTip(tip, region, held) {
  const title = element("p");
  title.append(element("b", describeContents(region)), " ", element("span", describePlace(region), "quiet"));
  tip.replaceChildren(title);
  tip.classList.toggle("held", held);
  if (region.pin) tip.append(describePin(region));
  if (held && region.pin?.group) {
    const button = tip.appendChild(element("button", "Show its paths and stacks"));
    button.tabIndex = -1; // Enter on the map does the same
    button.addEventListener("click", () => showGroup(region.pin.group));
  }
}

// Puts the tip under a row of the map, or over it at the foot of the window.
function placeTip(tip, x, rowTop) {
  const card = tip.parentNode.getBoundingClientRect();
  tip.style.left = "0";
  const below = rowTop + ROW + 8;
  const above = rowTop - tip.offsetHeight - 2;
  const top = below + tip.offsetHeight > innerHeight && above > 0 ? above : below;
  tip.style.left = `${Math.max(0, Math.min(x - card.left - 24, card.width - tip.offsetWidth - 8))}px`;
  tip.style.top = `${top - card.top}px`;
}
