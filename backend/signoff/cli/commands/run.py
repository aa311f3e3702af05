"""`run` and `ask`: wait for an allow, and then run a command or exit with 0."""

import errno
import os
import signal
import socket
from argparse import Namespace
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from signoff.cli.asking import child_command, child_environment, wait_for_allow
from signoff.cli.terminal import CommandError
from signoff.client import describing
from signoff.client.text import printable
from signoff.protocol.requests import Ask, PluginAsk

EXIT_CANNOT_RUN = 126
EXIT_NO_SUCH_COMMAND = 127


def run(args: Namespace) -> NoReturn:
    argv, env = child_command(args), dict(args.env)
    if (program := describing.find_program(argv, env)) is None:
        if "/" in argv[0] and Path(argv[0]).exists():
            raise CommandError(f"{argv[0]!r} is not an executable file", EXIT_CANNOT_RUN)
        raise CommandError(f"command not found: {argv[0]!r}", EXIT_NO_SUCH_COMMAND)

    def describe() -> Ask:
        request = describing.with_stdin(describing.describe_command(argv, None, env))
        return replace(request, warning_text=args.warning)

    if args.local:
        from signoff.cli.commands.run_local import ask_on_terminal

        ask_on_terminal(describe, args.timeout)
    elif session := wait_for_allow(args, describe):
        env |= {"SIGNOFF_SESSION": session}
    _exec(program, argv, child_environment(env))


def ask(args: Namespace) -> None:
    question = PluginAsk(
        title=args.title,
        description=args.description,
        detail=args.detail or None,
        severity=args.severity,
        cwd=printable(str(Path.cwd())),
        host=printable(socket.gethostname()),
    )
    wait_for_allow(args, lambda: question if args.grantable else question.only_once())


def _exec(program: str, argv: list[str], env: dict[str, str]) -> NoReturn:
    """Replace this process with the command. It keeps the same streams, and the caller sees its exit status."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        try:
            os.execve(program, argv, env)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            os.execve("/bin/sh", ["sh", program, *argv[1:]], env)  # Shells run a script with no #! line this way.
    except OSError as error:
        raise CommandError(f"cannot run {program!r}: {error.strerror}", EXIT_CANNOT_RUN) from None
