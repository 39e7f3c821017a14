// @ts-check
import { drawChart } from "./chart.js";
import { bar, byId, coloured, count, duration, element, request, size, table, titled } from "./elements.js";
import { offerDatabases } from "./plan.js";

/** @typedef {import("./elements.js").Row} Row */

/** The latest rows of each view, and what was wrong with getting them. @type {Record<string, Row[]>} */
const views = { nodes: [], proxies: [], shards: [] };
/** @type {Record<string, string[]>} */
const problems = {};

const tones = new Map([["up", "good"], ["serving", "good"], ["draining", "warn"], ["unreachable", "warn"]]);

/** @param {Row} row */
const state = (row) => element("span", `state ${tones.get(row.state) ?? "bad"}`, row.state);
/** @param {string} address */
const colourOf = (address) => `c${Math.max(views.nodes.findIndex((node) => node.address === address), 0) % 6}`;
/** @param {string} text */
const code = (text) => titled(element("code", "", text), text);
/** @param {string} name @param {...(string | false)} notes */
const noted = (name, ...notes) => element("span", "", name, " ", element("small", "", notes.filter(Boolean).join(", ")));

/** @param {Row[]} rows */
const nodes = (rows) => table([
  ["Address", (n) => coloured(element("span", "key", noted(n.address, n.is_home && "home")), colourOf(n.address))],
  ["State", state],
  ["Version", (n) => n.version ?? "–"],
  ["Buckets", (n) => String(n.buckets), "number"],
  ["Ping", (n) => duration(n.ping_ms), "number"],
  ["In use", (n) => `${n.in_use} of ${n.connections}`, "number"],
], rows, "");

/** @param {Row[]} rows */
const proxies = (rows) => table([
  ["Address", (p) => noted(p.address, p.is_this && "this one", p.is_leader && "leads")],
  ["State", state],
  ["Version", (p) => titled(element("span", "", p.version), p.version), "fill"],
  ["Clients", (p) => count(p.clients), "number"],
  ["Statements", (p) => count(p.calls), "number"],
], rows, "");

/** @param {Row[]} rows */
function tables(rows) {
  offerDatabases(rows.map((t) => t.table_schema));
  /** @param {Row} row */
  const key = (row) => JSON.stringify([row.table_schema, row.table_name]);
  /** @type {Map<string, Row[]>} */
  const shardsOf = new Map(rows.map((t) => [key(t), []]));
  for (const shard of views.shards) shardsOf.get(key(shard))?.push(shard);
  /** @param {Row} t */
  const spread = (t) => {
    const shards = shardsOf.get(key(t)) ?? [], all = shards.reduce((sum, shard) => sum + shard.estimated_rows, 0);
    return bar(shards.map((shard) => ({
      share: shard.estimated_rows / all, colour: colourOf(shard.node), title: `${shard.node}: ${count(shard.estimated_rows)} rows, ${size(shard.bytes)}`,
    })));
  };
  return table([
    ["Table", (t) => titled(element("div", "name", `${t.table_schema}.${t.table_name}`), t.table_name)],
    ["Placement", (t) => noted(t.placement, t.shard_key && `by ${t.shard_key}`)],
    ["Spread over the nodes", spread, "fill"],
    ["Rows", (t) => count(t.estimated_rows), "number"],
    ["Size", (t) => size(t.bytes), "number"],
  ], rows.toSorted((a, b) => b.bytes - a.bytes).slice(0, 200), "There are no tables yet.");
}

/** @param {Row} job */
function progress(job) {
  const share = job.ended_at ? 1 : Math.min(job.rows_done / job.rows_total, 1);
  return titled(bar([{ share, colour: job.error ? "bad" : job.ended_at ? "good" : "c0" }]), job.seconds_left ? `about ${job.seconds_left} s left` : "");
}

/** @param {Row[]} rows */
const jobs = (rows) => table([
  ["Job", (j) => j.id],
  ["Statement", (j) => code(j.statement), "fill"],
  ["Phase", (j) => titled(element("span", j.error ? "bad" : "", j.phase), j.error ?? "")],
  ["Progress", progress],
  ["Rows", (j) => count(Number(j.rows_done ?? j.rows_copied)), "number"],
], rows, "No job has run yet.");

/** @param {Row[]} rows */
const statements = (rows) => table([
  ["Statement", (s) => code(s.statement), "fill"],
  ["Database", (s) => s.db ?? "–"],
  ["Total", (s) => duration(s.total_ms), "number"],
  ["", (s) => bar([{ share: s.total_ms / rows[0].total_ms }])],
  ["Calls", (s) => count(s.calls), "number"],
  ["Errors", (s) => count(s.errors), "number"],
  ["Mean", (s) => duration(s.mean_ms), "number"],
  ["Rows pulled", (s) => count(s.rows_pulled), "number"],
  ["Nodes", (s) => s.nodes_per_call.toFixed(1), "number"],
], rows, "No statement has run yet.");

function summarize() {
  const up = views.nodes.filter((n) => n.state === "up"), serving = views.proxies.filter((p) => p.state === "serving");
  const down = views.nodes.filter((n) => n.error).map((n) => `Node ${n.address} is unavailable: ${n.error}`);
  const all = new Set([...down, ...Object.values(problems).flat()]);
  byId("problems").replaceChildren(...[...all].map((problem) => element("li", "", problem)));
  const text = `${up.length} of ${views.nodes.length} nodes up, ${serving.length} of ${views.proxies.length} proxies serving`;
  byId("summary").replaceChildren(element("span", `state ${all.size ? "bad" : serving.length < views.proxies.length ? "warn" : "good"}`, text));
}

/** @param {string} name @param {(rows: Row[]) => HTMLElement} [draw] @returns {Promise<string[]>} what was left out */
async function show(name, draw) {
  const { rows, gaps } = await request(`api/views/${name}`);
  views[name] = rows;
  if (draw) byId(name).replaceChildren(draw(rows));
  return gaps;
}

/** Each part is refreshed by itself, so that a slow one holds up no other. @param {string} part @param {number} seconds @param {() => Promise<string[]>} refresh */
async function repeat(part, seconds, refresh) {
  if (!document.hidden || !problems[part]) {
    problems[part] = await refresh().catch((/** @type {Error} */ error) => [`This proxy does not answer: ${error.message}`]);
    summarize();
  }
  setTimeout(repeat, seconds * 1000, part, seconds, refresh);
}

await repeat("nodes", 2, () => show("nodes", nodes));
repeat("proxies", 2, () => show("proxies", proxies));
repeat("statements", 4, () => show("statements", statements));
repeat("jobs", 2, () => show("jobs", jobs));
repeat("tables", 15, () => show("shards").then(() => show("tables", tables)));
repeat("charts", 2, async () => {
  const points = await request("api/history");
  drawChart(byId("throughput"), points, [
    { field: "all", name: "all", colour: "c0" }, { field: "several", name: "on several nodes", colour: "c1" }, { field: "failed", name: "failed", colour: "bad" },
  ], count);
  drawChart(byId("latency"), points, [{ field: "p50", name: "median", colour: "c0" }, { field: "p99", name: "99th percentile", colour: "c1" }], duration);
  return [];
});
