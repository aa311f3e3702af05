// Every read and answer takes the cookie and this key. Other ports of this host get the cookie, and never the key.
function browserKey() {
  const name = `signoff-key:${app.dataset.live}`;
  if (!localStorage[name]) {
    const bytes = crypto.getRandomValues(new Uint8Array(32));
    localStorage[name] = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  }
  return localStorage[name];
}

// The key is added as the form is sent, so it is never in the page or in a URL.
app.addEventListener("formdata", ({ target, formData }) => {
  if (target.hasAttribute("data-sends-key")) formData.set("key", browserKey());
});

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
