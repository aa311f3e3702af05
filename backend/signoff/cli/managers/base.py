"""What `signoff service` needs of a service manager."""

import shlex
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal, NamedTuple

from signoff.cli.terminal import CommandError
from signoff.state.folder import StateFolder

RESTART_SECONDS = 5
COMMAND_SECONDS = 60
LOG_LINES = 5
_OWN_VARIABLES = {"SIGNOFF_SERVICE", "SIGNOFF_STATE_DIR"}

Activity = Literal["running", "failing", "stopped"]


class Service(NamedTuple):
    """What a manager runs. Other users may be able to read all of it, so it holds no secret."""

    command: list[str]
    environment: dict[str, str]

    @property
    def state(self) -> StateFolder:
        return StateFolder(Path(self.environment["SIGNOFF_STATE_DIR"]))

    @property
    def flags(self) -> list[str]:
        return self.command[self.command.index("serve") + 1 :]


class Manager(ABC):
    name: str
    file: Path
    log_command: str

    def read(self) -> Service | None:
        """The installed service, if any. A file that someone else wrote is an error, so that it is never replaced."""
        try:
            service = self.parse(self.file.read_bytes())
        except FileNotFoundError:
            return None
        if service is None or "serve" not in service.command or _OWN_VARIABLES - service.environment.keys():
            raise CommandError(f"{self.file} was not written by `signoff service`; move it away first")
        return service

    def write(self, service: Service) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        draft = self.file.with_name(f".{self.file.name}.draft")
        draft.write_bytes(self.render(service))
        draft.chmod(0o644)  # launchd refuses a file that others can write.
        draft.replace(self.file)

    @abstractmethod
    def problem(self) -> str | None:
        """Why this manager cannot be used now, if it cannot."""

    @abstractmethod
    def render(self, service: Service) -> bytes: ...

    @abstractmethod
    def parse(self, saved: bytes) -> Service | None: ...

    @abstractmethod
    def enable(self) -> None:
        """Have the written service start by itself from now on. It is not started now."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Return once the service has ended. It need not be running."""

    @abstractmethod
    def remove(self) -> None:
        """Undo `write` and `enable`."""

    @abstractmethod
    def activity(self) -> Activity: ...

    @abstractmethod
    def outlast_logout(self) -> None:
        """Try to keep the service running while its user is logged out."""

    @abstractmethod
    def lifetime(self) -> str:
        """When the service runs, as a sentence."""

    @abstractmethod
    def recent_log(self) -> list[str]: ...


def attempt(*command: str) -> subprocess.CompletedProcess[str]:
    """Run a manager's command. One that is missing or hangs counts as having failed."""
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=COMMAND_SECONDS
        )
    except FileNotFoundError:
        return subprocess.CompletedProcess(command, 1, "", f"{command[0]} is not installed")
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"{command[0]} did not answer")


def require(*command: str) -> str:
    """Run a manager's command that must succeed, and return its output."""
    done = attempt(*command)
    if done.returncode:
        raise CommandError(f"`{shlex.join(command)}` failed: {done.stderr.strip() or f'status {done.returncode}'}")
    return done.stdout
