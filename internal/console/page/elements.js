// @ts-check
// Everything on the page is built from these, so that no name or SQL is ever read as markup.

/** @typedef {Node | string} Child */
/** @typedef {Record<string, any>} Row */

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

/** @param {{share: number, colour?: string}[]} parts @returns {HTMLElement} */
export function bar(parts) {
  return element("div", "bar", ...parts.map(({ share, colour = "c0" }) => {
    const part = coloured(element("span", ""), colour);
    part.style.width = `${100 * (share || 0)}%`;
    return part;
  }));
}

/** Replaces an element's content unless it is the same. @param {HTMLElement} target @param {...Node} children */
export function update(target, ...children) {
  const old = target.childNodes;
  if (old.length !== children.length || children.some((child, i) => !child.isEqualNode(old[i]))) {
    target.replaceChildren(...children);
  }
}

/** The content that waits for a selection to end. @type {Map<HTMLElement, Node[]>} */
const postponed = new Map();

/**
 * Like update, but leaves selected text alone. The element's section then says that it is paused.
 * @param {HTMLElement} target @param {...Node} children
 */
export function refresh(target, ...children) {
  const selection = getSelection();
  const selected = Boolean(selection && !selection.isCollapsed && selection.containsNode(target, true));
  target.closest("section")?.classList.toggle("paused", selected);
  if (selected) {
    postponed.set(target, children);
  } else {
    postponed.delete(target);
    update(target, ...children);
  }
}

document.addEventListener("selectionchange", () => {
  for (const [target, children] of postponed) refresh(target, ...children);
});

/** @param {string} path @param {RequestInit} options @returns {Promise<any>} */
export async function request(path, options) {
  // A base with a login in it would be refused.
  const response = await fetch(new URL(path, location.origin + location.pathname), options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
