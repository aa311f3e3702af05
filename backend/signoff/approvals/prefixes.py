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

_INTERPRETER = re.compile(
    r"""(?: (?:ba|da|z|k|mk|fi|c|tc|a|rba|pw|tcl|wi|xon)?sh | busybox | toybox | powershell | i?python | pypy
      | node | nodejs | deno | bun | tsx | ts-node | ruby | irb | perl | php | lua | luajit | rscript | java | julia
      | osascript | [gmn]?awk
    ) (?:[\d.-]+[a-z]?)? (?:\.exe)?""",
    re.VERBOSE | re.IGNORECASE,
)
# Given the right arguments, these run anything too.
_WRAPPER = re.compile(
    r"""(?: nu | cmd | r | expect | g?sed | sqlite | psql | mysql | gdb | lldb | valgrind | perf | vim? | nvim | emacs
      | ed | sudo | doas | su | pkexec | run0 | runuser | sg | gosu | su-exec | setpriv | fakeroot | g?env | cross-env
      | dotenv | exec | eval | source | \. | command | builtin | coproc | trap | alias | g?xargs | parallel | g?find
      | nohup | nice | ionice | chrt | taskset | numactl | prlimit | time | g?timeout | watch | entr | hyperfine
      | setsid | stdbuf | unbuffer | flock | chroot | unshare | nsenter | bwrap | firejail | strace | ltrace | script
      | screen | tmux | at | batch | crontab | systemd-run | ssh | sshpass | mosh | rsync | tar | proxychains | npx
      | bunx | pnpx | uvx | pipx | xvfb-run | caffeinate | signoff
    ) [\d.-]*""",
    re.VERBOSE | re.IGNORECASE,
)
# These run anything through some subcommand, so a prefix must name one, and not one of those.
_HAS_SUBCOMMANDS = re.compile(
    r"git|npm|pnpm|yarn|pip[\d.]*|uv|poetry|pdm|conda|cargo|go|make|just|bundle|docker|podman|kubectl|nix|mise|direnv"
)
_RUNNER = re.compile(r"run|run-script|r|exec|e|x|dlx|shell|tool|compose|container|config|submodule|bisect|debug")


def prefixes(command: str, resolved_path: str | None) -> tuple[str, ...]:
    """Its first plain words, one more at a time: `git status -s` gives only `git status`."""
    words = _simple_words(command)
    plain = list(takewhile(_PLAIN_WORD.fullmatch, words[:_MOST_WORDS]))
    if not plain:
        return ()
    programs = [path.rpartition("/")[2] for path in (plain[0], resolved_path or "")]
    # An interpreter among the arguments gives away a wrapper that is not on the list.
    names = [*programs, *(word.strip("'\"").rpartition("/")[2] for word in words)]
    if any(map(_WRAPPER.fullmatch, programs)) or any(map(_INTERPRETER.fullmatch, names)):
        return ()
    if words[1:] and _RUNNER.fullmatch(words[1].strip("'\"")):
        is_named_script = programs[0] in ("npm", "pnpm", "yarn") and plain[1:2] == ["run"] and plain[2:]
        return (" ".join(plain),) if is_named_script else ()
    shortest = 2 if _HAS_SUBCOMMANDS.fullmatch(programs[0]) else 1
    return tuple(" ".join(plain[:count]) for count in range(shortest, len(plain) + 1))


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
