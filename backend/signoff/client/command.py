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


def find_program(argv: Sequence[str], env: Mapping[str, str]) -> str | None:
    """The absolute path that a shell would run. Links are left as they are: some programs depend on that."""
    found = shutil.which(argv[0], path=env.get("PATH", os.environ.get("PATH")))
    return found and str(Path(found).absolute())


def describe(argv: Sequence[str], program: str | None, env: Mapping[str, str]) -> ExecAsk:
    """What running `program` with `argv` would do now, here, with `env` added to the environment."""
    by_path = [Path(program)] if program and ("/" in argv[0] or has_shebang(Path(program))) else []
    scripts = sorted({path.resolve() for path in (*by_path, *scripts_of(argv))})
    files = {printable(str(path)): _digest(path) for path in scripts[:_MOST_NAMED]}
    if rest := scripts[_MOST_NAMED:]:
        together = "".join(f"{printable(str(path))}\0{_digest(path)}" for path in rest)
        files[f"and {len(rest)} more"] = hashlib.sha256(together.encode()).hexdigest()
    return ExecAsk(
        command_argv=[printable(word) for word in argv],
        cwd=printable(str(Path.cwd())),
        host=printable(socket.gethostname()),
        env={printable(name): printable(value) for name, value in env.items()} or None,
        resolved_path=program and printable(str(Path(program).resolve())),
        files=files or None,
        reads_stdin=_has_input(),
        unavailable_decisions=("allow-always",),
    )


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:  # It may still be run, by sudo or with only the execute bit.
        details = path.stat()
        return f"unreadable:{details.st_ino}:{details.st_size}:{details.st_ctime_ns}"


def _has_input() -> bool:
    """Whether stdin is a pipe, a file or a socket, and not a terminal or /dev/null."""
    try:
        return not stat.S_ISCHR(os.fstat(0).st_mode)
    except OSError:
        return False
