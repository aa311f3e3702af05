// The connection. Losing it changes nothing on the page, except that its buttons are frozen.

const HEARTBEAT_MS = 10000;
const REPLY_MS = 3000;
const UNAUTHORIZED = 4401;
let socket, deadline, retry;
let failures = 0;
// Whether the page was drawn by the socket that is open now.
let isOnline = false;
let clockOffset = Date.now() - performance.now();

// Never later than the gateway's real time, since the news of that takes time to come.
const gatewayNow = () => Math.floor(performance.now() + clockOffset);

function send(message) {
  socket.send(JSON.stringify(message));
}

function expectReply(ms = REPLY_MS) {
  deadline ??= setTimeout(lost, ms);
}

function hangUp() {
  for (const timer of [deadline, retry]) clearTimeout(timer);
  if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
  socket?.close();
  socket = deadline = undefined;
  isOnline = false;
}

function lost() {
  hangUp();
  if (app.querySelector("[data-offline]")) state().state = "connection-error";
  refresh();
  retry = setTimeout(connect, Math.min(5000, 250 * 2 ** failures++) * (0.75 + Math.random() / 2));
}

// `opened` is a socket that is already open or opening, and has sent nothing.
function connect(opened) {
  hangUp();
  socket = opened ?? new WebSocket(location.origin.replace(/^http/, "ws") + app.dataset.live);
  expectReply(3 * REPLY_MS);
  socket.onopen = greet;
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = ({ code }) => (code === UNAUTHORIZED && state().state === "auth-required" ? hangUp() : lost());
  if (socket.readyState === WebSocket.OPEN) greet();
}

// It says what is on screen, so that the gateway draws the same again.
function greet() {
  const shown = app.querySelector("[data-modal][open]")?.dataset;
  send({
    type: "hello",
    key: browserKey(),
    url: here(),
    approval: app.dataset.approval,
    zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    open: shown && { id: shown.modal, closings: Number(shown.closings) },
  });
}

function receive(message) {
  deadline = void clearTimeout(deadline);
  if (message.type === "pong") {
    // A pong that was held up on its way must not set the clock back.
    clockOffset = Math.max(message.now - performance.now(), isOnline ? clockOffset : -Infinity);
    if (!isOnline) expectReply(5 * REPLY_MS);
  } else if (message.type === "long") {
    expectReply(REPLY_MS + message.ms);
  } else {
    const isFirst = !isOnline;
    [isOnline, failures] = [true, 0];
    applyUpdate(message);
    if (isFirst) resume();
  }
}

function resume() {
  if (state().state === "auth-required") return forgetAnswers();
  if (state().url !== undefined && state().url !== here()) navigate();
  reportLostAnswer();
  if (picked.size) sendPicks();
}

// An open modal covers the page's notice, and so has its own.
function showConnection() {
  const isLost = state().state === "connection-error";
  const front = app.querySelector("[data-modal][open]");
  for (const notice of all("[data-offline]")) notice.hidden = !isLost || notice.closest("dialog") !== front;
  if (isLost) freeze("button:not([data-retry], [data-closes], [data-dismisses], [data-unpicks])");
}

function freeze(selector) {
  for (const button of all(selector)) button.disabled = true;
}

function ping() {
  if (!isOnline) return;
  send({ type: "ping" });
  expectReply();
}

// A phone that slept can hold a socket that is long dead.
function wake() {
  if (document.hidden) return;
  if (socket) ping();
  else connect();
}
