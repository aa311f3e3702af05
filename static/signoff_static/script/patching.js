// Patching

let model;
const targets = new WeakMap();

function applyUpdate(update) {
  const steps = update.path.split("/").slice(1);
  const last = steps.pop();
  if (last === undefined) model = update.model;
  else steps.reduce((node, step) => node[step], model)[last] = update.model;
  patchChildren(app, [model]);
  refresh();
}

function flatten(children = []) {
  return children.flatMap((child) => {
    if (child === null || child === "") return [];
    return child.tagName === "" ? flatten(child.attributes?.inert ?? child.children) : [child];
  });
}

function matches(node, child) {
  if (typeof child === "string") return node.nodeType === Node.TEXT_NODE;
  return node.localName === child.tagName && node.dataset.key === child.attributes?.key;
}

function create(parent, child) {
  if (typeof child === "string") return document.createTextNode(child);
  const namespace = child.tagName === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  return document.createElementNS(namespace, child.tagName);
}

// Elements are kept where they can be, and with them focus, scroll position and typed text.
function patchChildren(parent, children) {
  const spare = [...parent.childNodes];
  const pairs = flatten(children).map((child) => {
    const index = spare.findIndex((node) => matches(node, child));
    return [index < 0 ? create(parent, child) : spare.splice(index, 1)[0], child];
  });
  // What is shown only once, such as a new token, stays until it is dismissed.
  const kept = spare.filter((node) => node.matches?.("[data-keep]"));
  for (const node of spare) if (!kept.includes(node)) node.remove();
  let next = parent.firstChild;
  for (const [node, child] of pairs) {
    if (typeof child !== "string") patchElement(node, child);
    else if (node.data !== child) node.data = child;
    while (kept.includes(next)) next = next.nextSibling;
    if (next === node) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patchElement(element, { attributes = {}, eventHandlers, children }) {
  const wanted = new Map();
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null) continue;
    wanted.set(name === "key" ? "data-key" : name, value === true ? "" : String(value));
  }
  if (element.open) wanted.set("open", ""); // The browser's to change, for a dialog or a disclosure.
  for (const name of element.getAttributeNames()) if (!wanted.has(name)) element.removeAttribute(name);
  for (const [name, value] of wanted) if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  targets.set(element, eventHandlers?.onClick?.target);
  patchChildren(element, children);
}
