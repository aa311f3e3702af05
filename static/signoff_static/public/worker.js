// Shows pushed notifications, and opens their pages. It has no fetch handler, so it can never cache a decision.
"use strict";

addEventListener("install", () => skipWaiting());

addEventListener("push", (event) => {
  const { title, body, tag, path, quiet } = event.data.json();
  // An outcome has its request's tag, and so takes its place.
  const options = { body, tag, data: path, silent: quiet, icon: "icon-192.png" };
  event.waitUntil(registration.showNotification(title, options));
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(clients.openWindow(event.notification.data));
});
