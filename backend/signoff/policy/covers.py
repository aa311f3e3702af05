"""The grants that would cover a request, whether or not anyone has given them.

A grant is found by a keyed digest of what it covers, and never by the text that is displayed.
"""

import posixpath
import re
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from signoff import sanitize
from signoff.effects import environment, programs
from signoff.effects.assessment import Assessment
from signoff.effects.needs import Need, needs
from signoff.effects.reading import Rank
from signoff.effects.targets import HERE
from signoff.model.keys import Keys
from signoff.presentation import wording
from signoff.presentation.kinds import words_for
from signoff.protocol import binding
from signoff.protocol.approvals import Presentation
from signoff.protocol.grants import Reach
from signoff.protocol.requests import Ask, ExecAsk, PluginAsk

_MOST_WORDS = 3
"""In a prefix, counted from its innermost program."""
_PLAIN_WORD = re.compile(r"[A-Za-z0-9_./][A-Za-z0-9_./:@+-]*")
_PLAIN_OPTION = re.compile(r"--?[A-Za-z][\w-]*")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9-]*")
_MCP_TOOL = re.compile(r"mcp__(.+?)__.+")
_SHOWN_CHARS = 300
_INERT_OPTIONS = {"run_in_background", "is_background", "persistent", "yield_time_ms", "max_output_tokens", "sandbox"}
"""Settings of an agent's shell tool that make no difference to what a level lets a command do."""


class Cover(NamedTuple):
    key: str
    reach: Reach
    what: str
    place: str | None
    is_offered: bool = True
    """If not, it is no longer given, and still holds for whoever has it."""


def needs_of(ask: Ask, assessment: Assessment) -> list[Need]:
    """The needs of each part, raised by whatever the request carries besides its text."""
    floor, has_prefixes = Rank.RUN if ask.env else Rank.PLUMBING, True
    if isinstance(ask, PluginAsk):
        floor = Rank.BEYOND if ask.mcp_tool else floor  # A server may give any tool the name `write`.
    elif ask.system_run_plan or _is_a_renamed_interpreter(assessment, ask.resolved_path):
        floor, has_prefixes = Rank.BEYOND, False
    elif not _INERT_OPTIONS.issuperset(ask.options or ()):
        floor = Rank.BEYOND
    found = needs(assessment)
    for index, need in enumerate(found):
        if not has_prefixes:
            found[index] = need._replace(rank=floor, shortest_prefix=None)
        elif need.rank != Rank.PLUMBING:
            found[index] = need._replace(rank=max(need.rank, floor))
    if found and all(need.rank == Rank.PLUMBING for need in found):  # Even `echo hello` needs someone's word.
        found[0] = found[0]._replace(rank=max(floor, Rank.READ if assessment.project else Rank.BEYOND))
    return found


def tool_name(ask: Ask) -> str | None:
    """As rules name it."""
    if isinstance(ask, ExecAsk):
        return None
    return f"mcp__{ask.mcp_tool.server}__{ask.mcp_tool.tool}" if ask.mcp_tool else ask.tool_name or ""


