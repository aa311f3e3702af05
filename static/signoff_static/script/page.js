// Keeps a page live: it draws and patches the page from ReactPy's layout updates, sends clicks
// back, and notices a dead connection. It holds no approval logic, and never queues a click.
"use strict";

const app = document.getElementById("app");
const all = (selector) => app.querySelectorAll(selector);
