// Keeps a server-rendered page live: it patches the page from ReactPy's layout updates, sends clicks
// back, and notices a dead connection. It holds no approval logic, and never queues a click.
"use strict";

const app = document.getElementById("app");
const all = (selector) => app.querySelectorAll(selector);
const HEARTBEAT_MS = 10000;
const REPLY_MS = 3000;
const UNAUTHORIZED = 4401;

// The cookie lets this browser read. Acting also takes this key, which no other origin can see.
function browserKey() {
  const name = `signoff-key:${app.dataset.live}`;
  if (!localStorage[name]) {
    const bytes = crypto.getRandomValues(new Uint8Array(32));
    localStorage[name] = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  }
  return localStorage[name];
}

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
  return children.flatMap((child) => (child.tagName === "" ? flatten(child.children) : [child]));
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
  for (const node of spare) node.remove();
  pairs.forEach(([node, child], index) => {
    if (typeof child !== "string") patchElement(node, child);
    else if (node.data !== child) node.data = child;
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

function patchElement(element, { attributes = {}, eventHandlers, children }) {
  const wanted = new Map();
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null) continue;
    wanted.set(name === "key" ? "data-key" : name, value === true ? "" : String(value));
  }
  for (const name of element.getAttributeNames()) if (!wanted.has(name)) element.removeAttribute(name);
  for (const [name, value] of wanted) if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  targets.set(element, eventHandlers?.onClick?.target);
  patchChildren(element, children);
}

// What only the browser knows: the time, the locale and the size of the screen

let clockOffset = app.dataset.now - Date.now();
const announced = new WeakSet();

function countdown(ms) {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  return hours ? `${hours}h ${minutes % 60}m` : `${minutes}:${String(seconds % 60).padStart(2, "0")}`;
}

function tick() {
  for (const element of all("[data-until]")) {
    const left = element.dataset.until - Date.now() - clockOffset;
    element.textContent = countdown(left);
    element.parentElement.classList.toggle("soon", left < 60000);
  }
}

function markOverflow() {
  for (const box of all("[data-scrolls]")) {
    box.parentElement.classList.toggle("has-more", box.scrollHeight - box.scrollTop > box.clientHeight + 4);
  }
}

function refresh() {
  tick();
  markOverflow();
  for (const element of all("[data-at]")) {
    const at = new Date(Number(element.dataset.at));
    const today = at.toDateString() === new Date().toDateString();
    element.textContent = at.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "short" });
  }
  for (const element of all("[data-focus]")) {
    if (!announced.has(element)) element.focus();
    announced.add(element);
  }
}

// The connection

let socket, deadline, retry, unanswered;
let failures = 0;

const state = () => app.querySelector("[data-state]").dataset;

function freeze(name) {
  state().state = name;
  for (const button of all("button:not([data-retry])")) button.disabled = true;
}

function send(message) {
  socket.send(JSON.stringify(message));
}

function expectReply(ms = REPLY_MS) {
  deadline ??= setTimeout(lost, ms);
}

function hangUp() {
  for (const timer of [deadline, retry, unanswered]) clearTimeout(timer);
  if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
  socket?.close();
  socket = deadline = undefined;
}

function lost() {
  hangUp();
  for (const notice of all("[data-offline]")) {
    freeze("connection-error");
    notice.hidden = false;
  }
  retry = setTimeout(connect, Math.min(5000, 250 * 2 ** failures++) * (0.75 + Math.random() / 2));
}

function connect() {
  hangUp();
  socket = new WebSocket(location.origin.replace(/^http/, "ws") + app.dataset.live);
  expectReply(3 * REPLY_MS);
  socket.onopen = () => send({ type: "hello", key: browserKey(), approval: app.dataset.approval });
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    deadline = void clearTimeout(deadline);
    if (message.type === "pong") return void (clockOffset = message.now - Date.now());
    failures = 0;
    applyUpdate(message);
  };
  socket.onclose = ({ code }) => (code === UNAUTHORIZED && state().state === "auth-required" ? hangUp() : lost());
}

function ping() {
  if (socket?.readyState !== WebSocket.OPEN) return;
  send({ type: "ping" });
  expectReply();
}

// A phone that slept can hold a socket that is long dead.
function wake() {
  if (document.hidden) return;
  if (socket) ping();
  else connect();
}

// What the person does

app.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.hasAttribute("data-retry")) return connect();
  const target = targets.get(button);
  if (!target) return;
  if (socket?.readyState !== WebSocket.OPEN) return lost();
  send({ type: "layout-event", target, data: [Object.fromEntries(new FormData(button.form ?? undefined))] });
  expectReply();
  if (button.hasAttribute("data-answers")) {
    // Only the gateway can say what became of an answer. If it does not, connect again and read the record.
    freeze("resolving");
    clearTimeout(unanswered);
    unanswered = setTimeout(() => state().state === "resolving" && lost(), 2 * REPLY_MS);
  }
});

app.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (!form.hasAttribute("data-pairs")) return document.activeElement.blur();
  const [button, problem] = [form.querySelector("button"), form.querySelector("[role=alert]")];
  const body = new URLSearchParams({ code: form.elements.code.value, key: browserKey() });
  button.disabled = true;
  problem.textContent = "";
  const response = await fetch(form.action, { method: "POST", body }).catch(() => null);
  if (response?.ok) return connect();
  problem.textContent = (await response?.text()) || "The gateway cannot be reached. Try again.";
  button.disabled = false;
});

app.addEventListener("scroll", markOverflow, true);
addEventListener("resize", markOverflow);
for (const name of ["online", "pageshow", "visibilitychange"]) addEventListener(name, wake, true);
addEventListener("offline", ping);
setInterval(ping, HEARTBEAT_MS);
setInterval(tick, 500);
refresh();
connect();
