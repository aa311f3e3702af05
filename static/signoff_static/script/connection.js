// The connection

const HEARTBEAT_MS = 10000;
const REPLY_MS = 3000;
const UNAUTHORIZED = 4401;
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

// `opened` is a socket that is already open or opening, and has sent nothing.
function connect(opened) {
  hangUp();
  socket = opened ?? new WebSocket(location.origin.replace(/^http/, "ws") + app.dataset.live);
  expectReply(3 * REPLY_MS);
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  socket.onopen = () => send({ type: "hello", key: browserKey(), url: here(), approval: app.dataset.approval, zone });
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
  if (isOnline()) socket.onopen();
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
