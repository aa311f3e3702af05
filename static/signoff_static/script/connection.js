// The socket to the gateway. While it is down, the page stays as it is, with its buttons disabled.

import { all, app, currentUrl, freeze, openModal, pageData, socketPath } from "./page.js";
import { applyUpdate } from "./patching.js";
import { browserKey } from "./storage.js";

const REPLY_MS = 3000;
const UNAUTHORIZED = 4401;

// Fires "change" after each update and when the connection is lost, and "online" after each socket's first update.
export const connectionEvents = new EventTarget();
// Whether the page was drawn by the socket that is open now.
export let isOnline = false;
/** @type {WebSocket | undefined} */
let socket;
let replyTimer = 0;
let retryTimer = 0;
let failures = 0;
let clockOffset = Date.now() - performance.now();

// The gateway's time, from its pongs. They take time to arrive, so this is never ahead of the gateway's clock.
export const gatewayNow = () => Math.floor(performance.now() + clockOffset);

/** A message sent while offline is dropped, never queued. @param {object} message */
export function send(message) {
  if (isOnline) socket?.send(JSON.stringify(message, wellFormed));
}

/**
 * Half of a surrogate pair, which a cut paste can leave, would make the gateway close the socket.
 * @param {string} _ @param {unknown} value
 */
const wellFormed = (_, value) => (typeof value === "string" ? value.replace(/\p{Cs}/gu, "\uFFFD") : value);

function expectReply(ms = REPLY_MS) {
  replyTimer ||= setTimeout(reconnectLater, ms);
}

function disconnect() {
  for (const timer of [replyTimer, retryTimer]) clearTimeout(timer);
  if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
  socket?.close();
  socket = undefined;
  replyTimer = 0;
  isOnline = false;
}

// Treats the connection as lost, and tries again after a delay that grows with each failure.
export function reconnectLater() {
  disconnect();
  if (app.querySelector("[data-offline]")) pageData().state = "connection-error";
  connectionEvents.dispatchEvent(new Event("change"));
  retryTimer = setTimeout(connect, Math.min(5000, 250 * 2 ** failures++) * (0.75 + Math.random() / 2));
}

/** @param {WebSocket} [opened] A socket that is already open or opening, and has sent nothing. */
export function connect(opened) {
  disconnect();
  socket = opened ?? new WebSocket(location.origin.replace(/^http/, "ws") + socketPath);
  expectReply(3 * REPLY_MS);
  socket.onopen = sendHello;
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = ({ code }) => {
    if (code === UNAUTHORIZED && pageData().state === "auth-required") disconnect();
    else reconnectLater();
  };
  if (socket.readyState === WebSocket.OPEN) sendHello();
}

// Tells the gateway what is on screen, so that it draws the same again after a reconnect.
function sendHello() {
  const modal = openModal()?.dataset;
  const hello = {
    type: "hello",
    key: browserKey(),
    url: currentUrl(),
    approval: app.dataset.approval,
    zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    open: modal && { id: modal.modal, closings: Number(modal.closings) },
  };
  socket?.send(JSON.stringify(hello));
}

/** @param {GatewayMessage} message */
function receive(message) {
  clearTimeout(replyTimer);
  replyTimer = 0;
  if (message.type === "pong") {
    // A delayed pong must not set the clock back.
    clockOffset = Math.max(message.now - performance.now(), isOnline ? clockOffset : -Infinity);
    if (!isOnline) expectReply(5 * REPLY_MS);
  } else if (message.type === "long") {
    expectReply(REPLY_MS + message.ms);
  } else {
    const isFirst = !isOnline;
    isOnline = true;
    failures = 0;
    applyUpdate(message);
    connectionEvents.dispatchEvent(new Event("change"));
    if (isFirst) connectionEvents.dispatchEvent(new Event("online"));
  }
}

// Shows the offline notice. An open modal covers the page's notice, so it has one of its own.
export function showConnection() {
  const isLost = pageData().state === "connection-error";
  const modal = openModal();
  for (const notice of all("[data-offline]")) notice.hidden = !isLost || notice.closest("dialog") !== modal;
  if (isLost) freeze("button:not([data-retry], [data-closes], [data-dismisses], [data-unpicks])");
}

export function ping() {
  if (!isOnline) return;
  send({ type: "ping" });
  expectReply();
}

// A phone that slept can hold a socket that is long dead.
export function checkConnection() {
  if (document.hidden) return;
  if (socket) ping();
  else connect();
}
