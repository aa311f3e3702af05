// Adds to the page what only the browser knows, such as the time, the locale and the size of the screen

import { showFilters, syncModalHistory } from "./address.js";
import { showAnswer } from "./answers.js";
import { gatewayNow, showConnection } from "./connection.js";
import { showDrafts } from "./drafts.js";
import { showEdit } from "./edits.js";
import { updateGuards } from "./guards.js";
import { isIdle, showModal } from "./modal.js";
import { showOffers } from "./offers.js";
import { all, isInField, pageData } from "./page.js";
import { showPicks } from "./picks.js";

const announced = new WeakSet();

// A patch undoes the script's changes to the page. This makes them all again, and is safe to call at any time.
export function refresh() {
  document.title = pageData().title ?? "Signoff";
  showDrafts();
  showEdit();
  showOffers();
  showModal();
  syncModalHistory();
  showAnswer();
  showChosenOptions();
  showPicks();
  showConnection();
  showFilters();
  tick();
  markOverflow();
  showLocalTimes();
  announceNewContent();
  updateGuards();
}

// Updates the countdowns, and opens a waiting request if the person is idle.
export function tick() {
  for (const element of all("[data-until]")) {
    const left = Number(element.dataset.until) - gatewayNow();
    element.textContent = countdown(left);
    element.parentElement?.classList.toggle("soon", left < 60000);
  }
  if (!isIdle()) return;
  for (const element of all("[data-when-idle]")) element.click();
  if (showModal()) refresh();
}

/** @param {number} ms */
function countdown(ms) {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  return hours ? `${hours}h ${minutes % 60}m` : `${minutes}:${String(seconds % 60).padStart(2, "0")}`;
}

// Sets `has-more` on each box, page or modal that has content below what is visible.
export function markOverflow() {
  for (const box of all("[data-scrolls]")) {
    box.parentElement?.classList.toggle("has-more", box.scrollHeight - box.scrollTop > box.clientHeight + 4);
  }
  for (const frame of all(".page, .modal")) {
    const end = frame.querySelector(".content")?.lastElementChild?.getBoundingClientRect().bottom ?? -Infinity;
    const formTop = frame.querySelector(".answer:not(.ended)")?.getBoundingClientRect().top ?? Infinity;
    frame.classList.toggle("has-more", end > formTop + 4);
  }
}

// A <select> cannot wrap its text, so it is invisible, and lies over a copy of the chosen option.
function showChosenOptions() {
  for (const copy of all("[data-chosen]")) {
    copy.textContent = /** @type {HTMLSelectElement} */ (copy.nextElementSibling).selectedOptions[0].text;
  }
}

function showLocalTimes() {
  for (const element of all("[data-at]")) {
    const at = new Date(Number(element.dataset.at));
    const isToday = at.toDateString() === new Date().toDateString();
    element.textContent = at.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
  }
}

// Moves the focus to new content, so that a screen reader says it. The focus is never taken from a text field.
function announceNewContent() {
  for (const element of all("[data-focus]")) {
    if (announced.has(element) || element.closest("dialog:not([open])")) continue;
    if (!isInField()) element.focus();
    announced.add(element);
  }
}
