// Answers. An answer carries the gateway's time, and the gateway refuses it if it arrives late.
// Until the gateway confirms what became of it, every decision button stays disabled, even after a reconnect or a reload.

import { gatewayNow, isOnline, ping, reconnectLater, send } from "./connection.js";
import { deleteDraft } from "./drafts.js";
import { editOf, isEditing } from "./edits.js";
import { app, freeze, pageData, required } from "./page.js";
import { picked } from "./picks.js";
import { answersOf } from "./questions.js";
import { clearTabStorage, loadFromTab, saveInTab } from "./storage.js";

const CONFIRM_MS = 8000;
/** @type {{ at: number, ids: string[], [field: string]: unknown } | null} */
export let unconfirmedAnswer = loadFromTab("answer");
let confirmTimer = 0;

/** Answers the request of the button's form, or else all the picked requests. @param {Control} button */
export function answer(button) {
  if (!isOnline || unconfirmedAnswer) return;
  const form = required(button.form);
  const ids = form.dataset.request ? [form.dataset.request] : [...picked];
  const { note, term } = Object.fromEntries(new FormData(form));
  const { answers: decision, offer } = button.dataset;
  const allows = decision !== "deny";
  const edit = "sendsEdit" in button.dataset ? editOf(form) : undefined;
  if (allows && isEditing(form) !== Boolean(edit)) return; // While the editor is open, only its edit can be allowed.
  const press = { type: "answer", ids, decision, offer, term, at: gatewayNow() };
  unconfirmedAnswer = { ...press, note, edit, answers: allows ? answersOf(form) : undefined };
  saveInTab("answer", { ...press, edit: edit && {} }); // Enough to ask what became of it, with none of the typed text.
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
  const marker = app.querySelector("[data-settled]")?.dataset;
  if (Number(marker?.settled) === unconfirmedAnswer.at || pageData().state === "not-found") {
    if (marker && "recorded" in marker) unconfirmedAnswer.ids.forEach(deleteDraft);
    unconfirmedAnswer = null;
    return saveInTab("answer", null);
  }
  if (pageData().state === "pending") pageData().state = "resolving";
  freeze("[data-answers]");
}

export function forgetAnswerAndDrafts() {
  unconfirmedAnswer = null;
  clearTabStorage();
}
