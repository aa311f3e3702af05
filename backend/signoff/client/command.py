"""Describing a command. The gateway reads it, and then asks about the scripts and paths that it names."""

import os
import shutil
import socket
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from signoff.client.facts import file_digest
from signoff.client.text import is_printable, printable
from signoff.protocol.requests import ExecAsk


def find_program(argv: Sequence[str], env: Mapping[str, str], folder: Path = Path()) -> str | None:
    """The absolute path that a shell would run. Links are left as they are: some programs depend on that."""
    search = env.get("PATH", os.environ.get("PATH"))
    found = shutil.which(os.path.join(folder, argv[0]) if "/" in argv[0] else argv[0], path=search)  # noqa: PTH118
    return found and str(Path(found).absolute())


def describe_command(command: str | Sequence[str], cwd: str | None, env: Mapping[str, str]) -> ExecAsk:
    """Shell text or an argv, to be run in `cwd` with `env` added to the environment."""
    folder = Path(cwd or "").absolute()
    words = [command] if isinstance(command, str) else command
    program = find_program(words, env, folder) if words and not isinstance(command, str) else None
    ask = ExecAsk(
        command=printable(command) if isinstance(command, str) else None,
        command_argv=None if isinstance(command, str) else [printable(word) for word in words],
        cwd=printable(str(folder)),
        host=printable(socket.gethostname()),
        env={printable(name): printable(value) for name, value in env.items()} or None,
        resolved_path=program and printable(str(Path(program).resolve())),
    )
    return ask if is_printable(str(folder), *words) else ask.only_once()


def with_own_input(ask: ExecAsk) -> ExecAsk:
    """Say so if stdin is a pipe, a file or a socket, and not a terminal or /dev/null. A file is bound."""
    try:
        mode = os.fstat(0).st_mode
    except OSError:
        return ask
    if not stat.S_ISREG(mode):
        return replace(ask, reads_stdin=not stat.S_ISCHR(mode))
    with open(0, "rb", closefd=False) as file:
        return replace(ask, reads_stdin=True, files={"standard input": file_digest(file)})
