// Opens the modal that shows a request. One that nobody asked for waits until the person is idle.

import { unconfirmedAnswer } from "./answers.js";
import { isOnline } from "./connection.js";
import { app, focused, isInField } from "./page.js";
import { picked } from "./picks.js";

const IDLE_MS = 1200;
// Dialogs that the person has closed. The gateway may go on drawing one until it hears of that.
const dismissed = new WeakSet();
let lastInputAt = -Infinity;

export function recordInput() {
  lastInputAt = performance.now();
}

export function isIdle() {
  const hasTask = picked.size || unconfirmedAnswer || app.querySelector("dialog[open], [data-busy]");
  if (!isOnline || hasTask || isInField() || !getSelection()?.isCollapsed) return false;
  const quietMs = focused()?.matches("select") ? 3 * IDLE_MS : IDLE_MS; // The person may be reading its open list.
  return performance.now() - lastInputAt > quietMs;
}

// Returns whether this call opened the modal.
export function showModal() {
  const dialog = app.querySelector("[data-modal]:not([open])");
  if (!dialog || dismissed.has(dialog) || ("uninvited" in dialog.dataset && !isIdle())) return false;
  dialog.showModal();
  return true;
}

/** @param {HTMLDialogElement} dialog */
export function dismiss(dialog) {
  dismissed.add(dialog);
  dialog.close();
}

/** Tells the gateway of a dialog that was closed by Escape, or by Back on Android. @param {Element} dialog */
export function reportClosed(dialog) {
  if (!dismissed.has(dialog)) dialog.querySelector("[data-closes]")?.click();
}
