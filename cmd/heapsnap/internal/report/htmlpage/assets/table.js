// Sorts, filters and folds a long table. Each row is a tbody, which may have a second
// tr with its details.

const FIRST_ROWS = 10; // shown until the reader asks for all
const MOST_HITS = 3; // lines of folded text that say why a row matches
const collator = new Intl.Collator("en", { numeric: true });

class Row {
  constructor(body, index, table) {
    Object.assign(this, { body, index, table, head: body.rows[0], detail: body.querySelector(".detail") });
    this.names = [...this.head.querySelectorAll(".name, .n span")];
    this.lines = [...body.querySelectorAll(".detail .name")];
    if (this.detail) this.addOpener();
  }

  // A click on text does not fold the row, so that the text can be selected.
  addOpener() {
    this.opener = button("opener", "", () => this.table.toggle(this));
    this.opener.setAttribute("aria-label", `Paths and stacks of ${this.names[0].textContent}`);
    this.head.cells[0].prepend(this.opener);
    this.head.addEventListener("click", (event) => {
      if (event.target.matches("td, tr") && getSelection().isCollapsed) this.table.toggle(this);
    });
  }

  matches({ patterns, pin }) {
    if (pin) return pin.rows.includes(this.index);
    this.text ??= [...this.names, ...this.lines].map((name) => name.textContent).join("\n");
    return patterns.every((pattern) => this.text.search(pattern) >= 0);
  }

  show(query, open) {
    for (const name of open ? [...this.names, ...this.lines] : this.names) {
      if (name.dressedFor !== query.text) dress(name, query.patterns);
      name.dressedFor = query.text;
    }
    if (!this.detail) return;
    this.opener.setAttribute("aria-expanded", open);
    this.detail.hidden = !open;
    this.hits?.remove();
    const hits = query.pin ? [this.hitOfPin(query.pin)] : open ? [] : this.hitsInDetail(query.patterns);
    if (hits.length === 0) return;
    this.hits = element("tr", "hits", Object.assign(element("td", "", ...hits), { colSpan: this.head.cells.length }));
    this.head.after(this.hits);
  }

  hitOfPin(pin) {
    return element("p", "", "Has the object at ", link(element("mark", "", formatAddress(pin.address)), pin.heap.hrefOfPanel(pin.address)));
  }

  // Returns a folded line for each word that the row itself does not show.
  hitsInDetail(patterns) {
    const has = (pattern) => (name) => name.textContent.search(pattern) >= 0;
    const lines = new Set(patterns.filter((pattern) => !this.names.some(has(pattern))).map((pattern) => this.lines.find(has(pattern))));
    return [...lines].slice(0, MOST_HITS).map((line) => {
      const where = line.closest(".paths") ? "On its path: " : "On its stack: ";
      return element("p", "", where, nameElement("code", line.textContent, patterns));
    });
  }
}

class Table {
  // findPin returns the pinned object at an address, if the table's rows have any.
  constructor(table, findPin) {
    Object.assign(this, { table, findPin, section: table.closest("section"), noun: table.dataset.noun });
    this.headers = [...table.tHead.rows[0].cells];
    this.rows = [...table.tBodies].map((body, index) => new Row(body, index, this));
    this.firstSorted = this.headers.findIndex((header) => header.hasAttribute("aria-sort"));
    table.classList.toggle("opens", this.rows.some((row) => row.detail));

    this.status = element("p", "narrowed");
    this.status.setAttribute("role", "status");
    this.more = button("more", "", () => this.change({ all: !this.state.all }));
    table.before(this.status);
    table.after(this.more);
    this.input = this.section.querySelector("input");
    this.input.addEventListener("input", () => this.change({ filter: this.input.value, only: [] }));
    this.headers.forEach((header, column) => header.replaceChildren(button("", header.textContent, () => this.sortBy(column))));
    this.restore({ filter: "", only: [], open: [], all: false, column: this.firstSorted, descending: true, sorted: false });
  }

  change(part) {
    this.restore({ ...this.state, ...part });
    stateChanged();
  }

  toggle(row) {
    const open = this.state.open.filter((index) => index !== row.index);
    this.change({ open: open.length < this.state.open.length ? open : [...open, row.index] });
  }

  sortBy(column) {
    const descending = column === this.state.column ? !this.state.descending : this.headers[column].matches(".n");
    this.change({ column, descending, sorted: true });
  }

  // Shows only some rows, with the first of them open. It returns that row.
  showRows(indexes) {
    const only = indexes.filter((index) => this.rows[index]);
    this.change({ filter: "", only, open: only.slice(0, 1) });
    return this.rows[only[0]];
  }

  // A filter is an address, or else words that a row must all have.
  queryOf(text) {
    const address = parseAddress(text);
    const pin = address === null ? null : this.findPin?.(address);
    return { text, pin, patterns: pin ? [] : text.split(/\s+/).filter(Boolean).map(patternOf) };
  }

  countMatches(text) {
    const query = this.queryOf(text);
    return this.rows.filter((row) => row.matches(query)).length;
  }

  ordered() {
    const { column, descending, sorted } = this.state;
    if (!sorted) return this.rows;
    const numeric = this.headers[column].matches(".n");
    const keyOf = (cell) => (numeric ? Number(cell.dataset.order) : cell.textContent);
    const keyed = this.rows.map((row) => ({ row, key: keyOf(row.head.cells[column]) }));
    const compare = (a, b) => (numeric ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
    // What was not recorded comes last either way.
    keyed.sort((a, b) => Number.isNaN(a.key) - Number.isNaN(b.key) || compare(a.key, b.key) || 0);
    return keyed.map(({ row }) => row);
  }

  restore(state) {
    this.state = state;
    const { filter, only, open, all, column, descending } = state;
    if (this.input.value !== filter) this.input.value = filter;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[column]?.setAttribute("aria-sort", descending ? "descending" : "ascending");

    const rows = this.ordered();
    const bodies = [...this.table.tBodies];
    if (rows.some((row, i) => row.body !== bodies[i])) this.table.append(...rows.map((row) => row.body));

    const query = this.queryOf(filter);
    const matching = rows.filter((row) => (only.length > 0 ? only.includes(row.index) : row.matches(query)));
    const isLong = matching.length > 1.5 * FIRST_ROWS;
    const shown = new Set(matching.filter((row, i) => all || !isLong || i < FIRST_ROWS || open.includes(row.index)));
    for (const row of rows) row.body.hidden = !shown.has(row);
    for (const row of shown) row.show(query, open.includes(row.index));

    this.more.hidden = !isLong;
    this.more.textContent = all ? `Show the first ${FIRST_ROWS}` : `Show ${formatCount(matching.length - shown.size)} more ${this.noun}`;
    this.sayNarrowed(matching.length);
  }

  sayNarrowed(count) {
    const { filter, only } = this.state;
    this.status.replaceChildren();
    if (!filter.trim() && only.length === 0) return;
    const clear = button("plain", only.length > 0 ? "Show the others too" : "Clear the filter", () => {
      this.change({ filter: "", only: [] });
      this.input.focus();
    });
    this.status.append(`${formatCount(count)} of ${formatCount(this.rows.length)} ${this.noun}. `, clear);
  }
}
