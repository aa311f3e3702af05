// This browser's Web Push subscription

import { app, basePath } from "./page.js";
import { storedKey } from "./storage.js";

/** @type {ScriptUrlPolicy | undefined} */
let workerPolicy;
/** @type {string | null | undefined} The key that this page last gave to the service worker. */
let sharedKey;

/**
 * Returns the fields of a new subscription, or the `obstacle` that prevented one.
 * @param {string} [applicationServerKey]
 */
export async function subscribe(applicationServerKey) {
  if (!isSecureContext) return { obstacle: "insecure" };
  if (!window.PushManager) return { obstacle: "unsupported" };
  try {
    if ((await Notification.requestPermission()) !== "granted") return { obstacle: "blocked" };
    const script = `${basePath}/assets/worker.js`;
    workerPolicy ??= window.trustedTypes?.createPolicy("worker", { createScriptURL: () => script });
    const trusted = workerPolicy?.createScriptURL("");
    const registration = await navigator.serviceWorker.register(trusted ?? script, { scope: `${basePath}/` });
    while (!registration.active) await new Promise((resolve) => setTimeout(resolve, 50));
    const { pushManager } = registration;
    await (await pushManager.getSubscription())?.unsubscribe(); // An old subscription may be for another server key.
    const { endpoint, keys } = (await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey })).toJSON();
    await shareKey(storedKey()).catch(() => {}); // `checkPush` tries again.
    return { endpoint, ...keys };
  } catch {
    return { obstacle: "failed" };
  }
}

/**
 * The service worker needs the key to answer, and cannot read localStorage. IndexedDB also belongs to this origin alone.
 * @param {string | null} key With `null`, the worker's copy is deleted.
 */
async function shareKey(key) {
  await new Promise((resolve, reject) => {
    const opening = indexedDB.open(`signoff:${basePath}/`);
    opening.onupgradeneeded = () => opening.result.createObjectStore("browser");
    opening.onerror = reject;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("browser", "readwrite");
      if (key) transaction.objectStore("browser").put(key, "key");
      else transaction.objectStore("browser").delete("key");
      transaction.oncomplete = resolve;
      transaction.onabort = reject;
      opening.result.close();
    };
  });
  sharedKey = key;
}

export function openPushSettings() {
  const dialog = /** @type {HTMLDialogElement | null} */ (app.querySelector(".push-settings"));
  dialog?.querySelector("form")?.reset(); // Shows what is stored, and not a change that was never saved.
  dialog?.showModal();
}

// Under a base path, the nearest service worker may belong to another app.
async function ownRegistration() {
  const registration = await navigator.serviceWorker?.getRegistration(`${basePath}/`);
  return registration?.scope === `${location.origin}${basePath}/` ? registration : undefined;
}

// Tells the gateway if the browser has dropped the permission or the subscription. No event reports that.
// It also gives the key to the worker of a subscription that an older version made.
export async function checkPush() {
  const report = app.querySelector("[data-push-lost]");
  if (!report && sharedKey !== undefined) return;
  const subscription = await (await ownRegistration())?.pushManager?.getSubscription();
  if (!subscription || Notification.permission !== "granted") {
    sharedKey ??= null;
    report?.click();
  } else if (sharedKey !== storedKey()) await shareKey(storedKey());
}

// Removes the subscription, the worker's key and the visible notifications of a device that was signed out or revoked.
export async function forgetPush() {
  try {
    const registration = await ownRegistration();
    for (const notification of (await registration?.getNotifications()) ?? []) notification.close();
    await (await registration?.pushManager.getSubscription())?.unsubscribe();
    if (registration) await shareKey(null);
  } catch {
    // The gateway has already forgotten the subscription, so nothing more is sent to it.
  }
}
