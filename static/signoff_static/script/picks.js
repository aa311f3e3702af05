// The rows that are ticked. They stay ticked on other pages, until they end or are cleared.

const MOST_PICKED = 500;
const picked = new Set();

function sendPicks() {
  if (isOnline) send({ type: "picked", ids: [...picked] });
}

function clearPicks() {
  picked.clear();
  sendPicks();
  refresh();
}

function showPicks() {
  const bar = app.querySelector(".picked");
  if (!bar) return;
  for (const id of bar.dataset.ended.split(" ")) picked.delete(id);
  for (const box of all("[data-picks]")) box.checked = picked.has(box.dataset.picks);
  bar.querySelector("[data-picked-count]").textContent = picked.size;
  document.body.classList.toggle("has-picks", picked.size > 0);
  if (!picked.size) bar.reset();
}

app.addEventListener("change", ({ target }) => {
  const id = target.dataset.picks;
  if (!id) return;
  if (target.checked && picked.size < MOST_PICKED) picked.add(id);
  else picked.delete(id);
  sendPicks();
  refresh();
});
