// The keyboard. No single key answers: A or D selects its button, and Enter presses it.
// Neither counts while the person is typing something else.

import { isGuarded, prolongGuards } from "./guards.js";
import { all, app, focused, isInField, targetOf } from "./page.js";

const TYPING_MS = 1500;
let typingUntil = -Infinity;
/** @type {Element | null} The field that was last typed in, until the person chooses to leave it. */
let unfinishedField = null;
/** @type {Element | null} */
let selectedByLetter = null;

const frontDialog = () => [...all("dialog[open]")].pop();

// If a field disappears while someone types in it, their next keys are text and not shortcuts, however long they pause.
const isTyping = () => performance.now() < typingUntil || (unfinishedField !== null && focused() !== unfinishedField);

export function stopTyping() {
  typingUntil = -Infinity;
  unfinishedField = null;
}

export function onFocusOut() {
  selectedByLetter = null;
}

// Takes the focus off a field or a decision button, so that the next key cannot act on it.
export function releaseFocus() {
  const request = frontDialog()?.querySelector("[data-focus]");
  if (request) request.focus({ preventScroll: true });
  else focused()?.blur();
}

/** @param {KeyboardEvent} event */
function onKeyInField(event) {
  const field = focused();
  if (event.key === "Enter" && field?.matches("input")) return stopTyping();
  typingUntil = performance.now() + TYPING_MS;
  unfinishedField = event.key === "Tab" ? null : field;
  if (event.key !== "Escape" || event.isComposing) return;
  // In the answer form, Escape leaves the field and does not also close the dialog.
  if (field?.closest(".answer, .card")) event.preventDefault();
  stopTyping();
  releaseFocus();
}

/**
 * Whether Enter or Space may press the focused decision button.
 * @param {Element} button @param {KeyboardEvent} event
 */
function mayPress(button, event) {
  if (event.repeat || isGuarded(button)) return false;
  if (selectedByLetter === button) return event.key === "Enter";
  return event.key === "Enter" || !isTyping();
}

/** Returns whether the key did something. @param {string} key */
function runShortcut(key) {
  const dialog = frontDialog();
  const control = (dialog ?? app).querySelector(`[data-keys~="${CSS.escape(key)}"]:enabled`);
  const rows = dialog ? [] : [...all("[data-row]")];
  if (control?.matches("[data-answers]")) {
    if (isGuarded(control) || !control.offsetWidth) return false;
    control.focus();
    selectedByLetter = control;
    typingUntil = performance.now() + TYPING_MS; // If another letter follows, this one was the start of a word.
  } else if (control?.matches("input, textarea")) control.focus();
  else if (control) control.click();
  else if (key === "?") app.querySelector("#help")?.showModal();
  else if (rows.length && (key === "j" || key === "k")) {
    const current = rows.findIndex((row) => row === focused());
    rows[Math.max(0, current + (key === "j" ? 1 : -1))]?.focus();
  } else return false;
  return true;
}

/** @param {KeyboardEvent} event */
export function onKeyDown(event) {
  if (isInField()) return onKeyInField(event);
  if (event.metaKey || event.ctrlKey || event.altKey || targetOf(event).matches("select")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const button = targetOf(event).closest("[data-answers]");
  if (key === "Escape" || key === "Tab") return stopTyping();
  if (key.length > 1 && !["Enter", "Backspace", "ArrowLeft", "ArrowRight"].includes(key)) return;
  if (button && (key === "Enter" || key === " ") && mayPress(button, event)) return stopTyping();
  if (!isTyping() && !(event.repeat && button)) {
    if (runShortcut(key)) return event.preventDefault();
    if (!button && (key.length > 1 || key === " ")) return; // Let the browser follow a link, tick a box or scroll.
  }
  // Any other key is stray typing. It does nothing, and turns the shortcuts off for a while.
  event.preventDefault();
  typingUntil = performance.now() + TYPING_MS;
  prolongGuards();
  if (button) releaseFocus();
}
