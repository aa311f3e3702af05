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
  redraw();
}

function redraw() {
  const field = isTyping() && document.activeElement;
  patchChildren(app, [model]);
  stranded ||= field && !field.isConnected;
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
  // A ticked row stays, at the end, even if it has moved to another page.
  for (const node of spare) if (!node.matches?.("li:has(input:checked)")) node.remove();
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
  if (element.open) wanted.set("open", ""); // The browser's to change, for a dialog or a disclosure.
  for (const name of element.getAttributeNames()) if (!wanted.has(name)) element.removeAttribute(name);
  for (const [name, value] of wanted) if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  targets.set(element, eventHandlers?.onClick?.target);
  patchChildren(element, children);
}

// What only the browser knows: the time, the locale and the size of the screen

let clockOffset = app.dataset.now - Date.now();
const announced = new WeakSet();
const dismissed = new WeakSet();
const notes = new Map(); // Unsent, by request.
const state = () => app.querySelector("[data-state]").dataset;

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
  if (isIdle()) for (const element of all("[data-when-idle]")) element.click();
}

function markOverflow() {
  for (const box of all("[data-scrolls]")) {
    box.parentElement.classList.toggle("has-more", box.scrollHeight - box.scrollTop > box.clientHeight + 4);
  }
}

function refresh() {
  document.title = state().title ?? "Signoff";
  for (const dialog of all("[data-modal]")) {
    if (!dialog.open && !dismissed.has(dialog)) dialog.showModal();
  }
  followModal();
  for (const field of all(".answer input")) field.value ||= notes.get(field.form.dataset.key) ?? "";
  for (const form of all("[data-filters]")) {
    if (state().url === here() && !form.contains(document.activeElement)) form.reset();
  }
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
  guard();
}

// The connection

let socket, deadline, retry, unanswered;
let failures = 0;
let interrupted;

function freeze(selector) {
  for (const button of all(selector)) button.disabled = true;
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
    state().state = "connection-error";
    freeze("button:not([data-retry])");
    notice.hidden = false;
  }
  // An open dialog would put Retry out of reach.
  for (const dialog of all("dialog")) dialog.close();
  for (const dialog of all("[data-modal]")) {
    if (!dismissed.has(dialog)) interrupted = dialog.dataset.modal;
    dialog.remove();
  }
  retry = setTimeout(connect, Math.min(5000, 250 * 2 ** failures++) * (0.75 + Math.random() / 2));
}

function connect() {
  hangUp();
  socket = new WebSocket(location.origin.replace(/^http/, "ws") + app.dataset.live);
  expectReply(3 * REPLY_MS);
  socket.onopen = () => send({ type: "hello", key: browserKey(), url: here(), approval: app.dataset.approval });
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    deadline = void clearTimeout(deadline);
    if (message.type === "pong") return void (clockOffset = message.now - Date.now());
    failures = 0;
    applyUpdate(message);
    for (const opener of interrupted ? all("[data-opens]") : []) press(opener, targets.get(opener), { value: interrupted });
    interrupted = undefined;
  };
  socket.onclose = ({ code }) => (code === UNAUTHORIZED && state().state === "auth-required" ? hangUp() : lost());
}

function ping() {
  if (!isOnline()) return;
  send({ type: "ping" });
  expectReply();
}

// A phone that slept can hold a socket that is long dead.
function wake() {
  if (document.hidden) return;
  if (socket) ping();
  else connect();
}

// The address

const base = app.dataset.live.replace(/\/live$/, "");
const here = () => location.pathname.slice(base.length) + location.search;
const isOnline = () => socket?.readyState === WebSocket.OPEN;
let typing, leavingModal;

function navigate() {
  clearTimeout(typing);
  unpick();
  if (isOnline()) send({ type: "navigate", url: here() });
}

function unpick() {
  for (const box of all("input:checked")) box.checked = false;
}

// The modal has an entry of its own in the history, so that Back closes it and stays in the view.
function followModal() {
  const open = app.querySelector("[data-modal][open]") !== null;
  if (leavingModal || open === (history.state === "modal")) return;
  if (open) return history.pushState("modal", "");
  history.replaceState(null, "");
  leavingModal = true;
  history.back();
}

function filter(form, pauseMs) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  // One entry in the history for a search, however many letters it has.
  const method = pauseMs && history.state === "typed" ? "replaceState" : "pushState";
  history[method](pauseMs ? "typed" : null, "", form.getAttribute("action") + (query.size ? `?${query}` : ""));
  clearTimeout(typing);
  typing = setTimeout(navigate, pauseMs);
}

app.addEventListener("input", ({ target }) => {
  if (target.form?.hasAttribute("data-filters")) filter(target.form, target.type === "search" ? 120 : 0);
  if (target.closest(".answer")) notes.set(target.form.dataset.key, target.value);
});

addEventListener("popstate", () => {
  if (leavingModal) {
    leavingModal = false;
    return followModal();
  }
  for (const dialog of all("dialog[open]")) dialog.querySelector("[data-closes]").click();
  if (here() === state().url) return;
  document.activeElement.blur();
  navigate();
});

// A tap or key meant for one request must never land on another

const GUARD_MS = 500;
const IDLE_MS = 1200;
const guards = new WeakMap();
let lastInput = -Infinity;
// Set when a field vanishes under someone's fingers. What they go on typing is text, and must not become keys.
let stranded = false;

const isGuarded = (element) => performance.now() < guards.get(element)?.until;
const isTyping = () => document.activeElement?.matches("input:not([type=checkbox])");

function isIdle() {
  const busy = app.querySelector("dialog[open], input:checked, [data-busy]") || !getSelection().isCollapsed;
  const quietMs = document.activeElement?.matches("select") ? 3 * IDLE_MS : IDLE_MS; // Its list may be open.
  return isOnline() && !busy && !isTyping() && performance.now() - lastInput > quietMs;
}

