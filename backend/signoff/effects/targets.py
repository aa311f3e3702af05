"""Adding to a reading the paths and hosts that a word names."""

import glob
import posixpath
import re
from functools import lru_cache
from typing import Literal

from msgspec.structs import replace

from signoff.effects import places
from signoff.effects.reading import Argument, PathUse, Reading, Role, Unseen
from signoff.effects.words import GLOB, HOME, Word
from signoff.protocol.approvals import Flag
from signoff.protocol.facts import Lookup

Directories = frozenset[str | None]
"""Each directory that a command may run in, as a `Lookup.path`. `None` is one that is computed."""

HERE: Directories = frozenset({""})
ANYWHERE: Directories = frozenset({None})
REMOTE: Directories = frozenset({"\0"})
"""On another machine, or in a container."""

_LONGEST_PATH = 4096
_LONGEST_DIRECTORY = 512
_LONGEST_REMEMBERED = 200
_STREAMS = {"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty"}
_DATA_FILE = re.compile(
    r"\.(?:log|out|pid|lock|[ct]sv|jsonl|ndjson|parquet|db|sqlite3?|png|jpe?g|gif|mp[34]|pdf|txt|md|zip|tar|t?gz|xz)$",
    re.IGNORECASE,
)
_SOURCE_FILE = re.compile(r"\.(?:(?:ba|z)?sh|py|[cm]?[jt]sx?|rb|pl|php|ps1|lua|r|sql|awk|jar)$", re.IGNORECASE)
_FILE_NAME = re.compile(r"[\w./-]{4,}")
_INSIDE_A_WORD = re.compile(r"(?:[^;]*[=@]|.*[=@]|file://)(?P<after>[^;]++).*|(?P<before>.+?)::.*")
_READS_COMMANDS = re.compile(
    r"""(?:^|;)[ \t]*+(?:\\ir?|\\include|\\\.|\.read|source) ++["']?([\w./-]++)["']?[ \t]*+(?=;|$)""", re.MULTILINE
)
_PYTHON_IMPORT = re.compile(r"\b(?:from(?= ++[\w.]++ ++import\b)|import) ++(\w[\w.]*+)")
_NODE_IMPORT = re.compile(r"""\b(?:require|import|from)[ (]++["'](\.\.?/[\w./-]++)["']""")
_ON_A_HOST = re.compile(r"[^/:]++:")
_URL = re.compile(
    r"(?:(?i:https?)://)?(?:[\w.~:%-]*@)?(?P<host>(?:[A-Za-z0-9.-]+|\[[\da-fA-F:]+\])(?::\d+)?)(?=[/?#]|\Z)"
)


def inside(where: Directories, word: Word) -> Directories:
    """Where `cd` leads. It removes `..` without following links, as the shell does."""
    if where == REMOTE:
        return where
    path = None if GLOB in word.kinds else word.template()
    joined = (_join(directory, path) for directory in where)
    return frozenset(each and (each if "${" in each else posixpath.normpath(each)) for each in joined)


def is_stream(word: Word) -> bool:
    return word.value in _STREAMS


def add_path(reading: Reading, word: Word, role: Role, where: Directories, position: int | None = None) -> None:
    if word.is_literal and len(word.value) <= _LONGEST_REMEMBERED and (known := _literal(word.value, role, where)):
        group = len(reading.paths)
        for lookup in known:
            reading.paths.append(PathUse(lookup, role, group, reading.current_part, position))
    else:
        _add_any_path(reading, word, role, where, position)


@lru_cache(maxsize=4096)
def _literal(value: str, role: Role, where: Directories) -> tuple[Lookup, ...]:
    """The lookups of a word that adds nothing else to a reading. Most words are such, and come again and again."""
    _add_any_path(reading := Reading(), Word.of(value), role, where, None)
    is_plain = not reading.has_unknown_target and len({use.group for use in reading.paths}) == 1
    return tuple(use.lookup for use in reading.paths) if is_plain else ()


def _add_any_path(reading: Reading, word: Word, role: Role, where: Directories, position: int | None) -> None:
    is_certain = role not in ("maybe", "argument", "program")
    if is_stream(word) or (word.value == "-" and role != "write") or (word.is_process and role != "script"):
        return
    if not is_certain and (not word.value or len(word.value) > _LONGEST_PATH or "\n" in word.value):
        return
    template, is_glob = word.template(), GLOB in word.kinds
    if role == "program":
        paths = [template] if where != REMOTE else []
    elif where == REMOTE or len(word.value) > _LONGEST_PATH:
        paths = [None]
    else:
        paths = [
            _join(directory and (glob.escape(directory) if is_glob else directory), template) for directory in where
        ]
    group = len(reading.paths)
    for path in paths:
        if path is not None:
            lookup = Lookup(path=path, glob=is_glob, on_path=role == "program", digest=_digest(word.value, role))
            reading.paths.append(PathUse(lookup, role, group, reading.current_part, position))
    if None in paths or not word.is_known:
        _add_unnamed(reading, word, role, is_remote=where == REMOTE)
    if not is_certain and (found := _INSIDE_A_WORD.fullmatch(word.value)):
        add_path(reading, word[slice(*found.span(str(found.lastgroup)))], role, where, position)


