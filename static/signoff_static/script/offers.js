// The list of offers in an answer form. It opens and closes without the gateway, and belongs to one request.

import { all, required } from "./page.js";

/** @type {WeakSet<HTMLFormElement>} */
const opened = new WeakSet();

/** @param {HTMLFormElement} form */
export function toggleOffers(form) {
  if (!opened.delete(form)) opened.add(form);
  showOffers();
  // The focus goes to the list and never to an offer, so that a second Enter answers nothing.
  if (opened.has(form)) form.querySelector(".offers")?.focus();
}

export function showOffers() {
  for (const opener of all("[data-opens]")) {
    opener.setAttribute("aria-expanded", String(opened.has(required(opener.closest("form")))));
  }
}
