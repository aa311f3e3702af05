// Small helpers for reading the page

/** Returns the value, or throws if it is absent. @template T @param {T | null | undefined} value */
export function required(value) {
  if (value === null || value === undefined) throw new TypeError("A required value is missing");
  return value;
}

export const app = required(document.getElementById("app"));
export const socketPath = required(app.dataset.live);
export const basePath = socketPath.replace(/\/live$/, "");

/** @template {string} S @param {S} selector */
export const all = (selector) => app.querySelectorAll(selector);
/** @param {Event} event */
export const targetOf = (event) => /** @type {Control} */ (event.target);
export const focused = () => /** @type {HTMLElement | null} */ (document.activeElement);
export const isInField = () => focused()?.matches("textarea, input:not([type=checkbox]), [data-question] input");
export const openModal = () => app.querySelector("[data-modal][open]");
export const currentUrl = () => location.pathname.slice(basePath.length) + location.search;

// The `state`, `title` and `url` of what the gateway last drew.
export const pageData = () => required(app.querySelector("[data-state]")).dataset;

/** Disables buttons until the gateway next draws the page. @param {string} selector */
export function freeze(selector) {
  for (const button of all(selector)) button.toggleAttribute("disabled", true);
}
