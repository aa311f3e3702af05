"""What a parsed command plainly does that deserves a second look. Finding nothing proves nothing."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

RECURSIVE_DELETE = "Deletes recursively"
FORCE_PUSH = "Force-pushes, which can overwrite history"
RUNS_DOWNLOAD = "Runs code that it downloads"
AS_ROOT = "Runs as root or another user"
SYSTEM_WRITE = "Writes to a system path"

_ELEVATORS = {"sudo", "doas", "su", "pkexec", "run0"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"}
_INTERPRETERS = _SHELLS | {"python", "perl", "ruby", "node", "php", "eval", "source", "."}
_DOWNLOADERS = {"curl", "wget", "fetch"}

# Programs that run another: their options that take a value, and how many operands come before it.
_WRAPPERS = {
    "sudo": ("-u -g -p -C -D -h -R -T -U --user --group", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "xargs": ("-I -n -P -L -d -E -a -s", 0),
    "nice": ("-n", 0),
    "timeout": ("-s -k", 1),
    "ssh": ("-p -i -l -o -F -J -L -R -D", 1),
    **dict.fromkeys(("pkexec", "run0", "nohup", "time", "command", "exec", "setsid", "stdbuf", "busybox"), ("", 0)),
}
_CHANGES_EVERY_OPERAND = {"tee", "rm", "mv", "chmod", "chown", "chgrp", "truncate", "touch", "mkdir", "rmdir", "shred"}
_CHANGES_LAST_OPERAND = {"cp", "install", "ln", "rsync"}
_QUOTING = re.compile(r"""["'\\]""")
_SYSTEM_PATH = re.compile(
    r"/\*?$|/(etc|usr|s?bin|lib\w*|boot|sys|proc|opt|root|var(?!/tmp)|System|Library)(/|$)"
    r"|/dev/(?!null$|std(out|err)$|tty$|fd/|shm/)"
)


class Word(NamedTuple):
    value: str
    """With its quotes removed."""
    node: Node


class Call(NamedTuple):
    program: str
    arguments: list[Word]

    @property
    def values(self) -> list[str]:
        return [word.value for word in self.arguments]

    def has_option(self, letters: str, *names: str) -> bool:
        values = self.values
        options = values[: values.index("--")] if "--" in values else values
        return any(re.fullmatch(rf"-[a-zA-Z]*[{letters}][\w.]*", o) or o.startswith(names) for o in options)


def of(node: Node, text: str) -> Iterator[str]:
    if node.type == "command":
        for call in _calls(node, text):
            yield from _of_call(call, text)
            if _runs_stdin(call) and any(_downloads(redirect, text) for redirect in _redirects(node)):
                yield RUNS_DOWNLOAD
    elif node.type == "pipeline":
        downloaded = False
        for stage in node.named_children:
            if downloaded and any(_runs_stdin(call) for call in _calls(_command_of(stage), text)):
                yield RUNS_DOWNLOAD
            downloaded = downloaded or _downloads(stage, text)
    elif node.type == "file_redirect" and any(">" in child.type for child in node.children):
        target = node.child_by_field_name("destination")
        if target and _is_system(_word(target, text).value):
            yield SYSTEM_WRITE


def scripts_in(node: Node, text: str) -> Iterator[Word]:
    """Arguments that are themselves shell commands, as in `sh -c '…'`."""
    for call in _calls(node, text):
        if call.program in ("eval", "ssh"):
            yield from (word for word in call.arguments if " " in word.value)
        elif call.program in _SHELLS and _runs_stdin(call):
            fed = (part for redirect in _redirects(node) for part in redirect.named_children)
            yield from (Word(text[n.start_byte : n.end_byte], n) for n in fed if n.type == "heredoc_body")
        elif call.program in _SHELLS or call.program == "su":
            pairs = zip(call.values, call.arguments[1:], strict=False)
            yield from (word for option, word in pairs if re.fullmatch(r"-[a-z]*c[a-z]*", option))


