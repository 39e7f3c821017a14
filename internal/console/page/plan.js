// @ts-check
import { bar, byId, element, request } from "./elements.js";
import { count, counted, duration } from "./units.js";

/**
 * @typedef {object} Operator
 * @property {string} label
 * @property {string[]} [details]
 * @property {number} [estimated]
 * @property {number} [rows]
 * @property {number} [loops]
 * @property {number} [work] milliseconds, summed over lanes
 * @property {number} [wait] milliseconds, summed over lanes
 * @property {number} [elapsed] milliseconds on a node, with the operator's inputs
 * @property {Operator[]} [inputs]
 */
/** @typedef {{operators: Operator[], elapsed?: number}} Plan */

const sql = /** @type {HTMLTextAreaElement} */ (byId("sql"));
const database = /** @type {HTMLSelectElement} */ (byId("database"));

/** @param {Operator} op @returns {number} */
const timeOf = (op) => (op.work ?? 0) + (op.wait ?? 0) + (op.elapsed ?? 0);

/** @param {Operator[]} operators @returns {number} */
const slowest = (operators) => Math.max(0, ...operators.map((op) => Math.max(timeOf(op), slowest(op.inputs ?? []))));

/** @param {Operator} op @returns {HTMLElement[]} */
function figures(op) {
  return [
    op.rows != null && element("span", "", counted(op.rows, "row"), " "),
    op.estimated != null && element("small", "", `${count(op.estimated)} expected `),
    op.loops != null && element("span", "", counted(op.loops, "loop"), " "),
    op.work != null && element("span", "", `${duration(op.work)} work `),
    op.wait != null && element("span", "", `${duration(op.wait)} wait, summed over lanes `),
    op.elapsed != null && element("span", "", `${duration(op.elapsed)} with its inputs `),
  ].filter((figure) => figure !== false);
}

/** @param {Operator} op @param {number} longest @returns {HTMLElement} */
function box(op, longest) {
  const [name, ...rest] = op.label.split(" ");
  const label = element("div", "label", element("b", "", name), " ", rest.join(" "));
  const measured = element("div", "figures", ...figures(op));
  if (timeOf(op) > 0) measured.append(bar([{ share: timeOf(op) / longest, colour: "c1" }]));
  return element("div", "operator", label, measured, ...(op.details ?? []).map((line) => element("code", "", line)));
}

/** @param {Operator[]} operators @param {number} longest @returns {HTMLElement} */
const tree = (operators, longest) =>
  element("ul", "", ...operators.map((op) => element("li", "", box(op, longest), tree(op.inputs ?? [], longest))));

/** @param {Plan} plan @returns {HTMLElement[]} */
function drawn({ operators, elapsed }) {
  const drawing = tree(operators, slowest(operators));
  if (elapsed == null) return [drawing];
  const note = "Lanes run in parallel, and an operator's times are their sum. So they can exceed the elapsed time.";
  return [element("p", "", element("b", "", `Elapsed: ${duration(elapsed)}`), " ", element("small", "", note)), drawing];
}

/** Cancels the latest request, which also stops its query. */
let latest = new AbortController();

byId("explain").addEventListener("submit", async (event) => {
  event.preventDefault();
  latest.abort();
  latest = new AbortController();
  const { signal } = latest;
  const analyze = /** @type {HTMLButtonElement} */ (event.submitter).value === "analyze";
  const body = JSON.stringify({ database: database.value, sql: sql.value, analyze });
  byId("plan").replaceChildren(element("p", "faint", "Waiting…"));
  const headers = { "Content-Type": "application/json" };
  const answer = await request("api/plan", { method: "POST", headers, body, signal })
    .then(drawn, (/** @type {Error} */ error) => [element("p", "bad", error.message)]);
  if (!signal.aborted) byId("plan").replaceChildren(...answer);
});
