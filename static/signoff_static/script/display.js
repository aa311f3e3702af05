// What only the browser knows: the time, the locale and the size of the screen

const announced = new WeakSet();
const dismissed = new WeakSet();
const state = () => app.querySelector("[data-state]").dataset;

function countdown(ms) {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  return hours ? `${hours}h ${minutes % 60}m` : `${minutes}:${String(seconds % 60).padStart(2, "0")}`;
}

function tick() {
  for (const element of all("[data-until]")) {
    const left = element.dataset.until - gatewayNow();
    element.textContent = countdown(left);
    element.parentElement.classList.toggle("soon", left < 60000);
  }
  if (!isIdle()) return;
  for (const element of all("[data-when-idle]")) element.click();
  if (showModal()) refresh();
}

// One that nobody asked for waits until the person is idle. Returns whether it was shown just now.
function showModal() {
  const dialog = app.querySelector("[data-modal]:not([open])");
  if (!dialog || dismissed.has(dialog) || ("uninvited" in dialog.dataset && !isIdle())) return false;
  dialog.showModal();
  return true;
}

function markOverflow() {
  for (const box of all("[data-scrolls]")) {
    box.parentElement.classList.toggle("has-more", box.scrollHeight - box.scrollTop > box.clientHeight + 4);
  }
  for (const frame of all(".page, .modal")) {
    const [content, form] = [frame.querySelector(".content"), frame.querySelector(".answer:not(.ended)")];
    const end = content.lastElementChild?.getBoundingClientRect().bottom;
    frame.classList.toggle("has-more", Boolean(form) && end > form.getBoundingClientRect().top + 4);
  }
}

function refresh() {
  document.title = state().title ?? "Signoff";
  showModal();
  followModal();
  showAnswer();
  showNotes();
  showPicks();
  showConnection();
  for (const form of all("[data-filters]")) {
    if (state().url === here() && !form.contains(document.activeElement)) form.reset();
  }
  tick();
  markOverflow();
  for (const element of all("[data-at]")) {
    const at = new Date(Number(element.dataset.at));
    const today = at.toDateString() === new Date().toDateString();
    element.textContent = at.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "short" });
  }
  // What is new gets the focus, so that a screen reader says it. A field that is being typed in keeps it.
  for (const element of all("[data-focus]")) {
    if (announced.has(element) || element.closest("dialog:not([open])")) continue;
    if (!isInField()) element.focus();
    announced.add(element);
  }
  guard();
}
