// @ts-check

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number | null | undefined} n @returns {string} */
export const count = (n) => (n == null ? "–" : compact.format(n));

/** @param {number} n @param {string} noun @returns {string} */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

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
