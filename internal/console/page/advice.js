// @ts-check
// Asks for the placements that would suit a database.
import { byId, element, request } from "./elements.js";
import { count } from "./units.js";

/** @typedef {import("./elements.js").Row} Row */

const database = /** @type {HTMLSelectElement} */ (byId("advice-database"));

/** @param {number | null} share @returns {string} */
const percent = (share) => (share == null ? "–" : `${share}%`);

/** @param {Row} row @returns {HTMLElement} */
const line = (row) => element("tr", "",
  element("td", "", element("div", "name", row.table_name ?? "All tables")),
  element("td", "number", count(row.estimated_rows)),
  element("td", "", row.placement ?? ""),
  element("td", "", element(row.statement ? "b" : "span", "", row.proposed ?? "")),
  element("td", "number", count(row.calls)),
  element("td", "number", percent(row.one_node_now)),
  element("td", "number", percent(row.one_node_after)),
  element("td", "fill", row.reason));

const headings = [
  ["Table", ""], ["Rows", "number"], ["Now", ""], ["Proposed", ""], ["Calls", "number"],
  ["On one node now", "number"], ["After", "number"], ["Reason", "fill"],
];

/** @param {{rows: Row[], gaps: string[]}} advice @returns {HTMLElement[]} */
function drawn({ rows, gaps }) {
  const head = element("thead", "", element("tr", "", ...headings.map(([text, kind]) => element("th", kind, text))));
  const statements = rows.filter((row) => row.statement).map((row) => `${row.statement};`);
  return [
    ...gaps.map((gap) => element("p", "bad", gap)),
    element("div", "scrolled", element("table", "", head, element("tbody", "", ...rows.map(line)))),
    statements.length > 0
      ? element("pre", "scrolled", element("code", "", statements.join("\n")))
      : element("p", "faint", "Every table has its proposed placement."),
  ];
}

let latest = new AbortController();

byId("advise").addEventListener("submit", async (event) => {
  event.preventDefault();
  latest.abort();
  latest = new AbortController();
  const { signal } = latest;
  byId("advice").replaceChildren(element("p", "faint", "Waiting…"));
  const answer = await request(`api/advice?${new URLSearchParams({ database: database.value })}`, { signal })
    .then(drawn, (/** @type {Error} */ error) => [element("p", "bad", error.message)]);
  if (!signal.aborted) byId("advice").replaceChildren(...answer);
});
