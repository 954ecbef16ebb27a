// Reads a heap's data: its pins one by one (pindata.go), and its map's regions (heapmap.go).

const KINDS = ["live", "pinned", "trapped", "garbage", "free"]; // as in a region's sizes
const [LIVE, PINNED, TRAPPED, GARBAGE, FREE] = KINDS.keys();

// Returns the index of the last item whose key is at most a value, or 0.
function lastAtMost(items, key, value) {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (items[middle][key] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

function readPins(data, heap) {
  const profiles = data.profiles.map(([space, changed, ...indexes]) => {
    const [kinds, site, holder, owner, path, stacks, rows] = indexes.map((index) => data.texts[index]);
    return { heap, spaceIndex: space, changed: changed > 0, kinds, site, holder, owner, path, stacks, rows: parseNumbers(rows) };
  });
  return data.rows.map(([size, trapped, object, age, profile], i) => {
    return { ...profiles[profile], address: BigInt(data.addresses[i]), size, trapped, object: data.texts[object], age: data.texts[age] };
  });
}

// A Space has its stretches end to end. An offset counts bytes from its start.
class Space {
  constructor(data, pins) {
    Object.assign(this, { stretches: [], regions: [], pins: [], total: 0 });
    data.stretches.forEach(([blocks, count], i) => {
      const stretch = { address: BigInt(data.addresses[i]), blocks, start: this.total };
      for (const row of data.regions.slice(this.regions.length, this.regions.length + count)) {
        const sizes = row.slice(0, KINDS.length);
        const size = sizes.reduce((sum, bytes) => sum + bytes);
        this.regions.push({ index: this.regions.length, start: this.total, size, sizes, stretch, pin: pins[row[KINDS.length] - 1] });
        this.total += size;
      }
      stretch.size = this.total - stretch.start;
      if (i > 0) this.stretches[i - 1].next = stretch;
      this.stretches.push(stretch);
    });
  }

  regionAt(offset) {
    return this.regions[lastAtMost(this.regions, "start", offset)];
  }

  regionsBetween(from, to) {
    return this.regions.slice(this.regionAt(from).index, this.regionAt(to).index + 1);
  }

  // Returns an address's offset, or null if no block that is drawn by itself has it.
  offsetOf(address) {
    const stretch = this.stretches[lastAtMost(this.stretches, "address", address)];
    const within = Number(address - stretch.address);
    return stretch.blocks === 1 && within >= 0 && within < stretch.size ? stretch.start + within : null;
  }

  // Gives each pin its offset. Among blocks that are drawn together, that is their middle.
  place(pins) {
    for (const pin of pins) {
      const stretch = this.stretches[lastAtMost(this.stretches, "address", pin.address)];
      pin.start = this.offsetOf(pin.address) ?? stretch.start + Math.max(stretch.size - pin.size, 0) / 2;
      pin.space = this;
      // Some objects start a little below their address, and their own region knows where.
      const region = this.regionAt(pin.start);
      if (region.pin === pin && region.sizes[PINNED] === pin.size && region.size === pin.size) pin.start = region.start;
    }
    this.pins = pins.sort((a, b) => a.start - b.start);
  }
}

class Heap {
  constructor(script, viewID) {
    const data = JSON.parse(script.textContent);
    Object.assign(this, { viewID, mapID: script.dataset.map, title: script.dataset.title, change: script.dataset.change, leftOut: data.leftOut });
    this.commands = { show: data.showCommand, paths: data.pathsCommand, pins: data.pinsCommand };
    this.texts = data.texts;
    this.pins = readPins(data, this);
    this.spaces = data.spaces.map((space) => new Space(space, this.pins));
    this.spaces.forEach((space, i) => space.place(this.pins.filter((pin) => pin.spaceIndex === i)));
  }

  // Turns a pin's path or stacks into lists of lines.
  listings(text) {
    return text ? text.split(" ").map((listing) => parseNumbers(listing).map((line) => this.texts[line])) : [];
  }

  // Returns the pinned object that an address points at, or into.
  pinAt(address) {
    return this.pins.find((pin) => pin.address === address) ?? this.pins.find((pin) => pin.address < address && address - pin.address < pin.size);
  }

  // Returns what the map has at an address, in the form of a map's selection, or null.
  selectionAt(address) {
    const pin = this.pinAt(address);
    if (pin) return pin.space ? { space: pin.space, pin, offset: pin.start + pin.size / 2 } : null;
    const space = this.spaces.find((space) => space.offsetOf(address) !== null);
    if (!space) return null;
    const offset = space.offsetOf(address);
    return { space, region: space.regionAt(offset), pin: space.regionAt(offset).pin, offset };
  }

  hrefOfPanel(address) {
    return `#${this.viewID}-pin?at=${formatAddress(address)}&in=${this.mapID}`;
  }

  hrefOnMap(address) {
    return `#${this.mapID}?at=${formatAddress(address)}`;
  }
}
