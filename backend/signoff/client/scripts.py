"""Finding the files that a command would run, as opposed to those that it would read as data."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

_SHELL = re.compile(r"(?:ba|da|z|k|fi|c|tc|a)?sh|su")
_INTERPRETER = re.compile(r"(?:python|pypy|node|nodejs|deno|bun|tsx|ruby|perl|php|lua|pwsh|Rscript|tclsh)[\d.]*t?")
_RUNNERS = ("run", "exec", "npx", "uvx")
_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1")
_DEEPEST = 8
_MOST_FOLDERS = 16

# A quote that never closes is skipped, so that what follows it is still looked at.
_TOKEN = re.compile(
    r"""
      \#.* | \\\n
    | (?<!<) <<-?[ ]* ['"]? (?P<heredoc> \w++ ) ['"]?
    | (?P<word> (?: [^\s'"\\;&|()<>`]++ | \\. | '[^']*+' | "(?:[^"\\]++|\\(?s:.))*+" )++ )
    | (?P<separator> [;&|()`\n]++ )
    """,
    re.VERBOSE,
)
_QUOTING = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)


def scripts_of(argv: Sequence[str], folders: Sequence[Path], depth: int = 0) -> Iterator[Path]:
    """Looks through wrappers such as `sudo` and `env`, and into `sh -c`. `folders` are where it may run."""
    interpreter, seeking = "", False
    for position, word in enumerate(argv):
        name = word.rpartition("/")[2]
        if _SHELL.fullmatch(interpreter) and re.fullmatch(r"-[a-z]*c[a-z]*", argv[position - 1]):
            yield from _in_shell_text(word, folders, depth)
            interpreter, seeking = "", False
        elif _runs_files(word) or (position == 0 and word in (".", "source")):
            interpreter, seeking = name, True
            yield from filter(has_shebang, _files(word, folders) if "/" in word else ())  # Such as a shim.
        elif word in ("-c", "-e", "-m") and not _SHELL.fullmatch(interpreter):
            seeking = False  # The program is inline or a module, so a file that follows is its input.
        elif word in _RUNNERS and not interpreter:
            interpreter = word
        elif seeking or (interpreter and name.endswith(_SUFFIXES)) or (position == 0 and "/" in word):
            yield from (files := _files(word, folders))
            seeking = seeking and not files
        elif "/" in word:
            yield from (file for file in _files(word, folders) if os.access(file, os.X_OK) and has_shebang(file))
        elif position == 0 and (found := shutil.which(word)) and has_shebang(Path(found)):
            yield Path(found)


def has_shebang(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(2) == b"#!"
    return False


def _in_shell_text(text: str, folders: Sequence[Path], depth: int) -> Iterator[Path]:
    piped: list[str] = []
    for command, heredoc, ending in _commands(text) if depth < _DEEPEST else ():
        if command[0] in ("cd", "pushd"):
            # It may fail, or be in a subshell, so the folders before it still count.
            folders = [*folders, *(path for folder in folders if os.path.isdir(path := folder / command[-1]))]  # noqa: PTH112
            folders = folders[-_MOST_FOLDERS:]
        yield from scripts_of(command, folders, depth + 1)
        if _runs_files(command[-1]):  # With no operand, it runs what it is fed.
            yield from (file for word in piped for file in _files(word, folders))
            yield from _in_shell_text(heredoc, folders, depth + 1) if _SHELL.fullmatch(command[-1]) else ()
        piped = command[1:] if ending == "|" else []


def _commands(text: str) -> Iterator[tuple[list[str], str, str]]:
    """Each command's words, the here-document that it is fed, and the separator after it."""
    words: list[str] = []
    text, position, delimiter = f"{text}\n", 0, None
    while token := _TOKEN.search(text, position):
        position, delimiter = token.end(), token["heredoc"] or delimiter
        if token["word"]:
            words.append(_expanded(token["word"]))
        elif separator := token["separator"]:
            body = ""
            if delimiter and "\n" in separator:
                end = re.compile(rf"^\t*{delimiter}$|\Z", re.MULTILINE).search(text, position)
                body, position = (text[position : end.start()], end.end()) if end else ("", position)
                delimiter = None
            if words:
                yield words, body, separator
            words = []


def _expanded(word: str) -> str:
    bare = _QUOTING.sub(lambda found: found[1] or found[3] or re.sub(r'\\(["$`\\])', r"\1", found[2] or ""), word)
    return os.path.expanduser(os.path.expandvars(bare))  # noqa: PTH111  (Path's raises on an unknown user.)


def _runs_files(word: str) -> bool:
    name = word.rpartition("/")[2]
    return bool(_SHELL.fullmatch(name) or _INTERPRETER.fullmatch(name))


def _files(word: str, folders: Sequence[Path]) -> list[Path]:
    # Path's own test raises on a word too long to be a name.
    return [folder / word for folder in folders if os.path.isfile(folder / word)]  # noqa: PTH113