// Controls that have just appeared or moved take no input for a moment.
function guard() {
  for (const element of all("[data-guard]")) {
    const top = element.getBoundingClientRect().top + (element.closest("dialog") ? 0 : scrollY);
    const known = guards.get(element);
    const startled = known ? Math.abs(known.top - top) > 4 : element.dataset.guard === "new";
    guards.set(element, { top, until: known?.until });
    if (startled) hold(element);
    else if (isGuarded(element)) element.ariaDisabled = "true";
  }
}

function hold(element) {
  guards.get(element).until = performance.now() + GUARD_MS;
  element.ariaDisabled = "true";
  setTimeout(() => isGuarded(element) || (element.ariaDisabled = null), GUARD_MS + 10);
}

// What the person does

app.addEventListener("click", (event) => {
  const control = event.target.closest("a, button, input");
  if (!control || (control.href && (event.metaKey || event.ctrlKey || event.shiftKey))) return;
  if (isGuarded(control)) {
    // Someone who keeps tapping has not yet looked.
    hold(control);
    return event.preventDefault();
  }
  const { dataset } = control;
  if ("retry" in dataset) return connect();
  if ("help" in dataset) return document.getElementById("help").showModal();
  if ("closes" in dataset) {
    dismissed.add(control.closest("dialog"));
    control.closest("dialog").close();
  }
  if ("nav" in dataset && isOnline()) {
    event.preventDefault();
    history.pushState(null, "", control.href);
    scrollTo(0, 0);
    return navigate();
  }
  // A row's own handler is its list's.
  const target = targets.get("row" in dataset ? control.closest("ul") : control);
  if (!target || (control.href && !isOnline())) return;
  event.preventDefault();
  if ("default" in dataset && !control.form.reportValidity()) return;
  if (dataset.confirm && !confirm(dataset.confirm)) return;
  if ("push" in dataset) return subscribe(dataset.push).then((subscription) => press(control, target, subscription));
  press(control, target);
  if ("unpicks" in dataset) unpick();
});

// Gives the fields of a new push subscription, or the name of what stood in its way.
async function subscribe(applicationServerKey) {
  if (!isSecureContext) return { obstacle: "insecure" };
  if (!window.PushManager) return { obstacle: "unsupported" };
  try {
    if ((await Notification.requestPermission()) !== "granted") return { obstacle: "blocked" };
    const script = `${base}/assets/worker.js`;
    const trusted = window.trustedTypes?.createPolicy("worker", { createScriptURL: () => script }).createScriptURL("");
    const { pushManager } = await navigator.serviceWorker.register(trusted ?? script, { scope: `${base}/` }).then(activated);
    await (await pushManager.getSubscription())?.unsubscribe(); // It may be for another key.
    const { endpoint, keys } = (await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey })).toJSON();
    return { endpoint, ...keys };
  } catch {
    return { obstacle: "failed" };
  }
}

async function activated(registration) {
  while (!registration.active) await new Promise((resolve) => setTimeout(resolve, 50));
  return registration;
}

function press(control, target, more) {
  if (!isOnline()) return lost();
  const fields = { ...Object.fromEntries(new FormData(control.form ?? undefined)), value: control.dataset.value, ...more };
  send({ type: "layout-event", target, data: [fields] });
  ping();
  if (!control.hasAttribute("data-answers")) return;
  // Only the gateway can say what became of an answer. If it does not, connect again and read the record.
  if (state().state === "pending") state().state = "resolving";
  freeze("[data-answers]");
  clearTimeout(unanswered);
  unanswered = setTimeout(() => control.isConnected && control.disabled && lost(), 2 * REPLY_MS);
}

addEventListener("keydown", (event) => {
  if (["Escape", "Tab", "Enter"].includes(event.key)) stranded = false;
  if (isTyping() || event.target.matches("select") || event.metaKey || event.ctrlKey || event.altKey) return;
  if (stranded) return event.preventDefault();
  const dialog = [...all("dialog[open]")].pop();
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const control = (dialog ?? app).querySelector(`[data-keys~="${CSS.escape(key)}"]`);
  const rows = dialog ? [] : [...all("[data-row]")];
  if (key === "?") document.getElementById("help")?.showModal();
  else if (control?.matches("input")) control.focus();
  else if (control && event.repeat && guards.has(control)) hold(control);
  else if (control) control.click();
  else if (key === "j" || key === "k") rows[Math.max(0, rows.indexOf(document.activeElement) + (key === "j" ? 1 : -1))]?.focus();
  else return key.length === 1 && all("[data-guard=new]").forEach(hold); // Other letters mean that someone is typing.
  event.preventDefault();
});

// Escape, and Back on Android. The gateway must hear of it too.
app.addEventListener("close", ({ target }) => dismissed.has(target) || target.querySelector("[data-closes]").click(), true);

addEventListener("pointerdown", () => (stranded = false), true);
for (const name of ["pointerdown", "keydown", "wheel", "touchmove"]) {
  addEventListener(name, () => (lastInput = performance.now()), { capture: true, passive: true });
}

app.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (!form.hasAttribute("data-pairs")) {
    form.querySelector("[data-default]")?.click();
    return form.closest("dialog") ? form.closest("dialog").querySelector("[data-focus]").focus() : document.activeElement.blur();
  }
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
app.addEventListener("toggle", markOverflow, true);
addEventListener("resize", refresh);
for (const name of ["online", "pageshow", "visibilitychange"]) addEventListener(name, wake, true);
addEventListener("offline", ping);
setInterval(ping, HEARTBEAT_MS);
setInterval(tick, 500);
connect(); // First, so that the handshake runs while the page is laid out.
refresh();
