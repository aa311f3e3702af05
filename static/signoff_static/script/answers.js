// An answer carries the gateway's time, and is void if it arrives late. Until the gateway has said what became of
// it, every decision button stays frozen: through reconnecting, and through a reload.

const SETTLE_MS = 8000;
const storageName = (name) => `signoff:${app.dataset.live}:${name}`;
const recall = (name) => JSON.parse(sessionStorage.getItem(storageName(name)));
const filledNotes = new WeakSet();
let unsettled = recall("answer");
let settleTimer;

function remember(name, value) {
  if (value) sessionStorage.setItem(storageName(name), JSON.stringify(value));
  else sessionStorage.removeItem(storageName(name));
}

function answer(button) {
  const { form } = button;
  const ids = form.dataset.request ? [form.dataset.request] : [...picked];
  const fields = Object.fromEntries(new FormData(form));
  unsettled = { ...fields, type: "answer", ids, decision: button.dataset.answers, at: gatewayNow() };
  remember("answer", { ...unsettled, note: "" });
  awaitSettling(unsettled);
  ping();
  refresh();
}

// It is never sent again. The gateway only finds out whether it landed.
function reportLostAnswer() {
  if (unsettled) awaitSettling({ ...unsettled, isLost: true });
}

function awaitSettling(message) {
  send(message);
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => unsettled && isOnline && lost(), SETTLE_MS);
}

function showAnswer() {
  const account = app.querySelector("[data-settled]")?.dataset.settled;
  if (unsettled && (Number(account) === unsettled.at || state().state === "not-found")) {
    unsettled = null;
    remember("answer", null);
  }
  if (!unsettled) return;
  if (state().state === "pending") state().state = "resolving";
  freeze("[data-answers]");
}

// A note that has not been sent comes back when its request is opened again.
function showNotes() {
  for (const form of all("[data-request]")) {
    const [field, name] = [form.elements.note, `note:${form.dataset.request}`];
    if (!field) remember(name, null);
    else if (!filledNotes.has(field)) field.value = recall(name) ?? "";
    if (field) filledNotes.add(field);
  }
  for (const copy of all("[data-chosen]")) copy.textContent = copy.nextElementSibling.selectedOptions[0].text;
}

function carryNote(form, successor) {
  remember(`note:${successor}`, form.elements.note?.value);
}

function forgetAnswers() {
  unsettled = null;
  for (const name of Object.keys(sessionStorage)) if (name.startsWith(storageName(""))) sessionStorage.removeItem(name);
}

app.addEventListener("input", ({ target }) => {
  const request = target.form?.dataset.request;
  if (request && target.name === "note") remember(`note:${request}`, target.value);
  if (request) refresh();
});
