// Keeps the address and the browser's history in step with the page

import { send } from "./connection.js";
import { all, currentUrl, focused, openModal, pageData } from "./page.js";

let filterTimer = 0;
let isLeavingModalEntry = false;

// Asks the gateway to draw the current address.
export function navigate() {
  clearTimeout(filterTimer);
  send({ type: "navigate", url: currentUrl() });
}

// An open modal has its own entry in the history, so that Back closes it and stays in the view.
export function syncModalHistory() {
  const isOpen = openModal() !== null;
  if (isLeavingModalEntry || isOpen === (history.state === "modal")) return;
  if (isOpen) return history.pushState("modal", "");
  history.replaceState(null, "");
  isLeavingModalEntry = true;
  history.back();
}

/** Puts the form's fields in the address. @param {HTMLFormElement} form @param {number} pauseMs */
export function applyFilters(form, pauseMs) {
  const fields = /** @type {string[][]} */ ([...new FormData(form)]);
  const query = String(new URLSearchParams(fields.filter(([, value]) => value)));
  // A typed search makes one entry in the history, not one for each letter.
  const method = pauseMs && history.state === "typed" ? "replaceState" : "pushState";
  history[method](pauseMs ? "typed" : null, "", form.getAttribute("action") + (query && `?${query}`));
  clearTimeout(filterTimer);
  filterTimer = setTimeout(navigate, pauseMs);
}

// Sets the filter fields to what the gateway drew, unless the person is using them.
export function showFilters() {
  for (const form of all("[data-filters]")) {
    if (pageData().url === currentUrl() && !form.contains(focused())) form.reset();
  }
}

export function onPopState() {
  if (isLeavingModalEntry) {
    isLeavingModalEntry = false;
    return syncModalHistory();
  }
  for (const dialog of all("dialog[open]")) dialog.querySelector("[data-closes]")?.click();
  if (currentUrl() === pageData().url) return;
  focused()?.blur();
  navigate();
}
