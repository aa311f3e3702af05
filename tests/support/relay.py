"""A TCP relay on loopback that can lose what the gateway says, slow down, stall, or cut the line."""

import select
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Pipe)
        self.upstream = port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.down = False
        self.mute = False
        self.cut_at = []
        """Each of these, in turn, is lost on its way from the gateway, and the connection with it."""
        self.bytes_a_second = None
        self.sockets = set()
        self.web_sockets = set()
        self.stalled = set()
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @contextmanager
    def delaying(self):
        """Hold back what the gateway says until the block ends."""
        self.flowing.clear()
        try:
            yield
        finally:
            self.flowing.set()

    def stall(self):
        """Hold every open WebSocket's bytes, in both directions, and let new connections through.

        Returns a function that releases them. What was held is then delivered, even if its sender has hung up.
        """
        held = self.web_sockets - self.stalled
        self.stalled |= held
        return lambda: self.stalled.difference_update(held)

    def cut(self):
        for each in list(self.sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.stalled.clear()
        self.server_close()


class _Pipe(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        if relay.down:
            return
        with suppress(OSError), socket.create_connection(("127.0.0.1", relay.upstream)) as gateway:
            relay.sockets.add(client)
            while True:
                for source in select.select([client, gateway] if relay.flowing.is_set() else [client], [], [], 0.02)[0]:
                    self._wait_out_stall()
                    if source is gateway and not relay.flowing.is_set():
                        continue
                    if not (data := source.recv(65536)):
                        return
                    if relay.bytes_a_second:
                        time.sleep(len(data) / relay.bytes_a_second)
                    if source is client:
                        self._send_up(gateway, data)
                    elif relay.cut_at and relay.cut_at[0] in data:
                        relay.cut_at.pop(0)
                        return
                    elif not relay.mute:
                        client.sendall(data)

    def _wait_out_stall(self):
        while self.request in self.server.stalled:
            time.sleep(0.02)

    def _send_up(self, gateway, data):
        if b"upgrade: websocket" in data.lower():
            self.server.web_sockets.add(self.request)
        gateway.sendall(data)

    def finish(self):
        self.server.sockets.discard(self.request)
        self.server.web_sockets.discard(self.request)
