// What the random user can see. It runs before the page's own script, reads only roles, labels and text, and changes nothing.
//
// A busy machine can delay a stray click until its target has long been in plain view, or open a gap in prose before
// "a" and Enter. No page could tell those from an answer, so they are reported to the test as `inPlainView`.
(() => {
  const NOTICE_MS = 450;
  const ANSWERS = { "Allow once": "allow-once", Deny: "deny", "Always allow": "allow-always", "Deny selected": "deny-selected" };
  const KEYS = { a: "allow-once", d: "deny" };
  const jobIn = (text) => text?.match(/job-\d{4}/)?.[0] ?? null;
  const nameOf = (control) => (control.ariaLabel ?? control.labels?.[0]?.textContent ?? control.textContent).trim();
  const modal = () => document.querySelector("dialog[open][aria-label='Review a request']");
  const onScreen = () => jobIn((modal() ?? document).querySelector("article")?.textContent);
  const controls = () => [...document.querySelectorAll("a, button, input, textarea")].filter((each) => each.checkVisibility());
  const isOffer = (control) => control.closest("[aria-label='What a grant covers']") !== null;
  const actOf = (control) => {
    if (isOffer(control)) return "allow-always";
    return control.type === "checkbox" ? "tick" : ANSWERS[nameOf(control)];
  };
  const jobOf = (control) => jobIn(nameOf(control)) ?? onScreen();
  const unticked = () => controls().filter((each) => each.type === "checkbox" && !each.checked).map(jobOf);

  function point(control, across = 0.5) {
    const { x, y, width, height } = control.getBoundingClientRect();
    return { x: x + width * across, y: y + height / 2 };
  }

  // A control's `since` is the last time that it was seen not to be in its place, so delays can only make it look older.
  let places = new Map();
  let sampled = performance.now();

  function sample() {
    const now = performance.now();
    const current = new Map();
    for (const control of controls().filter(actOf)) {
      const place = { ...point(control), scrollY, job: jobOf(control), since: sampled };
      const known = places.get(control);
      const shift = known && Math.min(Math.abs(place.y - known.y), Math.abs(place.y + scrollY - known.y - known.scrollY));
      const stayed = known?.job === place.job && Math.hypot(place.x - known.x, shift) < 12;
      current.set(control, stayed ? { ...place, since: known.since } : place);
    }
    places = current;
    sampled = now;
  }
  setInterval(sample, 40);

  // The time is read after the page has handled the event, for the same reason.
  function report(act, job, since) {
    const empty = unticked();
    setTimeout(() => performance.now() - since >= NOTICE_MS && inPlainView(act, job, empty, Date.now()));
  }

  let keys = [];

  function clicked({ target, detail, isTrusted }) {
    const control = target.closest("label")?.control ?? target.closest("button, input");
    if (!isTrusted || !control || !actOf(control)) return;
    sample();
    // A click with no count comes from a key. Space may tick the box that has the focus, but may not answer.
    const place = places.get(control);
    if (place && (detail > 0 || actOf(control) === "tick")) report(actOf(control), place.job, place.since);
  }

  function keyPressed({ key, timeStamp }) {
    const [before, letter] = keys;
    const current = { key: key.toLowerCase(), job: onScreen(), sent: timeStamp };
    setTimeout(() => (current.handled = performance.now()));
    keys = [letter, current];
    if (key !== "Enter" || !KEYS[letter?.key] || letter.job !== current.job) return;
    const pause = (letter.handled ?? performance.now()) - (before?.sent ?? -Infinity);
    if (pause >= NOTICE_MS) report(KEYS[letter.key], current.job, -Infinity);
  }

  addEventListener("click", clicked, true);
  addEventListener("keydown", keyPressed, true);

  window.look = (across) => ({
    state: document.querySelector("[data-state]")?.dataset.state ?? null,
    modal: modal() !== null,
    job: onScreen(),
    unticked: unticked(),
    typing: document.activeElement?.matches("textarea, select, input:not([type=checkbox])") ?? false,
    controls: controls().flatMap((control) => {
      const { x, y } = point(control, across);
      if (!control.contains(document.elementFromPoint(x, y))) return [];
      const role = control.type === "checkbox" ? "checkbox" : isOffer(control) ? "offer" : control.localName;
      const live = !control.matches(":disabled, [aria-disabled=true]");
      return [{ role, name: nameOf(control), job: jobOf(control), x, y, live }];
    }),
  });
})();
