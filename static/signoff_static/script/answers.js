// Answers and their notes. An answer carries the gateway's time, and the gateway refuses it if it arrives late.
// Until the gateway confirms what became of it, every decision button stays disabled, even after a reconnect or a reload.

import { gatewayNow, isOnline, ping, reconnectLater, send } from "./connection.js";
import { all, app, freeze, pageData, required } from "./page.js";
import { picked } from "./picks.js";
import { clearTabStorage, loadFromTab, saveInTab } from "./storage.js";

const CONFIRM_MS = 8000;
const restoredNoteFields = new WeakSet();
/** @type {{ at: number, [field: string]: unknown } | null} */
export let unconfirmedAnswer = loadFromTab("answer");
let confirmTimer = 0;

/** Answers the request of the button's form, or else all the picked requests. @param {Control} button */
export function answer(button) {
  if (!isOnline || unconfirmedAnswer) return;
  const form = required(button.form);
  const ids = form.dataset.request ? [form.dataset.request] : [...picked];
  const fields = Object.fromEntries(new FormData(form));
  const { answers: decision, offer } = button.dataset;
  unconfirmedAnswer = { ...fields, type: "answer", ids, decision, offer, at: gatewayNow() };
  saveInTab("answer", { ...unconfirmedAnswer, note: "" });
  sendAndAwaitConfirmation(unconfirmedAnswer);
  ping();
}

// An answer is never retried. With `isLost`, the gateway only reports whether it was recorded.
export function askAboutLostAnswer() {
  if (unconfirmedAnswer) sendAndAwaitConfirmation({ ...unconfirmedAnswer, isLost: true });
}

/** @param {object} message */
function sendAndAwaitConfirmation(message) {
  send(message);
  clearTimeout(confirmTimer);
  confirmTimer = setTimeout(() => unconfirmedAnswer && isOnline && reconnectLater(), CONFIRM_MS);
}

// The gateway confirms an answer by drawing its time in `data-settled`.
export function showAnswer() {
  if (!unconfirmedAnswer) return;
  const confirmedAt = Number(app.querySelector("[data-settled]")?.dataset.settled);
  if (confirmedAt === unconfirmedAnswer.at || pageData().state === "not-found") {
    unconfirmedAnswer = null;
    return saveInTab("answer", null);
  }
  if (pageData().state === "pending") pageData().state = "resolving";
  freeze("[data-answers]");
}

/** @param {string | undefined} requestId @param {string} [note] Without one, the saved note is deleted. */
export function saveNote(requestId, note) {
  saveInTab(`note:${requestId}`, note);
}

// Puts an unsent note back when its request is opened again.
export function showNotes() {
  for (const form of all("[data-request]")) {
    const field = form.querySelector("[name=note]");
    if (!field) saveNote(form.dataset.request);
    else if (!restoredNoteFields.has(field)) {
      field.value = loadFromTab(`note:${form.dataset.request}`) ?? "";
      restoredNoteFields.add(field);
    }
  }
}

export function forgetAnswerAndNotes() {
  unconfirmedAnswer = null;
  clearTabStorage();
}
