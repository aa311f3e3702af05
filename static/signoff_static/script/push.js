// This browser's Web Push subscription

import { app, basePath } from "./page.js";

/** @type {ScriptUrlPolicy | undefined} */
let workerPolicy;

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
    return { endpoint, ...keys };
  } catch {
    return { obstacle: "failed" };
  }
}

// Under a base path, the nearest service worker may belong to another app.
async function ownRegistration() {
  const registration = await navigator.serviceWorker?.getRegistration(`${basePath}/`);
  return registration?.scope === `${location.origin}${basePath}/` ? registration : undefined;
}

// Tells the gateway if the browser has dropped the permission or the subscription. No event reports that.
export async function checkPush() {
  const report = app.querySelector("[data-push-lost]");
  if (!report) return;
  const subscription = await (await ownRegistration())?.pushManager?.getSubscription();
  if (!subscription || Notification.permission !== "granted") report.click();
}

// Removes the subscription and the visible notifications of a device that was signed out or revoked.
export async function forgetPush() {
  try {
    const registration = await ownRegistration();
    for (const notification of (await registration?.getNotifications()) ?? []) notification.close();
    await (await registration?.pushManager.getSubscription())?.unsubscribe();
  } catch {
    // The gateway has already forgotten the subscription, so nothing more is sent to it.
  }
}
