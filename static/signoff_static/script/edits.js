// Edit, then allow. The gateway checks the text each time that the typing pauses.
// An edit can be allowed only while the check of that very text is on screen.

import { ping, send } from "./connection.js";
import { fieldsOf, isChanged, saveDraft } from "./drafts.js";
import { app, required } from "./page.js";

const PAUSE_MS = 300;
// Numbers each text that an editor has held, so that no check can be taken for that of another text or request.
let revision = 0;
/** @type {HTMLFormElement | null} The form whose text has the current revision. */
let revisedForm = null;
let isCheckAsked = false;
let checkTimer = 0;

/** @param {HTMLFormElement} form */
const switchOf = (form) => /** @type {HTMLInputElement | null} */ (form.elements.namedItem("editing"));
/** @param {HTMLFormElement} form */
const textsOf = (form) => fieldsOf(form).filter((field) => field.dataset.edits);

/** @param {HTMLFormElement} form */
export const isEditing = (form) => Boolean(switchOf(form)?.checked);

/** The texts that were changed, or undefined if there are none. @param {HTMLFormElement} form */
export function editOf(form) {
  const changed = textsOf(form).filter(isChanged);
  if (!changed.length) return undefined;
  if (changed[0].dataset.edits === "command") return { command: changed[0].value };
  return { arguments: Object.fromEntries(changed.map((field) => [field.dataset.argument, field.value])) };
}

/** Opens the editor, or closes it and discards the edit. @param {Element} button @param {boolean} opens */
export function switchEditor(button, opens) {
  const editor = required(button.closest(".editor"));
  const form = required(editor.querySelector("input")?.form);
  required(switchOf(form)).checked = opens;
  for (const field of textsOf(form)) field.value = field.defaultValue;
  onEditInput(form);
  saveDraft(form);
  const [first] = textsOf(form);
  if (!first.value.includes("\n")) first.setSelectionRange(first.value.length, first.value.length);
  (opens ? first : editor.querySelector("button"))?.focus();
}

/** @param {HTMLFormElement} form */
export function onEditInput(form) {
  revision++;
  revisedForm = form;
  isCheckAsked = false;
  clearTimeout(checkTimer);
}

// A new connection knows nothing of the last one's check.
export function checkEditAgain() {
  if (revisedForm) onEditInput(revisedForm);
}

export function showEdit() {
  const status = app.querySelector("[data-edit-status]");
  if (!status) return;
  const form = required(status.closest("form"));
  if (form !== revisedForm) onEditInput(form);
  const edit = isEditing(form) && editOf(form);
  const isChecked = status.dataset.revision === String(revision);
  const stage = edit ? (isChecked ? "checked" : "checking") : "unchanged";
  for (const part of status.querySelectorAll("[data-stage]")) part.hidden = part.dataset.stage !== stage;
  form.querySelector("[data-sends-edit]")?.toggleAttribute("disabled", stage !== "checked" || "refused" in status.dataset);
  if (stage !== "checking" || isCheckAsked) return;
  isCheckAsked = true;
  clearTimeout(checkTimer);
  checkTimer = setTimeout(() => {
    send({ type: "edit", id: form.dataset.request, edit, revision });
    ping();
  }, PAUSE_MS);
}
