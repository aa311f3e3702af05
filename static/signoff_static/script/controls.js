// What clicks, fields and forms do. A control's `data-` attributes choose its action.

import { applyFilters, navigate } from "./address.js";
import { answer } from "./answers.js";
import { connect, ping, send } from "./connection.js";
import { pair, signOut } from "./device.js";
import { refresh } from "./display.js";
import { passNoteOn, saveDraft } from "./drafts.js";
import { onEditInput, switchEditor } from "./edits.js";
import { acceptsClick } from "./guards.js";
import { download, oneAtATime } from "./http.js";
import { releaseFocus } from "./keys.js";
import { dismiss } from "./modal.js";
import { toggleOffers } from "./offers.js";
import { app, pageData, required, targetOf } from "./page.js";
import { clickHandlerOf } from "./patching.js";
import { clearPicks, setPicked } from "./picks.js";
import { openPushSettings, subscribe } from "./push.js";
import { onQuestionInput } from "./questions.js";

/** @param {MouseEvent} event */
export function onClick(event) {
  /** @type {Control | null} */
  const control = targetOf(event).closest("a, button, input");
  if (!control || (control.href && (event.metaKey || event.ctrlKey || event.shiftKey))) return;
  const { dataset } = control;
  const isAccepted = acceptsClick(control, event);
  if ("answers" in dataset) releaseFocus();
  // Offline, a link would lead to the browser's error page.
  if (!isAccepted || (control.href && pageData().state === "connection-error")) return event.preventDefault();
  if (actInBrowser(control, event)) return;
  // The rows of a list share one handler, which is on the list.
  const handler = clickHandlerOf("row" in dataset ? control.closest("ul") : control);
  if (!handler) return;
  event.preventDefault();
  if ("default" in dataset && !control.form?.reportValidity()) return;
  if (dataset.confirm && !confirm(dataset.confirm)) return;
  if ("push" in dataset) subscribe(dataset.push).then((subscription) => sendClick(control, handler, subscription));
  else sendClick(control, handler);
}

/**
 * Does the part of a click that needs no ReactPy handler. Returns whether the click is now fully handled.
 * @param {Control} control @param {MouseEvent} event
 */
function actInBrowser(control, event) {
  const { dataset } = control;
  if (dataset.successor) passNoteOn(required(control.closest("form")), dataset.successor);
  if ("dismisses" in dataset) control.closest("[data-keep]")?.remove();
  if ("closes" in dataset) {
    dismiss(required(control.closest("dialog")));
    refresh();
  }
  if ("answers" in dataset) {
    answer(control);
    refresh();
  } else if ("opens" in dataset) {
    toggleOffers(required(control.form));
    refresh();
  } else if (dataset.editor) {
    if (event.detail < 2) switchEditor(control, dataset.editor === "open");
    refresh();
  } else if ("unpicks" in dataset) {
    clearPicks();
    refresh();
  } else if ("retry" in dataset) connect();
  else if ("pushSettings" in dataset) openPushSettings();
  else if ("signsOut" in dataset) oneAtATime(control, signOut);
  else if ("help" in dataset) app.querySelector("#help")?.showModal();
  else if ("nav" in dataset) {
    event.preventDefault();
    history.pushState(null, "", control.href);
    scrollTo(0, 0);
    navigate();
  } else return false;
  return true;
}

/** @param {Control} control @param {string} handler @param {object} [more] */
function sendClick(control, handler, more) {
  const fields = { ...Object.fromEntries(new FormData(control.form ?? undefined)), value: control.dataset.value, ...more };
  send({ type: "layout-event", target: handler, data: [fields] });
  ping();
}

/** @param {Event} event */
export function onInput(event) {
  const { form, type, dataset, checked } = targetOf(event);
  if (form?.hasAttribute("data-filters")) applyFilters(form, type === "search" ? 120 : 0);
  if (dataset.picks) setPicked(dataset.picks, checked);
  if (form?.dataset.request) {
    if (dataset.edits) onEditInput(form);
    onQuestionInput(targetOf(event));
    saveDraft(form);
  }
  if (dataset.picks || form?.dataset.request) refresh();
}

/** @param {SubmitEvent} event */
export function onSubmit(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  event.preventDefault();
  if (form.hasAttribute("data-sends-key")) return oneAtATime(form, () => download(form.action));
  if (form.hasAttribute("data-pairs")) return oneAtATime(form, () => pair(form));
  form.querySelector("[data-default]")?.click();
  releaseFocus();
}
