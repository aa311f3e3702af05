// A control that decides something takes no input just after it has appeared, moved or thawed. Input that comes
// meanwhile was meant for something else, and starts the wait again.

const GUARD_MS = 500;
const UNINVITED_GUARD_MS = 1200;
const IDLE_MS = 1200;
const GUARDED = "[data-answers], [data-picks], [data-guard]";
const guards = new WeakMap();
let lastInput = -Infinity;
let pressedEarly = null;

const isGuarded = (element) => performance.now() < guards.get(element)?.until;

function isIdle() {
  const busy = picked.size || unsettled || app.querySelector("dialog[open], [data-busy]") || !getSelection().isCollapsed;
  const quietMs = document.activeElement?.matches("select") ? 3 * IDLE_MS : IDLE_MS; // Its list may be open.
  return isOnline && !busy && !isInField() && performance.now() - lastInput > quietMs;
}

function guard() {
  for (const element of all(GUARDED)) {
    const { left, top, width } = element.getBoundingClientRect();
    const now = { left, top, onPage: top + scrollY, usable: width > 0 && !element.disabled };
    const known = guards.get(element);
    const differs = (side) => Math.abs(known[side] - now[side]) > 4;
    guards.set(element, { ...now, until: known?.until });
    // Scrolling changes a row's place on the screen, and a fixed button's place on the page. Neither has moved.
    if (now.usable && (!known?.usable || differs("left") || (differs("top") && differs("onPage")))) hold(element);
    else if (isGuarded(element)) element.setAttribute("aria-disabled", "true");
  }
}

function hold(element) {
  const ms = element.closest("[data-uninvited]") ? UNINVITED_GUARD_MS : GUARD_MS;
  guards.get(element).until = performance.now() + ms;
  element.setAttribute("aria-disabled", "true");
  setTimeout(() => isGuarded(element) || element.removeAttribute("aria-disabled"), ms + 10);
}

function prolongGuards() {
  guard();
  for (const element of all("[data-answers]")) if (isGuarded(element)) hold(element);
}

// Whether a click counts. The second of a double click does not, nor one whose press began too early.
function admits(control, event) {
  if (!control.matches(GUARDED)) return true;
  guard();
  const isRepeat = event.detail > 1 && !control.matches("input");
  if (!isGuarded(control) && !isRepeat && !(event.detail && pressedEarly === control)) return true;
  hold(control);
  return false;
}

addEventListener("pointerdown", ({ target }) => {
  prolongGuards();
  const control = target.closest?.("label")?.control ?? target.closest?.(GUARDED);
  pressedEarly = control && isGuarded(control) ? control : null;
}, true);

for (const name of ["pointerdown", "pointermove", "keydown", "wheel", "touchmove"]) {
  addEventListener(name, () => (lastInput = performance.now()), { capture: true, passive: true });
}
