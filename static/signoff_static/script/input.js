// What the person does

app.addEventListener("click", (event) => {
  const control = event.target.closest("a, button, input");
  if (!control || (control.href && (event.metaKey || event.ctrlKey || event.shiftKey))) return;
  if (isGuarded(control)) {
    // Someone who keeps tapping has not yet looked.
    hold(control);
    return event.preventDefault();
  }
  const { dataset } = control;
  if ("retry" in dataset) return connect();
  if ("help" in dataset) return document.getElementById("help").showModal();
  if ("closes" in dataset) {
    dismissed.add(control.closest("dialog"));
    control.closest("dialog").close();
  }
  if ("nav" in dataset && isOnline()) {
    event.preventDefault();
    history.pushState(null, "", control.href);
    scrollTo(0, 0);
    return navigate();
  }
  // A row's own handler is its list's.
  const target = targets.get("row" in dataset ? control.closest("ul") : control);
  if (!target || (control.href && !isOnline())) return;
  event.preventDefault();
  if ("default" in dataset && !control.form.reportValidity()) return;
  if (dataset.confirm && !confirm(dataset.confirm)) return;
  if ("push" in dataset) return subscribe(dataset.push).then((subscription) => press(control, target, subscription));
  press(control, target);
  if ("unpicks" in dataset) unpick();
});

function press(control, target, more) {
  if (!isOnline()) return lost();
  const fields = { ...Object.fromEntries(new FormData(control.form ?? undefined)), value: control.dataset.value, ...more };
  send({ type: "layout-event", target, data: [fields] });
  ping();
  if (!control.hasAttribute("data-answers")) return;
  // Only the gateway can say what became of an answer. If it does not, connect again and read the record.
  if (state().state === "pending") state().state = "resolving";
  freeze("[data-answers]");
  clearTimeout(unanswered);
  unanswered = setTimeout(() => control.isConnected && control.disabled && lost(), 2 * REPLY_MS);
}

addEventListener("keydown", (event) => {
  if (["Escape", "Tab", "Enter"].includes(event.key)) stranded = false;
  if (isTyping() || event.target.matches("select") || event.metaKey || event.ctrlKey || event.altKey) return;
  if (stranded) return event.preventDefault();
  const dialog = [...all("dialog[open]")].pop();
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const control = (dialog ?? app).querySelector(`[data-keys~="${CSS.escape(key)}"]`);
  const rows = dialog ? [] : [...all("[data-row]")];
  if (key === "?") document.getElementById("help")?.showModal();
  else if (control?.matches("input")) control.focus();
  else if (control && event.repeat && guards.has(control)) hold(control);
  else if (control) control.click();
  else if (key === "j" || key === "k") rows[Math.max(0, rows.indexOf(document.activeElement) + (key === "j" ? 1 : -1))]?.focus();
  else return key.length === 1 && all("[data-guard=new]").forEach(hold); // Other letters mean that someone is typing.
  event.preventDefault();
});

// Escape, and Back on Android. The gateway must hear of it too.
app.addEventListener("close", ({ target }) => dismissed.has(target) || target.querySelector("[data-closes]").click(), true);

addEventListener("pointerdown", () => (stranded = false), true);
for (const name of ["pointerdown", "keydown", "wheel", "touchmove"]) {
  addEventListener(name, () => (lastInput = performance.now()), { capture: true, passive: true });
}

app.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.hasAttribute("data-sends-key")) return; // The browser sends it, and saves the reply as a download.
  event.preventDefault();
  if (form.hasAttribute("data-pairs")) return pair(form);
  form.querySelector("[data-default]")?.click();
  if (form.closest("dialog")) form.closest("dialog").querySelector("[data-focus]").focus();
  else document.activeElement.blur();
});