def _of_call(call: Call, text: str) -> Iterator[str]:
    program, values = call.program, call.values
    if program in _ELEVATORS:
        yield AS_ROOT
    if (program == "rm" and call.has_option("rR", "--r")) or (program == "find" and "-delete" in values):
        yield RECURSIVE_DELETE
    if program == "git" and "push" in values and call.has_option("f", "--force", "--mirror", "+"):
        yield FORCE_PUSH
    if program in _INTERPRETERS and any(_downloads(word.node, text) for word in call.arguments):
        yield RUNS_DOWNLOAD
    if any(map(_is_system, _written(call))):
        yield SYSTEM_WRITE


def _written(call: Call) -> list[str]:
    operands = [value for value in call.values if not value.startswith("-")]
    if call.program in _CHANGES_EVERY_OPERAND or call.program.startswith("mkfs"):
        return operands
    if call.program in _CHANGES_LAST_OPERAND and "-t" in call.values[:-1]:
        return [call.values[call.values.index("-t") + 1]]
    if call.program in _CHANGES_LAST_OPERAND or (call.program == "sed" and call.has_option("i", "--in-place")):
        return operands[-1:]
    if call.program in _DOWNLOADERS:
        pairs = zip(call.values, call.values[1:], strict=False)
        return [path for option, path in pairs if re.fullmatch(r"-[a-zA-Z]*[oO]|--output", option)]
    return [value[3:] for value in operands if call.program == "dd" and value.startswith("of=")]


def _calls(node: Node, text: str) -> Iterator[Call]:
    """The program that a command names, and then each that it hands over to."""
    if node.type != "command" or not (name := node.child_by_field_name("name")):
        return
    words = [_word(each, text) for each in (name, *node.children_by_field_name("argument"), *_after_redirects(node))]
    for _ in range(8):
        if not words:
            return
        yield (call := Call(re.sub(r"(?<=python)[\d.]+$", "", posixpath.basename(words[0].value)), words[1:]))
        words = _handed_over(call)


def _redirects(command: Node) -> list[Node]:
    outer = command.parent if command.parent and command.parent.type == "redirected_statement" else None
    return [*command.children_by_field_name("redirect"), *(outer.children_by_field_name("redirect") if outer else ())]


def _after_redirects(command: Node) -> Iterator[Node]:
    """The grammar counts the arguments that follow a redirection as more of its targets."""
    for redirect in _redirects(command):
        yield from redirect.children_by_field_name("destination")[1:]


def _handed_over(call: Call) -> list[Word]:
    values = call.values
    if call.program == "find":
        return next((call.arguments[n + 1 :] for n, value in enumerate(values) if value.startswith("-exec")), [])
    if call.program not in _WRAPPERS:
        return []
    options, operands = _WRAPPERS[call.program]
    for n, value in enumerate(values):
        if not (value.startswith("-") or "=" in value or (n and values[n - 1] in options.split())):
            if not operands:
                return call.arguments[n:]
            operands -= 1
    return []


def _runs_stdin(call: Call) -> bool:
    if call.program in _SHELLS:
        return not call.has_option("c")
    return call.program in _INTERPRETERS and call.values[:1] in ([], ["-"])


def _downloads(node: Node, text: str) -> bool:
    """Whether this is a download, or a substitution of one."""
    nodes = [node]
    for _ in range(4):
        if any(call.program in _DOWNLOADERS for each in nodes for call in _calls(each, text)):
            return True
        nodes = [child for each in nodes for child in each.named_children]
    return False


def _command_of(stage: Node) -> Node:
    return stage.child_by_field_name("body") or stage


def _word(node: Node, text: str) -> Word:
    raw = text[node.start_byte : node.end_byte]
    try:
        # In double quotes a shell also drops the backslash before these two, and shlex does not.
        unquoted = (
            shlex.split(re.sub(r"\\([$`])", r"\1", raw) if raw[:1] == '"' else raw) if _QUOTING.search(raw) else [raw]
        )
        return Word(" ".join(unquoted), node)
    except ValueError:
        return Word(raw, node)


def _is_system(path: str) -> bool:
    return path.startswith("/") and _SYSTEM_PATH.match(posixpath.normpath("/" + path.lstrip("/"))) is not None
