"""The gateway as a systemd user unit."""

import getpass
import os
import re
import shlex
from pathlib import Path

from signoff.cli.managers.base import LOG_LINES, RESTART_SECONDS, Activity, Manager, Service, attempt, require

_UNIT = "signoff.service"
_SYSTEMCTL = ("systemctl", "--user")
_THROUGH_SHELL = ["/bin/sh", "-c", 'exec "$0" "$@"']
"""systemd refuses a program whose path has a quote or a backslash, but passes such a path as an argument."""

_TEMPLATE = """\
# `signoff service install` replaces this file. Make your own changes with `systemctl --user edit signoff`.
[Unit]
Description=Signoff approval gateway
# Never give up: at boot, its address or its database may not be there yet.
StartLimitIntervalSec=0

[Service]
Type=exec
Environment={environment}
# The colon stops systemd from expanding variables.
ExecStart={command}
WorkingDirectory=/
Restart=on-failure
RestartSec={restart}
SyslogIdentifier=signoff
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy=default.target
"""


class Systemd(Manager):
    name = "systemd"
    log_command = "journalctl --user-unit signoff --follow"

    def __init__(self) -> None:
        self.file = Path.home() / ".config/systemd/user" / _UNIT

    def problem(self) -> str | None:
        done = attempt(*_SYSTEMCTL, "show", "--property=Version")
        if done.returncode == 0:
            return None
        cause = " ".join(done.stderr.split())
        return f"systemd is not running for this user, as in a container or under su or sudo ({cause})"

    def render(self, service: Service) -> bytes:
        command = service.command
        if re.search(r"""["'\\]""", command[0]):
            command = [*_THROUGH_SHELL, *command]
        command = [f":{command[0]}", *command[1:]]
        environment = [f"{name}={value}" for name, value in service.environment.items()]
        unit = _TEMPLATE.format(environment=_quoted(environment), command=_quoted(command), restart=RESTART_SECONDS)
        return unit.encode()

    def parse(self, saved: bytes) -> Service | None:
        keys = dict(re.findall(r"^(\w+)=(.*)", saved.decode(errors="replace").replace("%%", "%"), re.MULTILINE))
        try:
            command = shlex.split(keys["ExecStart"].replace('":', '"', 1))
            environment = dict(word.split("=", 1) for word in shlex.split(keys["Environment"]))
        except (KeyError, ValueError):
            return None
        return Service(command[3:] if command[:3] == _THROUGH_SHELL else command, environment)

    def enable(self) -> None:
        # Given the whole path, systemd also finds the unit if its own XDG_CONFIG_HOME is elsewhere.
        require(*_SYSTEMCTL, "enable", str(self.file))
        require(*_SYSTEMCTL, "daemon-reload")

    def start(self) -> None:
        require(*_SYSTEMCTL, "start", _UNIT)

    def stop(self) -> None:
        if self.activity() != "stopped":
            require(*_SYSTEMCTL, "stop", _UNIT)

    def remove(self) -> None:
        attempt(*_SYSTEMCTL, "disable", _UNIT)  # This fails if systemd never found the unit.
        self.file.unlink(missing_ok=True)
        attempt(*_SYSTEMCTL, "daemon-reload")

    def activity(self) -> Activity:
        state = require(*_SYSTEMCTL, "show", "--property=ActiveState", "--value", _UNIT).strip()
        if state == "inactive":
            return "stopped"
        # Between a failure and the next try, the state is `activating`.
        return "failing" if state in ("failed", "activating") else "running"

    def outlast_logout(self) -> None:
        if not _lingers():
            attempt("loginctl", "--no-ask-password", "enable-linger", str(os.getuid()))

    def lifetime(self) -> str:
        if _lingers():
            return "From boot, and while you are logged out, since lingering is on."
        return f"Only while you are logged in. To keep it running: sudo loginctl enable-linger {getpass.getuser()}"

    def recent_log(self) -> list[str]:
        # The identifier leaves out systemd's own lines about the unit.
        options = ("--identifier=signoff", f"--lines={LOG_LINES}", "--since=-1min", "--output=cat", "--quiet")
        return attempt("journalctl", f"--user-unit={_UNIT}", *options).stdout.splitlines()


def _lingers() -> bool:
    return attempt("loginctl", "show-user", str(os.getuid()), "--property=Linger", "--value").stdout.strip() == "yes"


def _quoted(words: list[str]) -> str:
    escaped = (word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") for word in words)
    return " ".join(f'"{word}"' for word in escaped)
