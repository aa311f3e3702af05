// The address

const base = app.dataset.live.replace(/\/live$/, "");
const here = () => location.pathname.slice(base.length) + location.search;
let filtering, leavingModal;

function navigate() {
  clearTimeout(filtering);
  if (isOnline) send({ type: "navigate", url: here() });
}

// The modal has an entry of its own in the history, so that Back closes it and stays in the view.
function followModal() {
  const open = app.querySelector("[data-modal][open]") !== null;
  if (leavingModal || open === (history.state === "modal")) return;
  if (open) return history.pushState("modal", "");
  history.replaceState(null, "");
  leavingModal = true;
  history.back();
}

function filter(form, pauseMs) {
  const query = String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  // One entry in the history for a search, however many letters it has.
  const method = pauseMs && history.state === "typed" ? "replaceState" : "pushState";
  history[method](pauseMs ? "typed" : null, "", form.getAttribute("action") + (query && `?${query}`));
  clearTimeout(filtering);
  filtering = setTimeout(navigate, pauseMs);
}

app.addEventListener("input", ({ target }) => {
  if (target.form?.hasAttribute("data-filters")) filter(target.form, target.type === "search" ? 120 : 0);
});

addEventListener("popstate", () => {
  if (leavingModal) {
    leavingModal = false;
    return followModal();
  }
  for (const dialog of all("dialog[open]")) dialog.querySelector("[data-closes]").click();
  if (here() === state().url) return;
  document.activeElement.blur();
  navigate();
});
