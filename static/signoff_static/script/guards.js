// A control that decides something ignores input for a short time after it appears, moves or is enabled. It is then
// "guarded". Input in that time was meant for something else, and starts the time again.

import { all, required } from "./page.js";

const GUARD_MS = 500;
const UNINVITED_GUARD_MS = 1200; // In a modal that opened by itself.
const GUARDED = "[data-answers], [data-picks], [data-guard]";
/** @type {WeakMap<Element, { left: number, top: number, pageTop: number, isUsable: boolean, until: number }>} */
const guards = new WeakMap();
/** @type {Element | null} */
let pressedWhileGuarded = null;

/** @param {Element} element */
export const isGuarded = (element) => performance.now() < (guards.get(element)?.until ?? 0);

// Guards each control that has appeared, moved or been enabled since the last call.
export function updateGuards() {
  for (const element of all(GUARDED)) {
    const { left, top, width } = element.getBoundingClientRect();
    const isUsable = width > 0 && !element.hasAttribute("disabled");
    const before = guards.get(element);
    const now = { left, top, pageTop: top + scrollY, isUsable, until: before?.until ?? 0 };
    guards.set(element, now);
    /** @param {"left" | "top" | "pageTop"} side */
    const differs = (side) => before && Math.abs(before[side] - now[side]) > 4;
    // Scrolling is not a move. It changes only `top` for a row, and only `pageTop` for a fixed button.
    const hasMoved = differs("left") || (differs("top") && differs("pageTop"));
    if (isUsable && (!before?.isUsable || hasMoved)) startGuard(element);
    else if (isGuarded(element)) element.setAttribute("aria-disabled", "true");
  }
}

/** @param {Element} element */
function startGuard(element) {
  const ms = element.closest("[data-uninvited]") ? UNINVITED_GUARD_MS : GUARD_MS;
  required(guards.get(element)).until = performance.now() + ms;
  element.setAttribute("aria-disabled", "true");
  setTimeout(() => isGuarded(element) || element.removeAttribute("aria-disabled"), ms + 10);
}

export function prolongGuards() {
  updateGuards();
  for (const element of all("[data-answers]")) if (isGuarded(element)) startGuard(element);
}

/**
 * Whether a click counts. The second click of a double click does not, nor one that began while the control was guarded.
 * @param {Element} control @param {MouseEvent} event
 */
export function acceptsClick(control, event) {
  if (!control.matches(GUARDED)) return true;
  updateGuards();
  if (!guards.get(control)?.isUsable) return false; // It is hidden, so nobody can have read it.
  const isRepeat = event.detail > 1 && !control.matches("input");
  const beganEarly = event.detail > 0 && pressedWhileGuarded === control;
  if (!isGuarded(control) && !isRepeat && !beganEarly) return true;
  startGuard(control);
  return false;
}

/** @param {PointerEvent} event */
export function onPointerDown({ target }) {
  prolongGuards();
  const control = target instanceof Element && (target.closest("label")?.control ?? target.closest(GUARDED));
  pressedWhileGuarded = control && isGuarded(control) ? control : null;
}
