// @ts-check
// The columns of each list on the page.
import { bar, coloured, element } from "./elements.js";
import { List } from "./list.js";
import { count, duration, size } from "./units.js";

/** @typedef {import("./elements.js").Row} Row */
/** @typedef {import("./list.js").Column} Column */

const tones = new Map([["up", "good"], ["serving", "good"], ["draining", "warn"], ["unreachable", "warn"]]);

/** @param {number} position a node's place in the cluster @returns {string} */
export const colourOf = (position) => `c${Math.max(position, 0) % 6}`;

/** @param {string} name @param {...(string | false | null)} notes @returns {HTMLElement} */
const noted = (name, ...notes) =>
  element("span", "", name, " ", element("small", "", notes.filter(Boolean).join(", ")));

/** @param {string} heading @param {string} field @param {(value: number) => string} [format] @returns {Column} */
const number = (heading, field, format = count) =>
  ({ heading, cell: (row) => format(row[field]), key: (row) => row[field], kind: "number" });

/** @type {Column} */
const state = {
  heading: "State", key: (row) => row.state,
  cell: (row) => element("span", `state ${tones.get(row.state) ?? "bad"}`, row.state),
};

/** @type {Column} */
const statement = {
  heading: "Statement", cell: (row) => element("code", "", row.statement), key: (row) => row.statement, kind: "fill",
};

export const nodes = new List("nodes", [
  {
    heading: "Address", key: (n) => n.address,
    cell: (n) => coloured(element("span", "key",
      noted(n.primary_server ?? n.address.split(",")[0], n.is_home && "home", n.unsafe && "unsafe")), n.colour),
  },
  state,
  { heading: "Version", cell: (n) => n.version ?? "–" },
  number("Buckets", "buckets", String),
  number("Ping", "ping_ms", duration),
  { ...number("In use", "in_use"), cell: (n) => `${n.in_use} of ${n.connections}` },
]);

export const servers = new List("servers", [
  { heading: "Address", key: (s) => s.address, cell: (s) => coloured(element("span", "key", s.address), s.colour) },
  state,
  {
    heading: "Role", key: (s) => s.role, kind: "fill",
    cell: (s) => element("div", "", s.role, element("div", "bad", s.error ?? "")),
  },
  number("Term", "term", String),
  number("Lag", "lag_ms", duration),
]);

export const failovers = new List("failovers", [
  { heading: "Time, UTC", key: (f) => f.happened_at, cell: (f) => f.happened_at },
  { heading: "From", cell: (f) => coloured(element("span", "key", f.old_primary), f.colour) },
  { heading: "To", cell: (f) => f.new_primary, kind: "fill" },
  number("Gap", "gap_ms", duration),
], { whenEmpty: "There has been no failover." });

export const readers = new List("readers", [
  { heading: "Address", key: (r) => r.address, cell: (r) => noted(r.address, r.waiting_for), kind: "fill" },
  { heading: "Account", key: (r) => r.user, cell: (r) => r.user },
  { heading: "Proxy", key: (r) => r.proxy, cell: (r) => r.proxy },
  number("Transactions", "transactions", count),
  number("Lag", "lag_ms", duration),
]);

export const proxies = new List("proxies", [
  {
    heading: "Address", key: (p) => p.address,
    cell: (p) => noted(p.address, p.is_this && "this one", p.is_leader && "leads"),
  },
  state,
  { heading: "Version", cell: (p) => p.version, kind: "fill" },
  number("Clients", "clients"),
  number("Statements", "calls"),
]);

/** Shows no shares unless every node has answered. @param {Row} table @returns {HTMLElement} */
function spread(table) {
  /** @type {Row[]} */
  const shards = table.shards;
  const silent = shards.filter((shard) => shard.estimated_rows == null).map((shard) => shard.node);
  const all = shards.reduce((sum, shard) => sum + shard.estimated_rows, 0);
  const shares = silent.length > 0
    ? element("div", "bad", `No answer from ${silent.join(", ")}`)
    : bar(shards.map(({ estimated_rows, colour }) => ({ share: estimated_rows / all, colour })));
  const rows = shards.map((shard) => coloured(element("span", "key", count(shard.estimated_rows)), shard.colour));
  return element("div", "", shares, element("div", "legend", ...rows));
}

/** @param {Row} table @returns {string} */
const nameOf = (table) => `${table.table_schema}.${table.table_name}`;

export const tables = new List("tables", [
  { heading: "Table", cell: (t) => element("div", "name", nameOf(t)), key: nameOf },
  {
    heading: "Placement", key: (t) => t.placement,
    cell: (t) => element("div", "name", noted(t.placement, t.shard_key && `by ${t.shard_key}`)),
  },
  { heading: "Rows on each node", cell: spread, kind: "fill" },
  number("Rows", "estimated_rows"),
  number("Size", "bytes", size),
], { whenEmpty: "There are no tables yet.", sortedBy: "Size" });

/** @param {Row} job @returns {HTMLElement} */
function progress(job) {
  const share = job.ended_at ? 1 : Math.min(job.rows_done / job.rows_total, 1);
  const left = !job.ended_at && job.seconds_left ? `about ${job.seconds_left} s left` : "";
  const colour = job.error ? "bad" : job.ended_at ? "good" : "c0";
  return element("div", "", bar([{ share, colour }]), element("small", "", left));
}

/** @param {Row} job @returns {number} */
const rowsOf = (job) => Number(job.rows_done ?? job.rows_copied);

export const jobs = new List("jobs", [
  { heading: "Job", cell: (j) => j.id, key: (j) => Number(j.id) },
  { ...statement, cell: (j) => element("div", "", statement.cell(j), element("div", "bad", j.error ?? "")) },
  { heading: "Phase", cell: (j) => element("span", j.error ? "bad" : "", j.phase), key: (j) => j.phase },
  { heading: "Progress", cell: progress },
  { heading: "Rows", cell: (j) => count(rowsOf(j)), key: rowsOf, kind: "number" },
], { whenEmpty: "No job has run yet." });

export const statements = new List("statements", [
  statement,
  { heading: "Database", cell: (s) => s.db ?? "–", key: (s) => s.db ?? "" },
  number("Total", "total_ms", duration),
  { heading: "Share", cell: (s) => bar([{ share: s.share }]) },
  number("Calls", "calls"),
  number("Errors", "errors"),
  number("Mean", "mean_ms", duration),
  number("Rows pulled", "rows_pulled"),
  number("Nodes", "nodes_per_call", (nodes) => nodes.toFixed(1)),
], { whenEmpty: "No statement has run yet.", sortedBy: "Total" });
