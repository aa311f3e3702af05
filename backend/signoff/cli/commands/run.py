"""`run`: wait for an allow, and then run the command."""

import errno
import os
import signal
from argparse import Namespace
from pathlib import Path
from textwrap import indent
from typing import NoReturn

from msgspec.structs import replace

from signoff.cli.asking import child_command, child_environment, wait_for_allow
from signoff.cli.terminal import EXIT_USAGE, CommandError, say
from signoff.client import describing
from signoff.client.editing import shell_argv
from signoff.presentation import wording
from signoff.protocol.requests import Ask

EXIT_CANNOT_RUN = 126
EXIT_NO_SUCH_COMMAND = 127


def run(args: Namespace) -> NoReturn:
    argv, env = child_command(args), dict(args.env)
    if (program := describing.find_program(argv, env)) is None:
        if "/" in argv[0] and Path(argv[0]).exists():
            raise CommandError(f"{argv[0]!r} is not an executable file", EXIT_CANNOT_RUN)
        raise CommandError(f"command not found: {argv[0]!r}", EXIT_NO_SUCH_COMMAND)
    shell = _shell_for_edits(args) if args.editable else []

    def describe() -> Ask:
        request = describing.with_stdin(describing.describe_command(argv, None, env))
        return replace(request, warning_text=args.warning, editable=args.editable)

    if args.local:
        from signoff.cli.commands.run_local import ask_on_terminal

        ask_on_terminal(describe, args.timeout)
    else:
        approval = wait_for_allow(args, describe)
        if session := approval.source.session_key:
            env |= {"SIGNOFF_SESSION": session}
        if approval.edit:
            edited = approval.edit.command or ""
            say(f"Running the reviewer's edit in place of your command:\n{indent(wording.numbered(edited), '  ')}")
            program, argv = shell[0], [*shell, edited]
    _exec(program, argv, child_environment(env))


def _shell_for_edits(args: Namespace) -> list[str]:
    if args.local:
        raise CommandError("--editable needs a gateway, so it cannot go with --local", EXIT_USAGE)
    try:
        return shell_argv()
    except FileNotFoundError as error:
        raise CommandError(str(error), EXIT_NO_SUCH_COMMAND) from None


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
