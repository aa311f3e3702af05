// What a person has typed or chosen for a request, and has not sent: the note, answers to questions, and an edit.
// It is saved under the request's id, and put back when that request is opened again in this tab.

import { all } from "./page.js";
import { loadFromTab, saveInTab } from "./storage.js";

const restored = new WeakSet();

/** The form's fields, with those that are drawn in the card. @param {HTMLFormElement} form */
export const fieldsOf = (form) => /** @type {Field[]} */ ([...form.elements].filter((each) => each.matches("input, textarea")));

/** A browser reports every line break in a field as "\n", whatever the field was given. @param {Field} field */
export const isChanged = (field) =>
  field instanceof HTMLInputElement ? field.checked : field.value !== field.defaultValue.replace(/\r\n?/g, "\n");

/** @param {Field} field */
const keyOf = (field) => (field instanceof HTMLInputElement ? `${field.name}:${field.value}` : field.name);

/** @param {HTMLFormElement} form */
export function saveDraft(form) {
  const entries = fieldsOf(form).filter(isChanged).map((field) => [keyOf(field), field.value]);
  saveInTab(`draft:${form.dataset.request}`, entries.length && Object.fromEntries(entries));
}

/** @param {string | undefined} id */
export const deleteDraft = (id) => saveInTab(`draft:${id}`, null);

/** A request that replaces another gets its unsent note, and nothing else. @param {HTMLFormElement} form @param {string} id */
export function passNoteOn(form, id) {
  const note = form.querySelector("[name=note]")?.value;
  if (note) saveInTab(`draft:${id}`, { ...loadFromTab(`draft:${id}`), note });
}

export function showDrafts() {
  for (const form of all("[data-request]")) {
    const fields = fieldsOf(form);
    if (!fields.length) deleteDraft(form.dataset.request); // It was answered on this device.
    const added = fields.filter((field) => !restored.has(field));
    const draft = (added.length && loadFromTab(`draft:${form.dataset.request}`)) || {};
    for (const field of added) {
      restored.add(field);
      if (!(keyOf(field) in draft)) continue;
      if (field instanceof HTMLInputElement) field.checked = true;
      else field.value = draft[keyOf(field)];
    }
  }
}
