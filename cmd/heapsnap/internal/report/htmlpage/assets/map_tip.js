// Words the tip that says what is selected on the map, and puts it beside that.

function describeContents(region) {
  const kinds = [...KINDS.keys()].filter((kind) => region.sizes[kind] > 0).sort((a, b) => region.sizes[b] - region.sizes[a]);
  return kinds.map((kind) => `${formatSize(region.sizes[kind])} ${KINDS[kind]}`).join(", ");
}

function describePlace({ start, stretch }) {
  if (stretch.blocks > 1) return `in ${formatCount(stretch.blocks)} blocks from ${formatAddress(stretch.address)}`;
  return `at ${formatAddress(stretch.address + BigInt(start - stretch.start))}`;
}

// Lists the pins of a region's blocks, where the page has no room for them.
function commandForPinsIn({ stretch }, heap) {
  const end = stretch.blocks === 1 ? stretch.address + BigInt(stretch.size) : stretch.next?.address;
  const terms = [`address>=${formatAddress(stretch.address)}`, end && `address<${formatAddress(end)}`];
  return heap.commands.pins && commandElement(`${heap.commands.pins} --where "${terms.filter(Boolean).join(" and ")}"`);
}

// A selection is of a region, with the pin that holds it open, or of a pin alone. A
// tip that is kept stays when the pointer leaves, so it can have buttons.
function fillTip(tip, { region, pin }, heap, kept, close) {
  const [what, where] = region ? [describeContents(region), describePlace(region)] : [`${formatSize(pin.size)} pinned`, ""];
  tip.replaceChildren(element("p", "title", element("b", "", what), " ", element("span", "quiet", where)));
  tip.classList.toggle("kept", kept);
  const lacksPin = !pin && region.sizes[PINNED] + region.sizes[TRAPPED] > 0;
  if (pin) {
    const role = !region ? "Object" : region.sizes[TRAPPED] > 0 ? "Held open by" : "One of them";
    tip.append(factList("", [[role, `${pin.object}, ${formatSize(pin.size)}`], ["Address", formatAddress(pin.address)], ...pinFacts(pin)]));
  } else if (lacksPin) {
    tip.append(element("p", "", "The page has no room for the pins here."), (kept && commandForPinsIn(region, heap)) || "");
  }
  if (kept) {
    const closer = button("close", "×", close);
    closer.setAttribute("aria-label", "Close the tip");
    tip.append(pin ? link("Show its path and stack", heap.hrefOfPanel(pin.address), "action") : "", closer);
  } else if (pin || lacksPin) {
    tip.append(element("p", "hint", "Click to keep this tip."));
  }
}

// Puts the tip under a row of the map. At the foot of the window it goes above the row,
// if it can do so without covering the zoom buttons.
function placeTip(tip, x, rowTop) {
  const card = tip.parentNode.getBoundingClientRect();
  const zoom = tip.parentNode.querySelector(".zoom").getBoundingClientRect();
  tip.style.left = "0";
  const { width, height } = tip.getBoundingClientRect();
  const left = clamp(x - 24, card.left, Math.max(card.right - width - 8, card.left));
  const [below, above] = [rowTop + ROW + 6, rowTop - height - 2];
  const coversZoom = above < zoom.bottom && left + width > zoom.left;
  const top = below + height > innerHeight && rowTop < innerHeight && above > 0 && !coversZoom ? above : below;
  tip.style.left = `${left - card.left}px`;
  tip.style.top = `${top - card.top}px`;
}
