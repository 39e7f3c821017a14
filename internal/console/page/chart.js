// @ts-check
import { coloured, element, refresh } from "./elements.js";

/** @typedef {import("./elements.js").Row} Row */
/** @typedef {{field: string, name: string, colour: string}} Series */

const height = 130, left = 58, top = 8, bottom = height - 20;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...(Node | string)} children @returns {SVGElement} */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {number} value @returns {number} the next round number whose half is round too */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/** Draws lines over time. @param {HTMLElement} target @param {Row[]} points @param {Series[]} series @param {(value: number) => string} format */
export function drawChart(target, points, series, format) {
  const width = target.clientWidth, right = width - 2, last = points.at(-1);
  const end = last?.at ?? Date.now(), span = Math.max(end - (points[0]?.at ?? end), 20_000);
  const most = roundUp(Math.max(1, ...points.flatMap((point) => series.map(({ field }) => point[field]))));
  /** @param {number} at */
  const x = (at) => right - ((end - at) / span) * (right - left);
  /** @param {number} value */
  const y = (value) => bottom - (value / most) * (bottom - top);

  const grid = [0, most / 2, most].flatMap((value) => [
    shape("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
    shape("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const times = ["end", "middle", "start"].map((anchor, i) => {
    const at = end - (span * i) / 2;
    return shape("text", { x: x(at), y: height - 4, "text-anchor": anchor }, new Date(at).toLocaleTimeString("en-GB"));
  });
  const lines = series.map(({ field, colour }) =>
    coloured(shape("polyline", { points: points.map((point) => `${x(point.at)},${y(point[field])}`).join(" ") }), colour));
  const keys = series.map(({ field, name, colour }) => coloured(element("span", "key", `${name} `, element("b", "", format(last?.[field] ?? 0))), colour));
  refresh(target, element("div", "legend", ...keys), shape("svg", { viewBox: `0 0 ${width} ${height}`, height, role: "img" }, ...grid, ...times, ...lines));
}
