"""A command on a real pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import time
from contextlib import suppress

from tests.support.waiting import PATIENCE_SECONDS


class Terminal:
    def __init__(self, command, env):
        self._master, slave = pty.openpty()
        self.process = subprocess.Popen(command, env=env | {"TERM": "xterm"}, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        self._raw = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)
        os.close(self._master)

    @property
    def screen(self):
        return re.sub(r"\x1b\[[0-9;]*[mK]", "", self._raw.decode(errors="replace"))

    def expect(self, pattern):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(pattern, self.screen)):
            chunk, seconds_left = b"", deadline - time.monotonic()
            if seconds_left > 0 and select.select([self._master], [], [], seconds_left)[0]:
                with suppress(OSError):
                    chunk = os.read(self._master, 65536)
            assert chunk, f"{pattern!r} never appeared in:\n{self.screen}"
            self._raw += chunk
        return found

    def type(self, line):
        os.write(self._master, f"{line}\n".encode())
