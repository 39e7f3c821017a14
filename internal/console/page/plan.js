// @ts-check
import { bar, byId, count, duration, element, request } from "./elements.js";

/** @typedef {{label: string, details?: string[], estimated?: number, rows?: number, ms?: number, inputs?: Operator[]}} Operator */

const sql = /** @type {HTMLTextAreaElement} */ (byId("sql"));
const database = /** @type {HTMLSelectElement} */ (byId("database"));

/** @param {Operator[]} operators @returns {number} */
const slowest = (operators) => Math.max(0, ...operators.map((op) => Math.max(op.ms ?? 0, slowest(op.inputs ?? []))));

/** @param {Operator} op @param {number} longest @returns {HTMLElement} */
function box(op, longest) {
  const [name, ...rest] = op.label.split(" ");
  const rows = element("span", "number");
  if (op.rows != null) rows.append(`${count(op.rows)} ${op.rows === 1 ? "row" : "rows"} `);
  if (op.estimated != null) rows.append(element("small", "", `${count(op.estimated)} expected`));
  const time = op.ms == null ? [] : [element("span", "number", duration(op.ms)), bar([{ share: op.ms / longest, colour: "c1" }])];
  const details = (op.details ?? []).map((line) => element("code", "", line));
  return element("div", "operator", element("span", "", element("b", "", name), " ", rest.join(" ")), rows, ...time, ...details);
}

/** @param {Operator[]} operators @param {number} longest @returns {HTMLElement} */
const tree = (operators, longest) => element("ul", "", ...operators.map((op) => element("li", "", box(op, longest), tree(op.inputs ?? [], longest))));

/** @param {string[]} names */
export function offerDatabases(names) {
  const offered = new Set([...database.options].map((option) => option.value));
  for (const name of new Set(names)) if (!offered.has(name)) database.add(new Option(name, name));
}

byId("explain").addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = /** @type {HTMLButtonElement} */ (event.submitter);
  const body = JSON.stringify({ database: database.value, sql: sql.value, analyze: button.value === "analyze" });
  button.disabled = true;
  byId("plan").replaceChildren(element("p", "faint", "Waiting…"));
  try {
    /** @type {Operator[]} */
    const operators = await request("api/plan", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    byId("plan").replaceChildren(tree(operators, slowest(operators)));
  } catch (error) {
    byId("plan").replaceChildren(element("p", "bad", /** @type {Error} */ (error).message));
  }
  button.disabled = false;
});