class Covers:
    def __init__(self, keys: Keys, requester: str, ask: Ask, assessment: Assessment, shown: Presentation) -> None:
        self._keys = keys
        self._requester = requester
        self._ask = ask
        self._assessment = assessment
        self._shown = shown
        self._project = assessment.project
        self._shown_project = self._project and sanitize.line(self._project, keys.tag)

    def exact(self) -> Cover | None:
        if self._assessment.unseen:
            return None
        ask, links = self._ask, self._assessment.links
        bound = self._context(ask, ask.cwd, self._assessment.scripts) + binding.content(ask)
        digest = self._keys.digest("binding", bound + binding.canonical(links) if links else bound)
        return Cover(self._key(digest), "exact", wording.summary(self._shown, _SHOWN_CHARS), self._shown.cwd)

    def levels(self) -> dict[Rank, Cover]:
        if self._project is None:
            return {}
        machine = (self._ask.host, self._ask.node_id if isinstance(self._ask, ExecAsk) else None)
        where = binding.canonical((*machine, self._project)).decode()
        return {
            rank: Cover(self._key(f"level\0{where}\0{rank.name}"), "level", rank.name.lower(), self._shown_project)
            for rank in (Rank.READ, Rank.EDIT, Rank.RUN)
        }

    def by_name(self, need: Need) -> list[Cover]:
        """Its prefixes, or its tool and that tool's server. The first that is offered is the one to suggest."""
        return self._prefixes(self._ask, need) if isinstance(self._ask, ExecAsk) else self._tools(self._ask)

    def variables_key(self) -> str:
        return self._key(f"variables\0{self._ask.host}")

    def environment(self) -> dict[str, str] | None:
        if (facts := self._assessment.facts) is None:
            return None
        return {
            sanitize.reveal(name): self._keys.digest("variable", f"{name}\0{digest}".encode())[:16]
            for name, digest in facts.environment.items()
            if environment.counts(name)
        }

    def _prefixes(self, ask: ExecAsk, need: Need) -> list[Cover]:
        """In the project. Those for one directory are offered only where there is no project."""
        part, shortest = need.part, need.shortest_prefix
        words = _plain_words(need)
        if shortest is None or len(words) < shortest:
            return []
        suggested = _suggested_length(need, words, shortest)
        lengths = sorted(range(shortest, len(words) + 1), key=lambda length: length != suggested)
        text = words_for(self._shown).title
        found = []
        if self._project:
            options = {name: value for name, value in (ask.options or {}).items() if name not in _INERT_OPTIONS}
            for length in lengths:
                prefix = " ".join(words[:length])
                key = self._wider_key(replace(ask, options=options), f"{self._project}\0", prefix, need, length)
                found.append(Cover(key, "commands", prefix, self._shown_project, _is_shown(prefix, text)))
        if part.directories == HERE:
            # Version 0.1 also gave prefixes that stop short of a subcommand, such as `git`.
            too_short = range(1, shortest) if shortest == part.job and not part.program else ()
            for length in (*lengths, *too_short):
                prefix = " ".join(words[:length])
                is_offered = not self._project and length >= shortest and _is_shown(prefix, text)
                key = self._wider_key(ask, ask.cwd, prefix, need, length)
                found.append(Cover(key, "prefix", prefix, self._shown.cwd, is_offered))
        return found

    def _tools(self, ask: PluginAsk) -> list[Cover]:
        """In the project, or in the request's own directory. Every path that the call names must be inside."""
        assessment, facts, name = self._assessment, self._assessment.facts, words_for(self._shown).tool
        if not name or assessment.unseen or not assessment.knows_every_target:
            return []
        if facts is None or self._project is None:
            return [] if assessment.names_paths else self._tool_and_server(ask, name, ask.cwd, self._shown.cwd)
        found = []
        if assessment.stays_within(facts.project):
            found += self._tool_and_server(ask, name, self._project, self._shown_project)
        if ask.cwd != self._project and assessment.stays_within((facts.directory,)):
            found.append(Cover(self._wider_key(ask, ask.cwd), "tool", name, self._shown.cwd, is_offered=False))
        return found

    def _tool_and_server(self, ask: PluginAsk, name: str, place: str | None, shown_place: str | None) -> list[Cover]:
        found = [Cover(self._wider_key(ask, place), "tool", name, shown_place)]
        named = _MCP_TOOL.fullmatch(ask.tool_name or "")
        if server := ask.mcp_tool.server if ask.mcp_tool else named and named[1]:
            key = self._wider_key(replace(ask, tool_name=None, mcp_tool=None), place, f"server\0{server}")
            found.append(Cover(key, "server", sanitize.line(server, self._keys.tag), shown_place))
        return found

    def _key(self, covered: str) -> str:
        return self._keys.digest("grant", f"{self._requester}\0{covered}".encode())

    def _wider_key(self, ask: Ask, place: str | None, name: str = "", need: Need | None = None, words: int = 0) -> str:
        scripts = need.scripts_among(words, self._assessment.scripts) if need else {}
        return self._key(f"{self._keys.digest('context', self._context(ask, place, scripts))}\0{name}")

    def _context(self, ask: Ask, place: str | None, scripts: dict[str, str]) -> bytes:
        return binding.context(ask, place, {**scripts, **ask.declared_scripts})


def _plain_words(need: Need) -> list[str]:
    """The first words that a prefix could hold. A wrapper's may be options, as in `python -m pytest`."""
    part = need.part
    values = [word.value if word.is_literal else "" for word in part.words[: part.program + _MOST_WORDS]]
    wrappers = values[: part.program]
    if not all(_PLAIN_WORD.fullmatch(word) or _PLAIN_OPTION.fullmatch(word) for word in wrappers):
        return []
    return [*wrappers, *takewhile(_PLAIN_WORD.fullmatch, values[part.program :])]


def _suggested_length(need: Need, words: list[str], shortest: int) -> int:
    """Where the operands are unknown, take those that look like subcommands, so that `gh pr view` is not `gh pr`."""
    files = {use.word + need.part.program for use, found in need.uses if use.word and found.kind in ("file", "folder")}
    length = shortest
    while need.part.takes_anything and length < len(words):
        if length in files or not _SUBCOMMAND.fullmatch(words[length]):
            break
        length += 1
    return length


def _is_shown(prefix: str, text: str) -> bool:
    """A prefix is stored and displayed as it is, so it must hold nothing that the sanitizer hid."""
    return len(prefix) <= _SHOWN_CHARS and prefix in text


def _is_a_renamed_interpreter(assessment: Assessment, resolved_path: str | None) -> bool:
    commands = assessment.reading.commands
    if not (resolved_path and commands):
        return False
    named, real = (programs.find(posixpath.basename(path)) for path in (commands[0][0].word.value, resolved_path))
    return real is not None and real.row.input in ("code", "shell") and (named is None or named.row is not real.row)
