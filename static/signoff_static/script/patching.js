// Applies ReactPy's layout updates to the page

import { app } from "./page.js";

/** @type {any} ReactPy's model of the whole page. */
let model;
/** @type {WeakMap<Element, string | undefined>} */
const clickHandlers = new WeakMap();

/** The id of the element's click handler on the gateway, if it has one. @param {Element | null} element */
export const clickHandlerOf = (element) => element && clickHandlers.get(element);

/** @param {LayoutUpdate} update */
export function applyUpdate(update) {
  const steps = update.path.split("/").slice(1);
  const last = steps.pop();
  if (last === undefined) model = update.model;
  else steps.reduce((node, step) => node[step], model)[last] = update.model;
  patchChildren(app, [model]);
}

/** @param {ModelChildren} children @returns {ModelNode[]} */
function flatten(children = []) {
  return children.flatMap((child) => {
    if (!child) return [];
    if (typeof child === "string" || child.tagName) return [child];
    return flatten(child.attributes?.inert ?? child.children);
  });
}

/** @param {Node} node @param {ModelNode} child */
function matches(node, child) {
  if (typeof child === "string") return node instanceof Text;
  const element = /** @type {HTMLElement} */ (node);
  return element.localName === child.tagName && element.dataset.key === child.attributes?.key;
}

/** @param {Element} parent @param {ModelNode} child */
function create(parent, child) {
  if (typeof child === "string") return document.createTextNode(child);
  const namespace = child.tagName === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  return document.createElementNS(namespace, child.tagName);
}

/**
 * Reuses elements where it can, so that focus, scroll position and typed text survive.
 * @param {Element} parent @param {ModelChildren} [children]
 */
function patchChildren(parent, children) {
  const unused = [...parent.childNodes];
  const pairs = flatten(children).map((child) => {
    const index = unused.findIndex((node) => matches(node, child));
    return { node: index < 0 ? create(parent, child) : unused.splice(index, 1)[0], child };
  });
  // Something that the gateway sends only once, such as a new token, stays until the person dismisses it.
  const kept = unused.filter((node) => node instanceof Element && node.matches("[data-keep]"));
  for (const node of unused) if (!kept.includes(node)) node.remove();
  let next = parent.firstChild;
  for (const { node, child } of pairs) {
    if (typeof child !== "string") patchElement(/** @type {Element} */ (node), child);
    else if (node.nodeValue !== child) node.nodeValue = child;
    while (next && kept.includes(next)) next = next.nextSibling;
    if (next === node) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Element & { open?: boolean }} element @param {ModelElement} model */
function patchElement(element, { attributes = {}, eventHandlers, children }) {
  const wanted = new Map();
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null) continue;
    wanted.set(name === "key" ? "data-key" : name, value === true ? "" : String(value));
  }
  if (element.open) wanted.set("open", ""); // A patch never closes a <dialog> or <details>.
  for (const name of element.getAttributeNames()) if (!wanted.has(name)) element.removeAttribute(name);
  for (const [name, value] of wanted) if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  clickHandlers.set(element, eventHandlers?.onClick?.target);
  patchChildren(element, children);
}
