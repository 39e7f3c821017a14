// @ts-check
import { byId, element, refresh, update } from "./elements.js";

/** @typedef {import("./elements.js").Row} Row */
/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {(row: Row) => import("./elements.js").Child} cell
 * @property {(row: Row) => string | number | null} [key] what the column sorts by; text is also searched
 * @property {"number" | "fill"} [kind]
 */

/** How many rows a list shows at first, and adds at a time. */
const pageSize = 50;

/** A table that can be sorted and searched, and that says how many of its rows it shows. */
export class List {
  /** The rows, or null if they could not be read. @type {Row[] | null} */
  #rows = null;
  /** @type {Column | undefined} */
  #sortedBy;
  #descending = false;
  #limit = pageSize;
  #columns;
  #whenEmpty;
  #search;
  #body = element("tbody", "");
  #note = element("span", "faint");
  #more = element("button", "more", "Show more");
  /** @type {Map<Column, HTMLElement>} */
  #headings = new Map();

  /**
   * @param {string} id @param {Column[]} columns
   * @param {{whenEmpty?: string, sortedBy?: string}} [options] sortedBy is a heading
   */
  constructor(id, columns, { whenEmpty = "", sortedBy } = {}) {
    this.#columns = columns;
    this.#whenEmpty = whenEmpty;
    this.#search = /** @type {HTMLInputElement | null} */ (document.getElementById(`${id}-search`));
    this.#search?.addEventListener("input", () => this.#redraw());
    this.#more.hidden = true;
    this.#more.addEventListener("click", () => {
      this.#limit += 4 * pageSize;
      this.#redraw();
    });
    const head = element("thead", "", element("tr", "", ...columns.map((column) => this.#heading(column))));
    const table = element("div", "scrolled", element("table", "", head, this.#body));
    byId(id).append(table, element("footer", "", this.#note, this.#more));
    const first = columns.find((column) => column.heading === sortedBy);
    if (first) this.#sortBy(first);
  }

  /** @param {Row[] | null} rows null if they could not be read */
  show(rows) {
    this.#rows = rows;
    this.#draw();
  }

  /** @param {Column} column @returns {HTMLElement} */
  #heading(column) {
    const label = element(column.key ? "button" : "span", "", column.heading);
    if (column.key) {
      label.addEventListener("click", () => {
        this.#sortBy(column);
        this.#redraw();
      });
    }
    const heading = element("th", column.kind ?? "", label);
    this.#headings.set(column, heading);
    return heading;
  }

  /** @param {Column} column */
  #sortBy(column) {
    this.#descending = column === this.#sortedBy ? !this.#descending : column.kind === "number";
    this.#sortedBy = column;
    for (const [other, heading] of this.#headings) {
      heading.ariaSort = other !== column ? null : this.#descending ? "descending" : "ascending";
    }
  }

  /** Draws at the user's request, which a selection must not postpone. */
  #redraw() {
    if (getSelection()?.containsNode(this.#body, true)) getSelection()?.empty();
    this.#draw();
  }

  /** @param {Row[]} rows @returns {Row[]} */
  #matching(rows) {
    const wanted = this.#search?.value.trim().toLowerCase() ?? "";
    const matches = rows.filter((row) => !wanted || this.#columns.some(({ key }) => {
      const value = key?.(row);
      return typeof value === "string" && value.toLowerCase().includes(wanted);
    }));
    const key = this.#sortedBy?.key;
    if (!key) return matches;
    return matches.sort((a, b) => {
      const first = key(a) ?? -1, second = key(b) ?? -1;
      return (Number(first > second) - Number(first < second)) * (this.#descending ? -1 : 1);
    });
  }

  #draw() {
    const matches = this.#matching(this.#rows ?? []), shown = matches.slice(0, this.#limit);
    refresh(this.#body, ...shown.map((row) =>
      element("tr", "", ...this.#columns.map(({ cell, kind = "" }) => element("td", kind, cell(row))))));
    this.#more.hidden = shown.length === matches.length;
    update(this.#note, new Text(this.#describe(shown.length, matches.length)));
  }

  /** @param {number} shown @param {number} matching @returns {string} */
  #describe(shown, matching) {
    if (!this.#rows) return "This list cannot be read now. The reason is at the top of the page.";
    const all = this.#rows.length;
    if (all === 0) return this.#whenEmpty;
    if (matching < all) return `Showing ${shown} of ${matching} that match, out of ${all}.`;
    return shown < all ? `Showing ${shown} of ${all}.` : "";
  }
}
