// The cookie lets this browser read. Acting also takes this key, which no other origin can see.
function browserKey() {
  const name = `signoff-key:${app.dataset.live}`;
  if (!localStorage[name]) {
    const bytes = crypto.getRandomValues(new Uint8Array(32));
    localStorage[name] = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  }
  return localStorage[name];
}

async function pair(form) {
  const [button, problem] = [form.querySelector("button"), form.querySelector("[role=alert]")];
  const body = new URLSearchParams({ code: form.elements.code.value, key: browserKey() });
  button.disabled = true;
  problem.textContent = "";
  const response = await fetch(form.action, { method: "POST", body }).catch(() => null);
  if (response?.ok) return connect();
  problem.textContent = (await response?.text()) || "The gateway cannot be reached. Try again.";
  button.disabled = false;
}