def add_directory(reading: Reading, word: Word, where: Directories) -> Directories:
    """Returns where it leads. With a link before `..`, that depends on the program, so both places are added."""
    add_path(reading, word, "directory", where)
    arrived = inside(where, word)
    if ".." in word.value and where != REMOTE:
        group = len(reading.paths)
        reading.paths += (
            PathUse(Lookup(path=path), "directory", group, reading.current_part) for path in arrived if path
        )
    return arrived


def add_files_named_in(reading: Reading, code: Word, where: Directories) -> None:
    r"""Inline code is not read, but it may load a file by name, as psql's `\i m.sql` does."""
    for name in dict.fromkeys(_READS_COMMANDS.findall(code.value)):
        add_path(reading, Word.of(name), "script", where)
    if where == REMOTE:
        return
    names = [name for name in _FILE_NAME.findall(code.value) if _SOURCE_FILE.search(name)]
    names += (name + ending for name in _NODE_IMPORT.findall(code.value) for ending in (".js", ".ts", "/index.js"))
    for name in dict.fromkeys(names):
        add_path(reading, Word.of(name), "maybe", where)
    for name in dict.fromkeys(_PYTHON_IMPORT.findall(code.value)):
        add_module(reading, name, where)


def add_module(reading: Reading, name: str, where: Directories, position: int | None = None) -> None:
    """The files that a Python module may be, if it is not an installed one."""
    for ending in (".py", "/__main__.py", "/__init__.py"):
        add_path(reading, Word.of(name.replace(".", "/") + ending), "maybe", where, position)


def add_files_run_unasked(reading: Reading, patterns: str, arguments: list[Argument], where: Directories) -> None:
    """`patterns` is a row's `runs`."""
    for pattern in patterns.split():
        if not pattern.startswith("{}"):
            add_path(reading, Word.pattern(pattern), "maybe", where)
            continue
        for argument in arguments:
            if argument.role in ("maybe", "other") and argument.word.is_literal and argument.word.value:
                add_path(reading, Word.pattern(pattern.removeprefix("{}/")), "maybe", inside(where, argument.word))


def add_copies(reading: Reading, arguments: list[Argument], where: Directories) -> None:
    """Where each file lands if the destination of `cp` or `mv` is a folder. A link may be waiting there."""
    paths = [argument for argument in arguments if argument.role in ("read", "write")]
    if not paths:
        return
    destination = next((argument for argument in paths if argument.option), paths[-1])
    folder = destination.word
    if len(folder.value) > _LONGEST_DIRECTORY:
        reading.has_unknown_target = True
        return
    for source in (argument.word for argument in paths if argument is not destination):
        name = source[source.value.rstrip("/").rfind("/") + 1 :]
        if folder.value and folder.is_known and name.is_known and HOME not in name.kinds:
            joined = Word.joined([folder, name])
            add_path(reading, replace(joined, value=f"{folder.value}/{name.value}"), "write", where)


def add_marker(reading: Reading, name: str, where: Directories) -> None:
    """Look for a row's `marker` in each directory that the command has moved to, and in the folders on the way."""
    for directory in where - HERE - REMOTE:
        for steps_up in range(directory.count("/") + 2 if directory else 0):
            lookup = Lookup(path=f"{directory}/{'../' * steps_up}{name}")
            reading.paths.append(PathUse(lookup, "program", len(reading.paths), reading.current_part))


def add_local_or_remote_path(
    reading: Reading, word: Word, role: Role, where: Directories, position: int | None
) -> None:
    """As `scp` takes it, for which `host:path` is on another machine."""
    if host := _ON_A_HOST.match(word.value):
        _add_unnamed(reading, word[host.end() :], role, is_remote=True)
    else:
        add_path(reading, word, role, where, position)


def add_host(reading: Reading, word: Word) -> None:
    found = _URL.match(word.value)
    if found and not word.kinds[: found.end() + 1].strip(" *"):
        reading.hosts.append(found["host"].lower())
    else:
        reading.has_unknown_target = True


def _add_unnamed(reading: Reading, word: Word, role: Role, *, is_remote: bool) -> None:
    """The requester cannot look it up, so all that is known of it is how it is written."""
    reading.has_unknown_target = True
    if role == "script" or (role in ("maybe", "argument") and not is_remote and _SOURCE_FILE.search(word.value)):
        reading.unseen.append(Unseen.UNNAMED_SCRIPT)
    if role != "program" and places.is_protected(word.value):
        reading.flags.add(Flag.PROTECTED_PATH)
    if role == "write" and places.is_system(word.value):
        reading.flags.add(Flag.SYSTEM_WRITE)


def _join(directory: str | None, path: str | None) -> str | None:
    if path is None or path.startswith(("/", "${")):
        return path
    if directory is None or len(directory) > _LONGEST_DIRECTORY:
        return None
    return posixpath.join(directory, path) if directory else path


def _digest(name: str, role: Role) -> Literal["always", "if-script"] | None:
    """An unknown program may run any file that is not plainly data. A script's argument must look like code."""
    if role == "script" or (role == "maybe" and not _DATA_FILE.search(name)):
        return "always"
    if role == "argument" and _SOURCE_FILE.search(name):
        return "always"
    return "if-script" if role in ("program", "maybe", "argument") else None
