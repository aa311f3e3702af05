"""Answering the gateway's questions about this machine: real paths, scripts, the project and the environment."""

# pathlib raises on a name that is too long, and does not treat `..` and globs as a shell does.
# ruff: noqa: PTH100, PTH111, PTH114, PTH116, PTH118, PTH123, PTH207

import glob
import hashlib
import os
import re
import shutil
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from string import Template
from typing import BinaryIO, Literal

from signoff.client.text import printable
from signoff.protocol.facts import MOST_MATCHES, Facts, Found, Lookup
from signoff.protocol.requests import Ask
from signoff.state.folder import StateFolder

_MOST_HASHED_BYTES = 64 * 1024 * 1024
# A repository in the reftable format keeps its branch elsewhere, and has `.invalid` here.
_HEAD = re.compile(r"ref: refs/heads/(?P<branch>[^.\s]\S*)\s+|(?P<commit>[0-9a-f]{7})[0-9a-f]{33,57}\s*")
_SETTINGS_FOLDERS = ("CLAUDE_CONFIG_DIR", "CODEX_HOME")


def gather(ask: Ask, lookups: Sequence[Lookup]) -> Facts:
    cwd = os.path.abspath(ask.cwd or "")
    env = {**os.environ, **(ask.env or {})}
    home, directory = os.path.realpath(os.path.expanduser("~")), os.path.realpath(cwd)
    protected = [str(StateFolder.locate().path), *filter(None, map(env.get, _SETTINGS_FOLDERS))]
    variables = env | {"HOME": os.path.expanduser("~"), "PWD": cwd}
    return Facts(
        found=tuple(_look_up(lookup, cwd, variables) for lookup in lookups),
        directory=printable(directory),
        project=tuple(map(printable, _project_roots(directory, home))),
        home=printable(home),
        temporary=_real_paths(["/tmp", "/var/tmp", env.get("TMPDIR") or "/tmp"]),
        protected=_real_paths(protected),
        environment={printable(name): _variable_digest(name, value) for name, value in env.items() if name},
    )


def file_digest(file: BinaryIO) -> str:
    """A hash of the content. For a very large file: its inode, size and change time, which cannot be set back."""
    details = os.fstat(file.fileno())
    if details.st_size > _MOST_HASHED_BYTES:
        return _identity(details)
    return hashlib.sha256(os.pread(file.fileno(), details.st_size, 0)).hexdigest()


def open_regular(path: str | Path) -> BinaryIO:
    """Open a file to read. Raises `OSError` for a pipe or a device, where reading could wait for ever."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(f"{path} is not a regular file")
    return open(path, "rb")


def branch_of(directory: str) -> str | None:
    """The branch that is checked out there, or the start of the commit's id if there is none."""
    with suppress(OSError, ValueError):
        start, home = Path(os.path.realpath(directory)), Path(os.path.realpath(os.path.expanduser("~")))
        for folder in (start, *start.parents):
            if home.is_relative_to(folder):
                break
            if os.path.lexists(folder / ".git"):
                with open_regular(_git_folder(folder) / "HEAD") as file:
                    head = _HEAD.fullmatch(os.fsdecode(file.read(1024)))
                return (head["branch"] or head["commit"]) if head else None
    return None


def _look_up(lookup: Lookup, cwd: str, variables: Mapping[str, str]) -> tuple[Found, ...] | None:
    path = Template(lookup.path).safe_substitute(variables)
    if "\0" in path:
        return None
    if lookup.on_path:
        search = os.pathsep.join(os.path.join(cwd, each) for each in os.get_exec_path(variables))
        names = [*filter(None, [shutil.which(path, path=search)])]
    elif lookup.glob:
        names = sorted(islice(glob.iglob(path, root_dir=cwd), MOST_MATCHES + 1))
        # A shell passes on a pattern that matches nothing.
        names = names or [path]
    else:
        names = [path]
    found = tuple(_describe(os.path.join(cwd, name), lookup.digest) for name in names[:MOST_MATCHES])
    if lookup.digest is None:  # `rm` and `sed -i` act on a link itself, and not on what it leads to.
        found += tuple(_link_itself(each.path) for each in found if os.path.islink(each.path))
    is_exact = all("\\x" not in each.real for each in found)  # Two escaped names could look alike.
    return found if is_exact and len(names) <= MOST_MATCHES else None


