"""Finding the files that a command would run, as opposed to those that it would read as data."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

_SHELL = re.compile(r"(?:ba|da|z|k|fi|c|tc|a)?sh|su")
_INTERPRETER = re.compile(r"(?:python|pypy|node|nodejs|deno|bun|tsx|ruby|perl|php|lua|pwsh|Rscript|tclsh)[\d.]*")
_SUFFIXES = {".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1"}
_SEPARATORS = ";&|()`\n"
_DEEPEST = 8


def scripts_of(argv: Sequence[str], folders: Sequence[Path] = (Path(),), depth: int = 0) -> Iterator[Path]:
    """Looks through wrappers such as `sudo` and `env`, and into `sh -c`. `folders` are where it may run."""
    interpreter, seeking = "", False
    for position, word in enumerate(argv):
        name = word.rpartition("/")[2]
        files = [folder / word for folder in folders if _is_file(folder / word)]
        if _SHELL.fullmatch(interpreter) and re.fullmatch(r"-[a-z]*c[a-z]*", argv[position - 1]):
            yield from _in_shell_text(word, folders, depth)
            interpreter, seeking = "", False
        elif _SHELL.fullmatch(name) or _INTERPRETER.fullmatch(name) or (position == 0 and word in (".", "source")):
            interpreter, seeking = name, True
            yield from filter(has_shebang, files if "/" in word else ())  # Such as a version manager's shim.
        elif word in ("-c", "-e", "-m") and not _SHELL.fullmatch(interpreter):
            seeking = False  # The program is inline or a module, so a file that follows is its input.
        else:
            runs = seeking or (interpreter and Path(name).suffix in _SUFFIXES) or (position == 0 and "/" in word)
            yield from (f for f in files if runs or ("/" in word and os.access(f, os.X_OK) and has_shebang(f)))
            seeking = seeking and not files


def has_shebang(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(2) == b"#!"
    return False


def _in_shell_text(text: str, folders: Sequence[Path], depth: int) -> Iterator[Path]:
    lexer = shlex.shlex(text.replace("\\\n", ""), posix=True, punctuation_chars=_SEPARATORS + "<>")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    words = []
    with suppress(ValueError):  # A quote that never closes. What came before it still counts.
        for word in lexer if depth < _DEEPEST else ():
            words.append(os.path.expanduser(os.path.expandvars(word)))  # noqa: PTH111  (Path's raises on an unknown user.)
    for separator, group in groupby(words, lambda word: bool(word) and not word.strip(_SEPARATORS)):
        if not separator:
            command = list(group)
            if command[0] in ("cd", "pushd"):
                # It may fail, or be in a subshell, so the folders before it still count.
                folders = [*folders, *(folder / command[-1] for folder in folders)][:64]
            yield from scripts_of(command, folders, depth + 1)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  (Path's raises on a word too long to be a name.)
