"""The product as its users run it: real processes, driven through the command line."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from anyio.from_thread import start_blocking_portal

from signoff.client.claims import CI_SERVICES
from signoff.state import write_proof
from signoff.state.folder import StateFolder
from tests.support.waiting import PATIENCE_SECONDS, until
from tests.support.wire import OURS, Client

SIGNOFF = str(Path(sys.executable).with_name("signoff"))
ADMIN_TOKEN = "admin-token-for-real-processes"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith(("SIGNOFF_", *CI_SERVICES))}


class Asker(subprocess.Popen):
    """A `signoff run` or `signoff ask` that is waiting."""

    def next_link(self):
        deadline = threading.Timer(PATIENCE_SECONDS, self.kill)  # `readline` has no timeout of its own.
        deadline.start()
        printed = ""
        try:
            while not (found := re.search(r"http\S+/approve/(\S+)", line := self.stderr.readline())):
                assert line, f"no link came before it ended, or within {PATIENCE_SECONDS} s. It printed:\n{printed}"
                printed += line
        finally:
            deadline.cancel()
        self.link, self.id = found[0], unquote(found[1])
        return self

    def finish(self, stdin=None):
        """Exit status, stdout, and the rest of stderr."""
        if self.stdin:
            with self.stdin:
                self.stdin.write(stdin or "")
        return self.wait(60), self.stdout.read(), self.stderr.read()


class Gateway:
    def __init__(self, folder, *flags, executable=SIGNOFF, admin_token=ADMIN_TOKEN):
        """`admin_token` is given to `serve` as SIGNOFF_ADMIN_TOKEN. With `None`, a token named `tests` is made."""
        self.admin_token = admin_token
        self._serve_env = {"SIGNOFF_ADMIN_TOKEN": admin_token} if admin_token else {}
        self.folder, self.state, self.log = folder, folder / "state", folder / "log"
        self.executable, self.flags, self.port = executable, flags, 0
        self._stack, self._clients = ExitStack(), []

    def __enter__(self):
        self.folder.mkdir(exist_ok=True)
        self.portal = self._stack.enter_context(start_blocking_portal())
        self._stack.callback(self.stop)
        self.start()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def env(self, **more):
        return clean_environment() | {"SIGNOFF_STATE_DIR": str(self.state)} | more

    def start(self):
        with self.log.open("w") as log:
            command = [self.executable, "serve", "--port", str(self.port), *self.flags]
            self.process = subprocess.Popen(
                command, env=self.env(**self._serve_env), cwd=self.folder, stdout=log, stderr=log
            )
        until(lambda: "gateway ready" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.url = (self.state / "address").read_text().strip()
        self.port = int(re.search(r":(\d+)", self.url)[1])
        if self.admin_token is None:
            local = self.connect(partial(write_proof.offered, StateFolder(self.state), self.url))
            self.admin_token = self.portal.call(lambda: local.call("token.create", name="tests", role="admin"))["token"]
        self._admin = self.connect(self.admin_token)
        self.epoch = self._admin.hello["server"]["bootId"]

    def connect(self, token, caps=OURS, **options):
        client = self.portal.call(lambda: Client.open(f"ws{self.url[4:]}/", token, caps=caps, **options))
        self._clients.append(client)
        return client

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        status = self.process.wait(30)
        while self._clients:
            self.portal.call(self._clients.pop().close)
        return status

    def call(self, method, **params):
        """Call a method as the admin, over the socket."""
        return self.portal.call(lambda: self._admin.call(method, **params))

    def ask(self, kind="exec", client=None, **params):
        """Leave a request pending, and return its id."""
        return self.portal.call(lambda: (client or self._admin).ask(kind, **params)).id

    def answer(self, approval_id, decision="allow-once", **more):
        return self.call("approval.resolve", id=approval_id, decision=decision, **more)

    def get(self, approval_id):
        return self.call("approval.get", id=approval_id)["approval"]

    def age_grants(self, days):
        """Make every grant that much older."""
        with closing(sqlite3.connect(self.state / "signoff.db")) as database, database:
            database.execute("UPDATE grants SET created_at_ms = created_at_ms - ?", (days * 86_400_000,))

    def cli(self, *args, admin=False, **env):
        env |= {"SIGNOFF_TOKEN": self.admin_token} if admin else {}
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 60}
        return subprocess.run([self.executable, *args], env=self.env(**env), cwd=self.folder, **options)

    def json(self, *args):
        done = self.cli(*args, "--json", admin=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def spawn(self, *args, stdin=subprocess.DEVNULL, **env):
        """Start a command that asks, and return once it has printed its link."""
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        asker = Asker([self.executable, *args], env=self.env(**env), cwd=self.folder, errors="replace", **pipes)
        self._stack.enter_context(asker)
        self._stack.callback(asker.kill)
        return asker.next_link()
