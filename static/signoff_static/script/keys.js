// The keyboard. No single key answers: A or D selects its button, and Enter presses it.
// Neither counts in the midst of other typing.

const TYPING_MS = 1500;
let typingUntil = -Infinity;
// The field that holds words which the person has not finished.
let unfinished = null;
let selectedByLetter = null;

const isInField = () => document.activeElement?.matches("textarea, input:not([type=checkbox])");
const frontDialog = () => [...all("dialog[open]")].pop();

// If a field goes from under someone's fingers, all that they go on to type is text, however long they pause.
const isTyping = () => performance.now() < typingUntil || (unfinished !== null && document.activeElement !== unfinished);

function stopTyping() {
  typingUntil = -Infinity;
  unfinished = null;
}

// Takes the focus off a field or a decision button, so that the next key cannot act on it.
function rest() {
  const request = frontDialog()?.querySelector("[data-focus]");
  if (request) request.focus({ preventScroll: true });
  else document.activeElement?.blur();
}

function keyInField(event) {
  const field = document.activeElement;
  if (event.key === "Enter" && field.matches("input")) return stopTyping();
  typingUntil = performance.now() + TYPING_MS;
  unfinished = event.key === "Tab" ? null : field;
  if (event.key !== "Escape" || event.isComposing) return;
  // It leaves the field, and does not also close the dialog.
  if (field.closest(".answer")) event.preventDefault();
  stopTyping();
  rest();
}

// Whether Enter or Space may press the decision button that has the focus.
function mayPress(button, event) {
  if (event.repeat || isGuarded(button)) return false;
  if (selectedByLetter === button) return event.key === "Enter";
  return event.key === "Enter" || !isTyping();
}

// Returns whether the key did something.
function shortcut(key) {
  const dialog = frontDialog();
  const control = (dialog ?? app).querySelector(`[data-keys~="${CSS.escape(key)}"]:enabled`);
  const rows = dialog ? [] : [...all("[data-row]")];
  if (control?.matches("[data-answers]")) {
    if (isGuarded(control)) return false;
    control.focus();
    selectedByLetter = control;
    typingUntil = performance.now() + TYPING_MS; // A letter that follows makes this one part of a word.
  } else if (control?.matches("input, textarea")) control.focus();
  else if (control) control.click();
  else if (key === "?") document.getElementById("help")?.showModal();
  else if (rows.length && (key === "j" || key === "k")) {
    rows[Math.max(0, rows.indexOf(document.activeElement) + (key === "j" ? 1 : -1))]?.focus();
  } else return false;
  return true;
}

addEventListener("keydown", (event) => {
  if (isInField()) return keyInField(event);
  if (event.metaKey || event.ctrlKey || event.altKey || event.target.matches("select")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const button = event.target.closest("[data-answers]");
  if (key === "Escape" || key === "Tab") return stopTyping();
  if (key.length > 1 && !["Enter", "Backspace", "ArrowLeft", "ArrowRight"].includes(key)) return;
  if (button && (key === "Enter" || key === " ") && mayPress(button, event)) return stopTyping();
  if (!isTyping() && !(event.repeat && button)) {
    if (shortcut(key)) return event.preventDefault();
    if (!button && (key.length > 1 || key === " ")) return; // It is for a link or a box, or scrolls.
  }
  event.preventDefault();
  typingUntil = performance.now() + TYPING_MS;
  prolongGuards();
  if (button) rest();
});

app.addEventListener("focusout", () => (selectedByLetter = null));
addEventListener("pointerdown", stopTyping, true);
