// @ts-check
// Polls the proxy for each part of the page, and sums up the cluster's state in the header.
import "./advice.js";
import { drawChart } from "./chart.js";
import { byId, element, request, update } from "./elements.js";
import * as lists from "./lists.js";
import "./plan.js";
import { count, duration } from "./units.js";

/** @typedef {import("./elements.js").Row} Row */
/** @typedef {(path: string) => Promise<any>} Get */

/** The latest rows that the header counts. @type {{nodes: Row[], proxies: Row[]}} */
const cluster = { nodes: [], proxies: [] };
/** What each part's latest refresh had to leave out, or why it failed. @type {Map<string, string[]>} */
const problems = new Map();
/** The parts whose latest refresh failed. @type {Set<string>} */
const failed = new Set();

function summarize() {
  const up = cluster.nodes.filter((node) => node.state === "up");
  const serving = cluster.proxies.filter((proxy) => proxy.state === "serving");
  const all = new Set([
    ...cluster.nodes.filter((node) => node.error).map((node) => `Node ${node.address} is unavailable: ${node.error}`),
    ...cluster.nodes.filter((node) => node.unsafe).map((node) =>
      `Node ${node.address} could lose commits in a failover: ${node.unsafe}`),
    ...cluster.proxies.filter((proxy) => proxy.died_at).map((proxy) =>
      `The proxy at ${proxy.address} stopped without draining, at ${proxy.died_at} UTC.`),
    ...[...problems.values()].flat(),
  ]);
  update(byId("problems"), ...[...all].map((problem) => element("li", "", problem)));
  const tone = all.size > 0 ? "bad" : serving.length < cluster.proxies.length ? "warn" : "good";
  const text = failed.has("nodes")
    ? "No answer from this proxy. The cluster's state is unknown."
    : `${up.length} of ${cluster.nodes.length} nodes up, ${serving.length} of ${cluster.proxies.length} proxies serving`;
  update(byId("summary"), element("span", `state ${tone}`, text));
}

/** Adds databases to each choice of one. @param {string[]} names */
function offerDatabases(names) {
  for (const choice of document.querySelectorAll("select")) {
    const offered = new Set([...choice.options].map((option) => option.value));
    for (const name of new Set(names)) if (!offered.has(name)) choice.add(new Option(name, name));
  }
}

/**
 * Refreshes one part again and again. Each part has its own loop, so that a slow one holds up no other.
 * @param {string[]} ids the elements that it fills
 * @param {{every: number, patience: number}} seconds the pause between two refreshes, and the longest that one may take
 * @param {(get: Get) => Promise<string[]>} load returns what was left out
 */
async function repeat(ids, seconds, load) {
  const [part] = ids;
  if (!document.hidden || !problems.has(part)) {
    const signal = AbortSignal.timeout(seconds.patience * 1000);
    try {
      problems.set(part, await load((path) => request(path, { signal })));
      failed.delete(part);
    } catch (error) {
      const cause = signal.aborted ? "a request timed out" : /** @type {Error} */ (error).message;
      problems.set(part, [`This proxy does not answer: ${cause}`]);
      failed.add(part);
    }
    for (const id of ids) byId(id).closest("section")?.classList.toggle("stale", failed.has(part));
    // If the quickest request fails, the others are out of date too, though they may still be waiting.
    document.body.classList.toggle("stale", failed.has("nodes"));
    summarize();
  }
  setTimeout(repeat, seconds.every * 1000, ids, seconds, load);
}

await repeat(["nodes"], { every: 1, patience: 4 }, async (get) => {
  /** @type {{rows: Row[], gaps: string[]}} */
  const { rows, gaps } = await get("api/views/nodes");
  cluster.nodes = rows.map((node, position) => ({ ...node, colour: lists.colourOf(position) }));
  lists.nodes.show(cluster.nodes);
  return gaps;
});

repeat(["servers", "failovers"], { every: 1, patience: 4 }, async (get) => {
  const hasSets = cluster.nodes.some((node) => node.address.includes(","));
  for (const id of ["servers", "failovers"]) byId(id).closest("section")?.toggleAttribute("hidden", !hasSets);
  if (!hasSets) return [];
  /** @param {Row} row @returns {Row} */
  const withColour = (row) => ({ ...row, colour: cluster.nodes.find((node) => node.address === row.node)?.colour });
  /** @type {{rows: Row[]}[]} */
  const [servers, failovers] = [await get("api/views/servers"), await get("api/views/failovers")];
  lists.servers.show(servers.rows.map(withColour));
  lists.failovers.show(failovers.rows.map(withColour).sort((a, b) => b.happened_at.localeCompare(a.happened_at)));
  return [];
});

repeat(["proxies"], { every: 2, patience: 15 }, async (get) => {
  const { rows, gaps } = await get("api/views/proxies");
  cluster.proxies = rows;
  lists.proxies.show(rows);
  return gaps;
});

repeat(["readers"], { every: 2, patience: 15 }, async (get) => {
  const { rows, gaps } = await get("api/views/log_readers");
  byId("readers").closest("section")?.toggleAttribute("hidden", rows.length === 0);
  lists.readers.show(rows);
  return gaps;
});

repeat(["statements"], { every: 4, patience: 15 }, async (get) => {
  /** @type {{rows: Row[], gaps: string[]}} */
  const { rows, gaps } = await get("api/views/statements");
  const total = rows.reduce((sum, row) => sum + row.total_ms, 0);
  lists.statements.show(rows.map((row) => ({ ...row, share: row.total_ms / total })));
  return gaps;
});

repeat(["jobs"], { every: 2, patience: 15 }, async (get) => {
  const { rows, gaps } = await get("api/views/jobs");
  lists.jobs.show(gaps.length > 0 ? null : rows);
  return gaps;
});

repeat(["tables"], { every: 10, patience: 60 }, async (get) => {
  /** @type {{rows: Row[], gaps: string[]}[]} */
  const [tables, shards] = [await get("api/views/tables"), await get("api/views/shards")];
  /** @param {Row} row */
  const key = (row) => JSON.stringify([row.table_schema, row.table_name]);
  const shardsOf = Map.groupBy(shards.rows.map((shard) => ({
    ...shard, colour: lists.colourOf(cluster.nodes.findIndex((node) => node.address === shard.node)),
  })), key);
  offerDatabases(tables.rows.map((table) => table.table_schema));
  lists.tables.show(tables.rows.map((table) => ({ ...table, shards: shardsOf.get(key(table)) ?? [] })));
  return [...tables.gaps, ...shards.gaps];
});

repeat(["throughput", "latency"], { every: 2, patience: 15 }, async (get) => {
  const points = await get("api/history");
  drawChart(byId("throughput"), points, [
    { field: "all", name: "all", colour: "c0" },
    { field: "several", name: "on several nodes", colour: "c1" },
    { field: "failed", name: "failed", colour: "bad" },
  ], count);
  drawChart(byId("latency"), points, [
    { field: "p50", name: "median", colour: "c0" },
    { field: "p99", name: "99th percentile", colour: "c1" },
  ], duration);
  return [];
});
