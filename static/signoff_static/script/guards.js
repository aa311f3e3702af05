// A tap or key meant for one request must never land on another

const GUARD_MS = 500;
const IDLE_MS = 1200;
const guards = new WeakMap();
let lastInput = -Infinity;
// Set when a field vanishes under someone's fingers. What they go on typing is text, and must not become keys.
let stranded = false;

const isGuarded = (element) => performance.now() < guards.get(element)?.until;
const isTyping = () => document.activeElement?.matches("input:not([type=checkbox])");

function isIdle() {
  const busy = app.querySelector("dialog[open], input:checked, [data-busy]") || !getSelection().isCollapsed;
  const quietMs = document.activeElement?.matches("select") ? 3 * IDLE_MS : IDLE_MS; // Its list may be open.
  return isOnline() && !busy && !isTyping() && performance.now() - lastInput > quietMs;
}

// Controls that have just appeared or moved take no input for a moment.
function guard() {
  for (const element of all("[data-guard]")) {
    const top = element.getBoundingClientRect().top + (element.closest("dialog") ? 0 : scrollY);
    const known = guards.get(element);
    const startled = known ? Math.abs(known.top - top) > 4 : element.dataset.guard === "new";
    guards.set(element, { top, until: known?.until });
    if (startled) hold(element);
    else if (isGuarded(element)) element.ariaDisabled = "true";
  }
}

function hold(element) {
  guards.get(element).until = performance.now() + GUARD_MS;
  element.ariaDisabled = "true";
  setTimeout(() => isGuarded(element) || (element.ariaDisabled = null), GUARD_MS + 10);
}
