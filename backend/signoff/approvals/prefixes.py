"""The prefixes that a command could be granted by. Only one simple command has any."""

import re
from itertools import takewhile

import tree_sitter_bash
from tree_sitter import Language, Parser

_BASH = Language(tree_sitter_bash.language())

_MOST_CHARACTERS = 4096
_MOST_WORDS = 3
_LITERALS = {"command_name", "word", "number", "raw_string", "string", "string_content", "concatenation", '"'}
_PLAIN_WORD = re.compile(r"[A-Za-z0-9_./][A-Za-z0-9_./:@+-]*")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_NEVER = re.compile(r"[$`\\\x00-\x1f\x7f]")
# Outside quotes each of these ends a simple command, and some take the parser quadratic time.
_NEVER_BARE = re.compile(r"[;&|<>(){}\[\]#!'\"]")

# Given any arguments, these run anything.
_RUNS_ANYTHING = re.compile(
    r"""(?: (?:ba|da|z|k|mk|fi|c|tc|a|rba|pw|tcl|wi|xon)?sh | nu | busybox | toybox | powershell | cmd
      | i?python | pypy | node | nodejs | deno | bun | tsx | ts-node | ruby | irb | perl | php | lua | luajit
      | r | rscript | java | julia | osascript | expect | [gmn]?awk | g?sed | sqlite | psql | mysql | gdb
      | vim? | nvim | emacs | ed | sudo | doas | su | pkexec | run0 | runuser | sg | env | exec | eval | source | \.
      | command | builtin | trap | alias | xargs | parallel | find | nohup | nice | ionice | chrt | taskset | time
      | timeout | watch | setsid | stdbuf | flock | chroot | unshare | nsenter | bwrap | strace | ltrace | script
      | screen | tmux | at | batch | crontab | systemd-run | ssh | mosh | rsync | tar | npx | bunx | pnpx | uvx
      | pipx | xvfb-run | caffeinate | signoff
    ) [\d.-]* (?:\.exe)?""",
    re.VERBOSE | re.IGNORECASE,
)
# These run anything through some subcommand, so a prefix must name one, and not one of those.
_HAS_SUBCOMMANDS = re.compile(
    r"git|npm|pnpm|yarn|pip[\d.]*|uv|poetry|pdm|conda|cargo|go|make|just|bundle|docker|podman|kubectl|nix|mise|direnv"
)
_RUNNERS = {
    "run",
    "exec",
    "x",
    "dlx",
    "shell",
    "tool",
    "compose",
    "container",
    "config",
    "submodule",
    "bisect",
    "debug",
}


def prefixes(command: str, resolved_path: str | None) -> tuple[str, ...]:
    """Its first plain words, one more at a time: `git status -s` gives only `git status`."""
    words = _simple_words(command)
    plain = list(takewhile(_PLAIN_WORD.fullmatch, words[:_MOST_WORDS]))
    if not plain:
        return ()
    programs = [path.rpartition("/")[2] for path in (plain[0], resolved_path or "")]
    if any(map(_RUNS_ANYTHING.fullmatch, programs)):
        return ()
    if not _HAS_SUBCOMMANDS.fullmatch(programs[0]):
        return tuple(" ".join(plain[:count]) for count in range(1, len(plain) + 1))
    if plain[1:] and plain[1] in _RUNNERS:
        is_named_script = programs[0] in ("npm", "pnpm", "yarn") and plain[1] == "run" and plain[2:]
        return (" ".join(plain),) if is_named_script else ()
    return tuple(" ".join(plain[:count]) for count in range(2, len(plain) + 1))


def _simple_words(command: str) -> list[str]:
    """The words as written, if this is one command with no assignment, redirection or expansion."""
    if len(command) > _MOST_CHARACTERS or _NEVER.search(command):
        return []
    if _NEVER_BARE.search(_QUOTED.sub("", command)):
        return []
    source = command.encode("ascii", "replace")
    root = Parser(_BASH).parse(source).root_node
    if root.has_error or [child.type for child in root.children] != ["command"]:
        return []
    nodes = words = root.children[0].children
    while nodes:
        if any(node.type not in _LITERALS for node in nodes):
            return []
        nodes = [child for node in nodes for child in node.children]
    return [source[word.start_byte : word.end_byte].decode() for word in words]