def _describe(path: str, wanted: Literal["always", "if-script"] | None) -> Found:
    real, digest = os.path.realpath(path), None
    kind: Literal["file", "folder", "absent", "nowhere"]
    try:
        details = os.stat(real)
    except OSError:
        kind = "absent" if os.path.lexists("/" + real.split("/")[1]) else "nowhere"
    else:
        kind = "folder" if stat.S_ISDIR(details.st_mode) else "file"
        if wanted and stat.S_ISREG(details.st_mode):
            digest = _digest(real, details, always=wanted == "always")
    return Found(path=printable(path), real=printable(real), kind=kind, digest=digest)


def _link_itself(path: str) -> Found:
    folder, name = os.path.split(path)
    return Found(path=path, real=printable(os.path.join(os.path.realpath(folder), name)), kind="file")


def _digest(path: str, details: os.stat_result, *, always: bool) -> str | None:
    is_executable = bool(details.st_mode & 0o111)
    with suppress(OSError), open(path, "rb") as file:
        head = b"" if always else file.read(512)
        return file_digest(file) if always or head.startswith(b"#!") or (is_executable and b"\0" not in head) else None
    # A file that cannot be read may still be run, by sudo or with only the execute bit.
    return _identity(details) if always else None


def _identity(details: os.stat_result) -> str:
    return f"unreadable:{details.st_ino}:{details.st_size}:{details.st_ctime_ns}"


def _variable_digest(name: str, value: str) -> str:
    if name == "PATH":  # Ignore symlinks and repeats, which differ from one terminal to the next.
        entries = (os.path.realpath(entry) if entry[:1] == "/" else entry for entry in value.split(os.pathsep))
        value = os.pathsep.join(dict.fromkeys(entries))
    return hashlib.blake2b(os.fsencode(value), digest_size=12).hexdigest()


def _real_paths(paths: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(printable(os.path.realpath(path)) for path in paths))


def _project_roots(directory: str, home: str) -> list[str]:
    """The root of the git repository that holds `directory`, then its worktrees. With none, `directory` itself.

    The home folder, its parents and `/` are never a project.
    """
    start, too_wide = Path(directory), {Path(home), *Path(home).parents}
    for folder in (start, *start.parents):
        if folder in too_wide:
            break
        if os.path.lexists(folder / ".git"):
            return [str(root) for root in _checkouts(folder) if root not in too_wide]
        if (folder / "HEAD").is_file() and any((folder / name).is_file() for name in ("config", "commondir")):
            return []  # A bare repository, whose settings can name programs for git to run.
    return [] if start in too_wide else [directory]


def _checkouts(folder: Path) -> list[Path]:
    """The main checkout and its worktrees. A worktree counts only if it and the repository point to each other."""
    own = _git_folder(folder)
    shared = own.parent.parent if own.parent.name == "worktrees" else own
    checkouts = [shared.parent] if shared.name == ".git" else []
    for link in sorted(shared.glob("worktrees/*/gitdir")):
        with suppress(OSError, ValueError):
            worktree = (link.parent / os.fsdecode(link.read_bytes().strip())).resolve().parent
            checkouts += [worktree] if _git_folder(worktree) == link.parent else []
    return checkouts if folder in checkouts else [folder]


def _git_folder(checkout: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that holds the path of the git folder."""
    with suppress(OSError, ValueError):
        return (checkout / os.fsdecode((checkout / ".git").read_bytes().removeprefix(b"gitdir:").strip())).resolve()
    return checkout / ".git"
