addEventListener("scroll", markOverflow, true);
app.addEventListener("toggle", refresh, true);
addEventListener("resize", refresh);
for (const name of ["online", "pageshow", "visibilitychange"]) addEventListener(name, wake, true);
addEventListener("offline", ping);
setInterval(ping, HEARTBEAT_MS);
setInterval(() => (tick(), guard()), 500);
connect(window.earlySocket?.readyState <= WebSocket.OPEN ? earlySocket : undefined);
refresh();
