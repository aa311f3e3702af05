// The requests that are ticked in the queue. They stay ticked on its other pages, until they end or are cleared.

import { send } from "./connection.js";
import { all, app, required } from "./page.js";

const MAX_PICKED = 500;
/** @type {Set<string>} */
const ids = new Set();
/** @type {ReadonlySet<string>} */
export const picked = ids;

export const sendPicks = () => send({ type: "picked", ids: [...ids] });

/** @param {string} id @param {boolean} [isPicked] */
export function setPicked(id, isPicked) {
  if (isPicked && ids.size < MAX_PICKED) ids.add(id);
  else ids.delete(id);
  sendPicks();
}

export function clearPicks() {
  ids.clear();
  sendPicks();
}

export function showPicks() {
  const bar = app.querySelector(".picked");
  if (!bar) return;
  for (const id of bar.dataset.ended.split(" ")) ids.delete(id);
  for (const box of all("[data-picks]")) box.checked = ids.has(box.dataset.picks);
  required(bar.querySelector("[data-picked-count]")).textContent = String(ids.size);
  document.body.classList.toggle("has-picks", ids.size > 0);
  if (!ids.size) bar.reset();
}
