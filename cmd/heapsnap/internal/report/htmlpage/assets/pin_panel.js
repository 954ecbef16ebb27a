// Shows all that the page knows of one address: mostly, a pin's own path and stacks.

function pinFacts(pin) {
  return [
    ["Pin", pin.age ? `${pin.kinds}, ${pin.age} old` : pin.kinds],
    ["Site", pin.site],
    ["Holder", pin.holder],
    ["Owner", pin.owner],
    ["Traps", pin.trapped >= 0 && formatSize(pin.trapped)],
    ["Change", pin.changed && pin.heap.change.toLowerCase()],
  ];
}

function showListings(className, title, listings, otherwise, command) {
  const figures = listings.map((lines) => element("figure", "", element("ol", "", ...lines.map((line) => nameElement("li", line)))));
  const content = figures.length > 0 ? figures : [element("p", "", otherwise), command && commandElement(command)];
  return element("div", className, element("h3", "", title), ...content);
}

class PinPanel {
  constructor(section, heaps) {
    Object.assign(this, { section, heaps, state: null });
  }

  // The state has an address, and perhaps the id of the map to look in first.
  restore(state) {
    this.state = state;
    const address = parseAddress(state?.at ?? "");
    this.section.hidden = address === null || this.heaps.length === 0;
    if (this.section.hidden) return;
    const named = this.heaps.filter((heap) => heap.mapID === state.in);
    const heaps = named.length > 0 ? named : this.heaps.toReversed();
    const pin = heaps.map((heap) => heap.pinAt(address)).find(Boolean);
    if (pin) this.showPin(pin, address);
    else this.showAddress(heaps.find((heap) => heap.selectionAt(address)) ?? heaps[0], address);
  }

  fill(heap, title, remark, ...parts) {
    const about = [remark, this.heaps.length > 1 && `${heap.title}.`].filter(Boolean).join(" ");
    this.section.replaceChildren(element("div", "heading", nameElement("h2", title), element("p", "", about)), element("div", "card", ...parts));
  }

  showPin(pin, sought) {
    const { commands, viewID } = pin.heap;
    const address = formatAddress(pin.address);
    const stackCommand = pin.site && commands.pins && `${commands.pins} --where address=${address} --format json`;
    const links = [
      pin.rows.length > 0 && link("Show its row", `#${viewID}-pins?rows=${pin.rows.join(".")}`),
      pin.space && link("Show on the map", pin.heap.hrefOnMap(pin.address)),
    ];
    this.fill(
      pin.heap,
      `${pin.object} at ${address}`,
      sought === pin.address ? "" : `${formatAddress(sought)} is ${formatCount(sought - pin.address)} bytes into it.`,
      factList("facts", [["Size", formatSize(pin.size)], ...pinFacts(pin)]),
      element(
        "div",
        "next",
        commands.show && commandElement(`${commands.show} ${address}`),
        commands.paths && commandElement(`${commands.paths} --where address=${address}`),
        element("p", "links", ...links),
      ),
      element(
        "div",
        "listings",
        showListings("paths", "Kept alive by", pin.heap.listings(pin.path), "Its path is not in this page. The commands above give it."),
        showListings("stacks", "Pinned at", pin.heap.listings(pin.stacks), pin.site ? "Its stack is not in this page." : "No stack was recorded.", stackCommand),
      ),
    );
  }

  showAddress(heap, address) {
    const region = heap.selectionAt(address)?.region;
    const sentences = [
      heap.leftOut ? "None of the pinned objects in this page is there, but the page has no room for all." : "No object that the application pins is there.",
      region && `The map has ${describeContents(region)} ${describePlace(region)}.`,
      "The page has no other objects, but the command can look for one.",
    ];
    this.fill(
      heap,
      `Address ${formatAddress(address)}`,
      "",
      element("p", "", sentences.filter(Boolean).join(" ")),
      element(
        "div",
        "next",
        heap.commands.show && commandElement(`${heap.commands.show} ${formatAddress(address)}`),
        region && element("p", "links", link("Show on the map", heap.hrefOnMap(address))),
      ),
    );
  }
}
