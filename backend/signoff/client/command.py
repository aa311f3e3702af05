"""Describing a command so that an allow is bound to exactly what will run."""

import hashlib
import os
import re
import shutil
import socket
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from signoff.protocol.requests import ExecAsk

_INTERPRETER = re.compile(
    r"(?:(?:ba|da|z|k|fi|c|tc|a)?sh|python|pypy|node|nodejs|deno|bun|tsx|ruby|perl|php|lua|pwsh|Rscript|tclsh"
    r"|[gm]?awk|source|\.)[\d.]*"
)
_SCRIPT_SUFFIXES = {".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1"}
_SHELL_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s;&|()<>'"`]+)""")


def find_program(argv: Sequence[str], env: Mapping[str, str]) -> str | None:
    """The absolute path that a shell would run. Links are left as they are: some programs depend on that."""
    found = shutil.which(argv[0], path=env.get("PATH", os.environ.get("PATH")))
    return found and str(Path(found).absolute())


def describe(argv: Sequence[str], program: str | None, env: Mapping[str, str]) -> ExecAsk:
    """What running `program` with `argv` would do now, here, with `env` added to the environment."""
    by_path = [Path(program)] if program and ("/" in argv[0] or _has_shebang(Path(program))) else []
    scripts = {path.resolve() for path in (*by_path, *_scripts(argv))}
    return ExecAsk(
        command_argv=[printable(word) for word in argv],
        cwd=printable(str(Path.cwd())),
        host=printable(socket.gethostname()),
        env={printable(name): printable(value) for name, value in env.items()} or None,
        resolved_path=program and printable(str(Path(program).resolve())),
        files={printable(str(path)): _digest(path) for path in sorted(scripts)} or None,
        reads_stdin=_has_input(),
        unavailable_decisions=("allow-always",),
    )


def printable(text: str) -> str:
    r"""The protocol is UTF-8, and a path or argument need not be. Other bytes show as `\xff`."""
    return os.fsencode(text).decode("utf-8", "backslashreplace")


def _scripts(argv: Sequence[str]) -> Iterator[Path]:
    """Files among the words that would be run rather than read as data, wrappers and `sh -c` included."""
    interpreting = seeking = False
    for argument in argv:
        inner = _SHELL_WORD.findall(argument) if interpreting and not _is_file(argument) else []
        for word in ["".join(parts) for parts in inner] or [argument]:
            path = Path(word)
            if _INTERPRETER.fullmatch(word.rpartition("/")[2]) and not _has_shebang(path):
                interpreting = seeking = True
            elif _is_file(word):
                if seeking or (interpreting and path.suffix in _SCRIPT_SUFFIXES) or _is_runnable(word):
                    yield path
                seeking = False


def _is_file(word: str) -> bool:
    return os.path.isfile(word)  # noqa: PTH113  (Path.is_file raises on a word too long to be a name.)


def _is_runnable(word: str) -> bool:
    return "/" in word and os.access(word, os.X_OK) and _has_shebang(Path(word))


def _has_shebang(path: Path) -> bool:
    if not _is_file(str(path)) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(2) == b"#!"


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
