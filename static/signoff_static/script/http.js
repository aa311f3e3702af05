// The requests that use HTTP and not the socket: pairing, signing out and exports

import { required } from "./page.js";
import { browserKey } from "./storage.js";

const SILENCE_MS = 10000;
const EXPORT_SILENCE_MS = 60000;
const busyControls = new WeakSet();

/**
 * Posts the fields with this browser's key. Gives up when nothing arrives for `silenceMs`.
 * @param {string} url @param {object} fields @returns {Promise<Reply>}
 */
export async function postWithKey(url, fields, silenceMs = SILENCE_MS) {
  const abort = new AbortController();
  let timer = 0;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => abort.abort(), silenceMs);
  };
  try {
    restartTimer();
    const request = { method: "POST", body: new URLSearchParams({ ...fields, key: browserKey() }), signal: abort.signal };
    const response = await fetch(url, request);
    const reader = required(response.body).getReader();
    const pieces = [];
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      pieces.push(piece.value);
      restartTimer();
    }
    const body = new Blob(pieces);
    // HTML is never the gateway's reply. It may be a proxy's sign-in page, which can come with any status.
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

/**
 * Runs the job, unless this control's last job is still running.
 * @param {Element} control @param {() => Promise<void>} job
 */
export async function oneAtATime(control, job) {
  if (busyControls.has(control)) return;
  busyControls.add(control);
  await job().finally(() => busyControls.delete(control));
}

/** Shows a toast outside `#app`, so that no patch removes it. @param {string} text */
export function showProblem(text) {
  const holder = Object.assign(document.createElement("div"), { className: "toasts" });
  holder.setAttribute("role", "alert");
  holder.append(Object.assign(document.createElement("p"), { className: "toast", textContent: text }));
  document.querySelector("body > .toasts")?.remove();
  document.body.append(holder);
}

/** Saves an export only once all of it has arrived, so a failure leaves no partial file. @param {string} url */
export async function download(url) {
  const { body, problem } = await postWithKey(url, {}, EXPORT_SILENCE_MS);
  if (!body) return showProblem(`The export failed. ${problem}`);
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(body), download: new URL(url).pathname.split("/").pop() });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), EXPORT_SILENCE_MS);
}
