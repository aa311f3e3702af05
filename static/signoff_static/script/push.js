const PUSH_CHECK_MS = 2000;
let workerPolicy;

// Gives the fields of a new push subscription, or the name of what stood in its way.
async function subscribe(applicationServerKey) {
  if (!isSecureContext) return { obstacle: "insecure" };
  if (!window.PushManager) return { obstacle: "unsupported" };
  try {
    if ((await Notification.requestPermission()) !== "granted") return { obstacle: "blocked" };
    const script = `${base}/assets/worker.js`;
    workerPolicy ??= window.trustedTypes?.createPolicy("worker", { createScriptURL: () => script });
    const trusted = workerPolicy?.createScriptURL("");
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

// Under a base path, the nearest worker may be another app's.
async function ownRegistration() {
  const registration = await navigator.serviceWorker?.getRegistration(`${base}/`);
  return registration?.scope === `${location.origin}${base}/` ? registration : undefined;
}

// A browser drops a permission or a subscription without telling the page, so a bell that is on is checked.
async function checkPush() {
  const report = app.querySelector("[data-push-lost]");
  if (!report) return;
  const subscription = await (await ownRegistration())?.pushManager?.getSubscription();
  if (!subscription || Notification.permission !== "granted") report.click();
}

// The subscription, and the notifications on show, belonged to a device that has ended.
async function forgetPush() {
  try {
    const registration = await ownRegistration();
    for (const notification of (await registration?.getNotifications()) ?? []) notification.close();
    await (await registration?.pushManager.getSubscription())?.unsubscribe();
  } catch {
    // The gateway has already forgotten the subscription, so nothing more is sent to it.
  }
}

setInterval(() => checkPush().catch(() => {}), PUSH_CHECK_MS); // A check that fails is made again.
