// Clicks and forms

app.addEventListener("click", (event) => {
  const control = event.target.closest("a, button, input");
  if (!control || (control.href && (event.metaKey || event.ctrlKey || event.shiftKey))) return;
  const isAdmitted = admits(control, event);
  if (control.matches("[data-answers]")) rest();
  // Offline, a link would lead to the browser's error page.
  if (!isAdmitted || (control.href && state().state === "connection-error")) return event.preventDefault();
  if (actHere(control, event)) return;
  // A row's own handler is its list's.
  const { dataset } = control;
  const target = targets.get("row" in dataset ? control.closest("ul") : control);
  if (!target) return;
  event.preventDefault();
  if ("default" in dataset && !control.form.reportValidity()) return;
  if (dataset.confirm && !confirm(dataset.confirm)) return;
  if ("push" in dataset) return subscribe(dataset.push).then((subscription) => press(control, target, subscription));
  press(control, target);
});

// Does what needs no component on the gateway. Returns whether that is all there is to do.
function actHere(control, event) {
  const { dataset } = control;
  if (dataset.successor) carryNote(control.closest("form"), dataset.successor);
  if ("dismisses" in dataset) control.closest("[data-keep]")?.remove();
  if ("closes" in dataset) {
    dismissed.add(control.closest("dialog"));
    control.closest("dialog").close();
    refresh();
  }
  if ("answers" in dataset) isOnline && !unsettled && answer(control);
  else if ("retry" in dataset) connect();
  else if ("unpicks" in dataset) clearPicks();
  else if ("help" in dataset) document.getElementById("help").showModal();
  else if ("nav" in dataset) {
    event.preventDefault();
    history.pushState(null, "", control.href);
    scrollTo(0, 0);
    navigate();
  } else return false;
  return true;
}

// A click is never queued. If there is no connection, it is dropped.
function press(control, target, more) {
  if (!isOnline) return;
  const fields = { ...Object.fromEntries(new FormData(control.form ?? undefined)), value: control.dataset.value, ...more };
  send({ type: "layout-event", target, data: [fields] });
  ping();
}

// Escape, and Back on Android. The gateway must hear of it too.
app.addEventListener("close", ({ target }) => dismissed.has(target) || target.querySelector("[data-closes]").click(), true);

app.addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.hasAttribute("data-sends-key")) return oneAtATime(form, () => download(form));
  if (form.hasAttribute("data-pairs")) return pair(form);
  form.querySelector("[data-default]")?.click();
  rest();
});
