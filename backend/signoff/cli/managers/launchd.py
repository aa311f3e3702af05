"""The gateway as a launchd agent."""

import os
import plistlib
import re
import shlex
import time
from pathlib import Path
from xml.parsers.expat import ExpatError

from signoff.cli.managers.base import (
    COMMAND_SECONDS,
    LOG_LINES,
    RESTART_SECONDS,
    Activity,
    Manager,
    Service,
    attempt,
    require,
)
from signoff.cli.terminal import CommandError

_LABEL = "local.signoff"


class Launchd(Manager):
    name = "launchd"

    def __init__(self) -> None:
        self.file = Path.home() / f"Library/LaunchAgents/{_LABEL}.plist"
        self._log = Path.home() / "Library/Logs/signoff.log"
        self._log_start = 0
        self.log_command = f"tail -f {shlex.quote(str(self._log))}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{_LABEL}"

    def problem(self) -> str | None:
        if attempt("launchctl", "print", self._domain).returncode:
            return "launchd runs a user's agents only while that user is logged in at the Mac's desktop"
        return None

    def render(self, service: Service) -> bytes:
        return plistlib.dumps(
            {
                "Label": _LABEL,
                "ProgramArguments": service.command,
                "EnvironmentVariables": service.environment,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": RESTART_SECONDS,
                "ProcessType": "Interactive",  # Otherwise macOS throttles its processor time and its disk.
                "Umask": 0o077,
                "StandardOutPath": str(self._log),
                "StandardErrorPath": str(self._log),
            }
        )

    def parse(self, saved: bytes) -> Service | None:
        try:
            keys = plistlib.loads(saved)
            return Service(list(keys["ProgramArguments"]), dict(keys["EnvironmentVariables"]))
        except (ExpatError, KeyError, TypeError, ValueError):
            return None

    def enable(self) -> None:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._log.touch(mode=0o600)
        self._log.chmod(0o600)
        require("launchctl", "enable", self._target)

    def start(self) -> None:
        self._log_start = self._log.stat().st_size
        require("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        # `bootout` may return before the job has gone, and until then `bootstrap` fails.
        attempt("launchctl", "bootout", self._target)
        deadline = time.monotonic() + COMMAND_SECONDS
        while attempt("launchctl", "print", self._target).returncode == 0:
            if time.monotonic() > deadline:
                raise CommandError(f"the service did not stop; try `launchctl bootout {self._target}`")
            time.sleep(0.1)

    def remove(self) -> None:
        self.file.unlink(missing_ok=True)

    def activity(self) -> Activity:
        report = attempt("launchctl", "print", self._target).stdout
        if re.search(r"^\s*pid = \d", report, re.MULTILINE):
            return "running"
        return "failing" if re.search(r"last exit code = [1-9]|last terminating signal", report) else "stopped"

    def outlast_logout(self) -> None:
        """An agent ends with its user's session, and nothing changes that."""

    def lifetime(self) -> str:
        return "From each login, until you log out."

    def recent_log(self) -> list[str]:
        with self._log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace").splitlines()[-LOG_LINES:]
