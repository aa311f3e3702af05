// Shows pushed notifications, opens their pages, and sends the answers of their buttons.
// It has no fetch handler, so it can never cache a decision.
"use strict";

/**
 * @typedef {{ action: string, title: string }} Button
 * @typedef {{ title: string, body: string, tag: string, path: string, quiet: boolean, actions?: Button[] }} Content
 *   `quiet` is set for an outcome.
 */

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const REPLY_MS = 8000;
const NOT_THROUGH = "Your answer did not get through";

// The gateway's own refusal, which proves that it changed nothing.
class Refusal extends Error {}

worker.addEventListener("install", () => worker.skipWaiting());

worker.addEventListener("push", (event) => event.waitUntil(show(event.data?.json())));

worker.addEventListener("notificationclick", (event) => {
  const { data } = event.notification;
  if (event.action) return event.waitUntil(answer(data, event.action));
  event.notification.close();
  event.waitUntil(worker.clients.openWindow(data.path ?? data)); // An older version stored only the path.
});

/**
 * A notification replaces the one with the same tag, as an outcome does its request.
 * @param {Content} content @param {object} [more] Other options of the notification.
 */
function show(content, more) {
  const { title, body, tag, quiet, actions = [] } = content;
  const room = /** @type {{ maxActions?: number }} */ (Notification).maxActions ?? 0;
  const buttons = room ? actions.slice(-room) : []; // Deny is the last.
  const options = { body, tag, data: content, silent: quiet, icon: "icon-192.png", actions: buttons, ...more };
  return worker.registration.showNotification(title, options);
}

/**
 * Sends the answer once, and shows what the gateway has stored. It is never queued or sent again.
 * @param {Content} request @param {string} decision
 */
async function answer(request, decision) {
  const pressedAt = Date.now();
  const id = request.tag;
  let wasSent = false;
  try {
    // This device's clock may be wrong, so take the gateway's, less all the time that has passed since the press.
    const { nowMs } = await post("notification", { id });
    const at = String(nowMs - (Date.now() - pressedAt));
    wasSent = true;
    await showResult((await post("answer", { id, decision, at })).content);
  } catch (error) {
    if (error instanceof Refusal) return showFailure(request, NOT_THROUGH, error.message);
    if (!wasSent) return showFailure(request, NOT_THROUGH, "the gateway cannot be reached");
    // The answer may have arrived, and only its reply been lost.
    const stored = await post("notification", { id }).catch(() => undefined);
    if (stored?.content.quiet) return showResult(stored.content);
    await showFailure(request, "Your answer may not have got through", "the gateway did not reply");
  }
}

/**
 * An outcome that was pushed in the meantime stays.
 * @param {Content} content @param {object} [more]
 */
async function showResult(content, more) {
  const [shown] = await worker.registration.getNotifications({ tag: content.tag });
  if (!shown?.data.quiet) await show(content, more);
}

/**
 * This no longer holds the whole request, so of its buttons only Deny stays.
 * @param {Content} request @param {string} title @param {string} reason
 */
function showFailure(request, title, reason) {
  const body = `${reason.charAt(0).toUpperCase()}${reason.slice(1)}. Tap to open the request.\n${request.title}`;
  const actions = request.actions?.filter(({ action }) => action === "deny");
  return showResult({ ...request, title, body, actions }, { data: request, renotify: true });
}

/**
 * Posts as the paired browser, with its cookie and its key.
 * @param {string} name @param {Record<string, string>} fields @returns {Promise<{ content: Content, nowMs: number }>}
 */
async function post(name, fields) {
  const key = await browserKey().catch(() => undefined);
  if (!key) throw new Refusal("Signoff must first be opened in this browser");
  const response = await fetch(new URL(`channels/push/${name}`, worker.registration.scope), {
    method: "POST",
    body: new URLSearchParams({ ...fields, key }),
    redirect: "error", // A proxy's sign-in page must not be sent the key.
    signal: AbortSignal.timeout(REPLY_MS),
  });
  if (response.ok) return response.json();
  if (response.status >= 500 || !response.headers.has("Signoff-Message")) throw new Error(`Status ${response.status}`);
  throw new Refusal(response.status === 401 ? "this browser was signed out" : await response.text());
}

/** The copy that the pages keep for this worker, in script/push.js. @returns {Promise<string | undefined>} */
function browserKey() {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(`signoff:${new URL(worker.registration.scope).pathname}`);
    opening.onupgradeneeded = () => opening.result.createObjectStore("browser");
    opening.onerror = reject;
    opening.onsuccess = () => {
      const reading = opening.result.transaction("browser").objectStore("browser").get("key");
      reading.onsuccess = () => resolve(reading.result);
      reading.onerror = reject;
      opening.result.close();
    };
  });
}
