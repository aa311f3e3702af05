"""Describing a command so that an allow is bound to exactly what will run."""

import hashlib
import os
import shutil
import socket
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from signoff.client.scripts import has_shebang, scripts_of
from signoff.client.text import printable
from signoff.protocol.requests import ExecAsk

_MOST_NAMED = 20


def find_program(argv: Sequence[str], env: Mapping[str, str], folder: Path = Path()) -> str | None:
    """The absolute path that a shell would run. Links are left as they are: some programs depend on that."""
    search = env.get("PATH", os.environ.get("PATH"))
    found = shutil.which(os.path.join(folder, argv[0]) if "/" in argv[0] else argv[0], path=search)  # noqa: PTH118
    return found and str(Path(found).absolute())


def describe_command(command: str | Sequence[str], cwd: str | None, env: Mapping[str, str]) -> ExecAsk:
    """What running shell text or an argv would do now, in `cwd`, with `env` added to the environment."""
    folder = Path(cwd or "").absolute()
    argv = ["sh", "-c", command] if isinstance(command, str) else command
    program = find_program(argv, env, folder) if argv and not isinstance(command, str) else None
    by_path = [Path(program)] if program and ("/" in argv[0] or has_shebang(Path(program))) else []
    scripts = sorted({path.resolve() for path in (*by_path, *scripts_of(argv, [folder]))})
    files = {printable(str(path)): _digest(path) for path in scripts[:_MOST_NAMED]}
    if rest := scripts[_MOST_NAMED:]:
        together = "".join(f"{printable(str(path))}\0{_digest(path)}" for path in rest)
        files[f"and {len(rest)} more"] = hashlib.sha256(together.encode()).hexdigest()
    return ExecAsk(
        command=printable(command) if isinstance(command, str) else None,
        command_argv=None if isinstance(command, str) else [printable(word) for word in argv],
        cwd=printable(str(folder)),
        host=printable(socket.gethostname()),
        env={printable(name): printable(value) for name, value in env.items()} or None,
        resolved_path=program and printable(str(Path(program).resolve())),
        files=files or None,
    )


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:  # It may still be run, by sudo or with only the execute bit.
        details = path.stat()
        return f"unreadable:{details.st_ino}:{details.st_size}:{details.st_ctime_ns}"


def has_input() -> bool:
    """Whether stdin is a pipe, a file or a socket, and not a terminal or /dev/null."""
    try:
        return not stat.S_ISCHR(os.fstat(0).st_mode)
    except OSError:
        return False
