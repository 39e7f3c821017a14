// @ts-check
// Everything on the page is built from these, so that no name or SQL is ever read as markup.

/** @typedef {Node | string} Child */
/** @typedef {Record<string, any>} Row */
/** @typedef {[heading: string, cell: (row: Row) => Child, className?: string]} Column */

/** @param {string} id @returns {HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tag @param {string} className @param {...Child} children @returns {HTMLElement} */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @template {HTMLElement | SVGElement} E @param {E} target @param {string} colour @returns {E} */
export function coloured(target, colour) {
  target.style.setProperty("--colour", `var(--${colour})`);
  return target;
}

/** @param {HTMLElement} target @param {string} title @returns {HTMLElement} */
export const titled = (target, title) => Object.assign(target, { title });

/** @param {Column[]} columns @param {Row[]} rows @param {string} whenEmpty @returns {HTMLElement} */
export function table(columns, rows, whenEmpty) {
  if (rows.length === 0) return element("p", "faint", whenEmpty);
  const head = element("tr", "", ...columns.map(([heading, , className = ""]) => element("th", className, heading)));
  const body = rows.map((row) => element("tr", "", ...columns.map(([, cell, className = ""]) => element("td", className, cell(row)))));
  return element("table", "", head, ...body);
}

/** @param {{share: number, colour?: string, title?: string}[]} parts @returns {HTMLElement} */
export function bar(parts) {
  return element("div", "bar", ...parts.map(({ share, colour = "c0", title = "" }) => {
    const part = titled(coloured(element("span", ""), colour), title);
    part.style.width = `${100 * (share || 0)}%`;
    return part;
  }));
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number | null | undefined} n @returns {string} */
export const count = (n) => (n == null ? "–" : compact.format(n));

/** @param {number | null | undefined} ms @returns {string} */
export function duration(ms) {
  if (ms == null) return "–";
  return ms < 999.5 ? `${Number(ms.toPrecision(ms < 1 ? 2 : 3))} ms` : `${count(ms / 1000)} s`;
}

/** @param {number | null} bytes @returns {string} */
export function size(bytes) {
  if (bytes == null) return "–";
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {string} path @param {RequestInit} [options] @returns {Promise<any>} */
export async function request(path, options) {
  // A base with a login in it would be refused.
  const response = await fetch(new URL(path, location.origin + location.pathname), options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
