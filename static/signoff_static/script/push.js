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
