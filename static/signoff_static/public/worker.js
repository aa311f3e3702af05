// Shows pushed notifications, and opens their pages. It has no fetch handler, so it can never cache a decision.
"use strict";

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

worker.addEventListener("install", () => worker.skipWaiting());

worker.addEventListener("push", (event) => {
  const { title, body, tag, path, quiet } = event.data?.json();
  // The notification of an outcome has the same tag as that of its request, and so replaces it.
  const options = { body, tag, data: path, silent: quiet, icon: "icon-192.png" };
  event.waitUntil(worker.registration.showNotification(title, options));
});

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(worker.clients.openWindow(event.notification.data));
});
