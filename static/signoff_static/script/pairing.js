// Who this browser is: pairing, signing out, and the other requests that carry its key

const KEY_NAME = `signoff-key:${app.dataset.live}`;
const SILENCE_MS = 10000;
const EXPORT_SILENCE_MS = 60000;
const otherTabs = new BroadcastChannel(`signoff-device:${app.dataset.live}`);
const posting = new WeakSet(); // Forms and buttons whose request is under way.
let drawnFor, keyWhenLeft;
let changingDevice = false;

// Every read and answer takes the cookie and this key. Other ports of this host get the cookie, and never the key.
function browserKey() {
  if (!localStorage[KEY_NAME]) {
    const bytes = crypto.getRandomValues(new Uint8Array(32));
    localStorage[KEY_NAME] = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  }
  return localStorage[KEY_NAME];
}

// Sends the fields with the key. Gives the reply's `body`, or a `problem` that is fit to show to a person.
async function postWithKey(url, fields, silenceMs = SILENCE_MS) {
  const abort = new AbortController();
  let timer;
  const allowSilence = () => {
    clearTimeout(timer);
    timer = setTimeout(() => abort.abort(), silenceMs);
  };
  try {
    allowSilence();
    const request = { method: "POST", body: new URLSearchParams({ ...fields, key: browserKey() }), signal: abort.signal };
    const response = await fetch(url, request);
    const [reader, pieces] = [response.body.getReader(), []];
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      pieces.push(piece.value);
      allowSilence();
    }
    const body = new Blob(pieces);
    // A proxy's sign-in page can come with any status.
    if (response.ok && !response.headers.get("Content-Type")?.includes("html")) return { body };
    if (!response.headers.has("Signoff-Message")) return { problem: "The gateway is not answering. Try again in a moment." };
    if (response.status === 401) return { problem: "This browser was signed out.", signedOut: true };
    const text = await body.text();
    return { problem: text.charAt(0).toUpperCase() + text.slice(1) };
  } catch {
    return { problem: "The gateway cannot be reached. Try again." };
  } finally {
    clearTimeout(timer);
  }
}

// Runs the job unless this control's last one is still under way.
async function oneAtATime(control, job) {
  if (posting.has(control)) return;
  posting.add(control);
  await job().finally(() => posting.delete(control));
}

// It is outside the app, where a patch would remove it.
function showProblem(text) {
  const [holder, toast] = [document.createElement("div"), document.createElement("p")];
  holder.className = "toasts";
  holder.setAttribute("role", "alert");
  Object.assign(toast, { className: "toast", textContent: text });
  holder.append(toast);
  document.querySelector("body > .toasts")?.remove();
  document.body.append(holder);
}

// Leaves nothing of the last user in this tab: no content, no typed note, and no search in the address.
function startAfresh() {
  app.hidden = true;
  markLoading();
  for (const name of Object.keys(sessionStorage)) if (name.startsWith("signoff")) sessionStorage.removeItem(name);
  const reload = () => {
    history.replaceState(null, "", location.pathname);
    location.reload();
  };
  addEventListener("popstate", reload); // A dialog that has just closed goes back in the history, which stops a reload.
  reload();
}

// Until the reload is done, whatever the old page's socket still draws.
function markLoading() {
  app.querySelector("[data-state]:not([data-state=loading])")?.setAttribute("data-state", "loading");
}

function followDevice() {
  if (app.hidden) return markLoading();
  const device = app.querySelector("[data-device]")?.dataset.device;
  if (!device || device === drawnFor || changingDevice) return;
  if (drawnFor && drawnFor !== "none") return startAfresh();
  drawnFor = device;
  if (device === "none") forgetPush();
}

// The old device's socket closes before the reply comes, and a reload at that moment would lose the reply's cookie.
async function changeDevice(url, fields) {
  changingDevice = true;
  const reply = await postWithKey(url, fields);
  changingDevice = false;
  if (reply.problem) followDevice();
  return reply;
}

function pair(form) {
  return oneAtATime(form, async () => {
    const [button, alert] = [form.querySelector("button"), form.querySelector("[role=alert]")];
    button.disabled = true;
    alert.textContent = "";
    const { problem } = await changeDevice(form.action, Object.fromEntries(new FormData(form)));
    if (problem) {
      button.disabled = false;
      if (drawnFor === "none") alert.textContent = problem;
      else showProblem(problem); // A live page's next patch would empty the form's own line.
      return;
    }
    otherTabs.postMessage("paired");
    if (drawnFor === "none") connect();
    else startAfresh();
  });
}

async function signOut() {
  let reply = await postWithKey(`${base}/sign-out`, {});
  if (reply.body) {
    if (!confirm(await reply.body.text())) return;
    reply = await changeDevice(`${base}/sign-out`, { confirmed: true });
  }
  if (reply.problem && !reply.signedOut) return showProblem(`You are still signed in. ${reply.problem}`);
  localStorage.removeItem(KEY_NAME);
  otherTabs.postMessage("signed out");
  startAfresh();
}

// The file is saved only once it is whole, so a failure leaves the page in place and no half file.
async function download(form) {
  const { body, problem } = await postWithKey(form.action, {}, EXPORT_SILENCE_MS);
  if (problem) return showProblem(`The export failed. ${problem}`);
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(body), download: new URL(form.action).pathname.split("/").pop() });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), EXPORT_SILENCE_MS);
}

app.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-signs-out]");
  if (button) oneAtATime(button, signOut);
});

new MutationObserver(followDevice).observe(app, { subtree: true, childList: true, attributeFilter: ["data-device", "data-state"] });
otherTabs.onmessage = () => (drawnFor === "none" ? connect() : startAfresh());

// Back can restore a page that was left before someone signed out.
addEventListener("pagehide", () => (keyWhenLeft = localStorage[KEY_NAME]));
addEventListener("pageshow", ({ persisted }) => persisted && keyWhenLeft !== localStorage[KEY_NAME] && startAfresh());
