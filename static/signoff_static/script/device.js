// Which device this browser is: pairing, signing out, and clearing the tab when the device changes

import { forgetAnswerAndDrafts } from "./answers.js";
import { connect } from "./connection.js";
import { postWithKey, showProblem } from "./http.js";
import { app, basePath, required, socketPath } from "./page.js";
import { forgetPush } from "./push.js";
import { deleteKey, storedKey } from "./storage.js";

const UNPAIRED = "none";
const otherTabs = new BroadcastChannel(`signoff-device:${socketPath}`);
/** @type {string | undefined} The id of the device that the page was drawn for, or `UNPAIRED`. */
let shownDevice;
let isChangingDevice = false;

// Removes what the last user left in this tab: their answer, their notes, the page and any search in the address.
function clearTab() {
  forgetAnswerAndDrafts();
  app.hidden = true;
  markLoading();
  const reload = () => {
    history.replaceState(null, "", location.pathname);
    location.reload();
  };
  addEventListener("popstate", reload); // A dialog that has just closed goes back in the history, which cancels a reload.
  reload();
}

function markLoading() {
  app.querySelector("[data-state]:not([data-state=loading])")?.setAttribute("data-state", "loading");
}

function checkDevice() {
  if (app.hidden) return markLoading(); // A reload has begun, but the old socket can still draw.
  const device = app.querySelector("[data-device]")?.dataset.device;
  if (!device || device === shownDevice || isChangingDevice) return;
  if (shownDevice && shownDevice !== UNPAIRED) return clearTab();
  shownDevice = device;
  if (device !== UNPAIRED) return;
  forgetAnswerAndDrafts(); // This tab has drawn nothing but the pairing form, so it needs no reload.
  forgetPush();
}

// After a pairing or a sign-out, in this tab or another.
function switchDevice() {
  if (shownDevice === UNPAIRED) connect();
  else clearTab();
}

/**
 * Posts with `checkDevice` paused. The gateway closes the old device's socket before it replies, and a reload at that
 * moment would lose the reply's cookie.
 * @param {string} url @param {object} fields
 */
async function postDeviceChange(url, fields) {
  isChangingDevice = true;
  const reply = await postWithKey(url, fields);
  isChangingDevice = false;
  if (reply.problem) checkDevice();
  return reply;
}

/** @param {HTMLFormElement} form */
export async function pair(form) {
  const button = required(form.querySelector("button"));
  const alert = required(form.querySelector("[role=alert]"));
  button.disabled = true;
  alert.textContent = "";
  const { problem } = await postDeviceChange(form.action, Object.fromEntries(new FormData(form)));
  if (problem) {
    button.disabled = false;
    if (shownDevice === UNPAIRED) alert.textContent = problem;
    else showProblem(problem); // A paired page still gets patches, which would empty the form's alert.
    return;
  }
  otherTabs.postMessage("paired");
  switchDevice();
}

export async function signOut() {
  let reply = await postWithKey(`${basePath}/sign-out`, {});
  if (reply.body) {
    if (!confirm(await reply.body.text())) return;
    reply = await postDeviceChange(`${basePath}/sign-out`, { confirmed: true });
  }
  if (reply.problem && !reply.signedOut) return showProblem(`You are still signed in. ${reply.problem}`);
  deleteKey();
  otherTabs.postMessage("signed out");
  clearTab();
}

export function watchDevice() {
  new MutationObserver(checkDevice).observe(app, { subtree: true, childList: true, attributeFilter: ["data-device", "data-state"] });
  otherTabs.onmessage = switchDevice;
  // Back can restore a page that was left before someone signed out.
  let keyWhenLeft = storedKey();
  addEventListener("pagehide", () => (keyWhenLeft = storedKey()));
  addEventListener("pageshow", ({ persisted }) => persisted && keyWhenLeft !== storedKey() && clearTab());
}
