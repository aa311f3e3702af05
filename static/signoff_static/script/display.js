// What only the browser knows: the time, the locale and the size of the screen

let clockOffset = 0; // The gateway sends its time before it draws a request.
const announced = new WeakSet();
const dismissed = new WeakSet();
const notes = new Map(); // Unsent, by request.
const state = () => app.querySelector("[data-state]").dataset;

function countdown(ms) {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  return hours ? `${hours}h ${minutes % 60}m` : `${minutes}:${String(seconds % 60).padStart(2, "0")}`;
}

function tick() {
  for (const element of all("[data-until]")) {
    const left = element.dataset.until - Date.now() - clockOffset;
    element.textContent = countdown(left);
    element.parentElement.classList.toggle("soon", left < 60000);
  }
  if (isIdle()) for (const element of all("[data-when-idle]")) element.click();
}

function markOverflow() {
  for (const box of all("[data-scrolls]")) {
    box.parentElement.classList.toggle("has-more", box.scrollHeight - box.scrollTop > box.clientHeight + 4);
  }
}

function refresh() {
  document.title = state().title ?? "Signoff";
  for (const dialog of all("[data-modal]")) {
    if (!dialog.open && !dismissed.has(dialog)) dialog.showModal();
  }
  followModal();
  for (const field of all(".answer input")) field.value ||= notes.get(field.form.dataset.key) ?? "";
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
  for (const element of all("[data-focus]")) {
    if (!announced.has(element)) element.focus();
    announced.add(element);
  }
  guard();
}
