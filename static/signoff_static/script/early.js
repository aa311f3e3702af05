// Inline in the document, so that the socket opens while the stylesheet and the main script load.
var earlySocket = new WebSocket(location.origin.replace(/^http/, "ws") + document.currentScript?.dataset.live);
