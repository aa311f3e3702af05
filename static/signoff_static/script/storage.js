// What the browser stores. Each name includes the socket's path, because several gateways can share an origin.

import { socketPath } from "./page.js";

const KEY_NAME = `signoff-key:${socketPath}`;
const TAB_PREFIX = `signoff:${socketPath}:`;

export const storedKey = () => localStorage.getItem(KEY_NAME);
export const deleteKey = () => localStorage.removeItem(KEY_NAME);

// Every read and answer needs both the cookie and this key. Other ports of this host get the cookie, but never the key.
export function browserKey() {
  if (!storedKey()) {
    const bytes = crypto.getRandomValues(new Uint8Array(32));
    localStorage.setItem(KEY_NAME, Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(""));
  }
  return /** @type {string} */ (storedKey());
}

/** @param {string} name */
export const loadFromTab = (name) => JSON.parse(sessionStorage.getItem(TAB_PREFIX + name) ?? "null");

/**
 * Keeps a value through reloads of this tab. A value that is empty, or that there is no room for, deletes it.
 * @param {string} name @param {unknown} value
 */
export function saveInTab(name, value) {
  sessionStorage.removeItem(TAB_PREFIX + name);
  try {
    if (value) sessionStorage.setItem(TAB_PREFIX + name, JSON.stringify(value));
  } catch (error) {
    if (!(error instanceof DOMException && error.name === "QuotaExceededError")) throw error;
  }
}

export function clearTabStorage() {
  for (const name of Object.keys(sessionStorage)) if (name.startsWith(TAB_PREFIX)) sessionStorage.removeItem(name);
}
