// The entry point of the pages' script, which draws what the gateway sends and sends clicks back.
// It holds no approval logic. `make script` bundles it into public/signoff.js.

import { navigate, onPopState } from "./address.js";
import { askAboutLostAnswer } from "./answers.js";
import { checkConnection, connect, connectionEvents, ping } from "./connection.js";
import { onClick, onInput, onSubmit } from "./controls.js";
import { watchDevice } from "./device.js";
import { markOverflow, refresh, tick } from "./display.js";
import { checkEditAgain } from "./edits.js";
import { onPointerDown, updateGuards } from "./guards.js";
import { onFocusOut, onKeyDown, stopTyping } from "./keys.js";
import { recordInput, reportClosed } from "./modal.js";
import { app, currentUrl, pageData, targetOf } from "./page.js";
import { picked, sendPicks } from "./picks.js";
import { checkPush } from "./push.js";

const HEARTBEAT_MS = 10000;
const PUSH_CHECK_MS = 2000;
const TICK_MS = 500;

// Tells the gateway, on a new socket, what the person did before that socket opened.
function catchUpGateway() {
  const { state, url } = pageData();
  if (state === "auth-required") return;
  if (url !== undefined && url !== currentUrl()) navigate();
  askAboutLostAnswer();
  if (picked.size) sendPicks();
  checkEditAgain();
  refresh();
}

connectionEvents.addEventListener("change", refresh);
connectionEvents.addEventListener("online", catchUpGateway);
watchDevice();

app.addEventListener("click", onClick);
app.addEventListener("input", onInput);
app.addEventListener("submit", onSubmit);
app.addEventListener("focusout", onFocusOut);
app.addEventListener("close", (event) => reportClosed(targetOf(event)), true);
app.addEventListener("toggle", refresh, true);

addEventListener("keydown", onKeyDown);
addEventListener("pointerdown", onPointerDown, true);
addEventListener("pointerdown", stopTyping, true);
for (const name of ["pointerdown", "pointermove", "keydown", "wheel", "touchmove"]) {
  addEventListener(name, recordInput, { capture: true, passive: true });
}
addEventListener("popstate", onPopState);
addEventListener("scroll", markOverflow, true);
addEventListener("resize", refresh);
addEventListener("offline", ping);
for (const name of ["online", "pageshow", "visibilitychange"]) addEventListener(name, checkConnection, true);

setInterval(() => checkPush().catch(() => {}), PUSH_CHECK_MS); // A check that fails is repeated at the next interval.
setInterval(ping, HEARTBEAT_MS);
setInterval(() => (tick(), updateGuards()), TICK_MS);

connect(window.earlySocket?.readyState <= WebSocket.OPEN ? window.earlySocket : undefined);
refresh();
