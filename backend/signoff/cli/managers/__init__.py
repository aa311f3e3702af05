"""The service managers that can keep the gateway running for one user: systemd and launchd."""

import shutil

from signoff.cli.managers.base import Manager
from signoff.cli.managers.launchd import Launchd
from signoff.cli.managers.systemd import Systemd
from signoff.cli.terminal import CommandError


def installed_manager() -> Manager:
    """The manager that this system has or would have. It may not be running."""
    return Launchd() if shutil.which("launchctl") else Systemd()


def running_manager() -> Manager:
    manager = installed_manager()
    if problem := manager.problem():
        raise CommandError(
            f"there is no service manager to use: {problem}.\n"
            "Run `signoff serve` in a terminal that stays open, such as one in tmux, "
            "or make it the command of your container or supervisor."
        )
    return manager
