"""Making rules of a file, and refusing one that does not say what its author meant."""

import difflib
import hashlib
import json
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar, cast

from signoff.policy.rules import document
from signoff.policy.rules.conditions import LEVELS, Conditions
from signoff.policy.rules.entries import Entries
from signoff.policy.rules.lines import Lines, Where
from signoff.policy.rules.model import Action, EntryError, Rule, RulesError
from signoff.policy.rules.ruleset import RuleSet
from signoff.policy.rules.sentences import sentence

_ACTIONS = ("deny", "ask", "allow")
_KEYS = ("action", "name", "message", *Conditions._fields)
_MEANT = {
    **dict.fromkeys(("block", "reject", "forbid", "never"), "deny"),
    **dict.fromkeys(("prompt", "confirm", "review"), "ask"),
    **dict.fromkeys(("approve", "permit", "accept"), "allow"),
    **dict.fromkeys(("reason", "description"), "message"),
    **dict.fromkeys(("files", "file"), "paths"),
    **dict.fromkeys(("domains", "domain", "urls", "url"), "hosts"),
    **dict.fromkeys(("execute", "exec"), "run"),
    "write": "edit",
}
_LONGEST = {"name": 200, "message": 2000}
_LONGEST_ENTRY = 1000
_SHOWN_CHARS = 80

_Entry = TypeVar("_Entry")


def parse(data: bytes) -> RuleSet:
    """Raises `RulesError`."""
    values, lines = document.load(data)
    tables = [*_tables(values, lines)]
    if len(tables) > document.MOST_RULES:
        raise RulesError(document.TOO_MANY_RULES)
    tables.sort(key=lambda table: table.line)
    return RuleSet([table.rule() for table in tables])


def _tables(values: dict[str, Any], lines: Lines) -> Iterator["_Table"]:
    for key, tables in values.items():
        line = lines.of(key)
        if _plain(key) in _KEYS:
            raise RulesError(f"{_shown(key)} is outside any rule; put `[[rule]]` on a line above it", line)
        if _plain(key) != "rule":
            is_near = difflib.get_close_matches(_plain(key), ["rule"])
            advice = "did you mean `[[rule]]`?" if is_near else "begin each rule with `[[rule]]`"
            raise RulesError(f"unknown table or key {_shown(key)}; {advice}", line)
        if not isinstance(tables, list):
            raise RulesError("begin each rule with `[[rule]]`, in double brackets", line)
        for index, table in enumerate(tables):
            if not isinstance(table, dict):
                raise RulesError("a rule must be a table; begin each with `[[rule]]`", lines.of(key, index))
            yield _Table(table, lines, (key, index))


class _Table:
    """One `[[rule]]`."""

    def __init__(self, values: dict[str, Any], lines: Lines, where: Where) -> None:
        self.line = lines.of(*where)
        self._values = values
        self._lines = lines
        self._where = where
        self._keys: dict[str, str] = {}
        """Each of its keys, with how the file spells it."""
        self._lists: dict[str, list[str]] = {}

    def rule(self) -> tuple[Rule, Conditions]:
        self._read_keys()
        if "action" not in self._keys:
            raise RulesError('this rule has no action; add `action = "deny"`, "ask" or "allow"', self.line)
        action, level = cast(Action, self._choice("action", _ACTIONS)), self._choice("level", LEVELS)
        name, message = self._text("name"), self._text("message")
        conditions = self._conditions(action, level)
        same = json.dumps([action, name, level, {key: sorted(entries) for key, entries in self._lists.items()}])
        digest = hashlib.sha256(same.encode()).hexdigest()[:12]
        label = f'rule "{name}"' if name else f"the rule at line {self.line}"
        return Rule(action, name, message, self.line, digest, label, sentence(action, self._lists, level)), conditions

    def _read_keys(self) -> None:
        for written in self._values:
            key, line = _plain(written), self._lines.of(*self._where, written)
            if key not in _KEYS:
                raise RulesError(f"unknown key {_shown(written)}; {_nearest(key, _KEYS)}", line)
            if self._keys.setdefault(key, written) != written:
                raise RulesError(f"this rule has `{key}` twice; remove one, or begin a new `[[rule]]`", line)

    def _conditions(self, action: Action, level: str | None) -> Conditions:
        keys, rank = self._keys, LEVELS.get(level or "")
        if "commands" in keys and "tools" in keys:
            raise self._error("tools", "a request is a command or a tool call, never both; make two rules")
        if action == "allow" and rank and "hosts" in keys:
            raise self._error("level", "no level covers reaching a host, so this rule allows nothing; remove `level`")
        make = Entries(action, rank, has_hosts="hosts" in keys)
        conditions = Conditions(
            agents=self._list("agents", make.agents),
            projects=self._list("projects", make.projects),
            commands=self._list("commands", make.commands),
            tools=self._list("tools", make.tools),
            paths=self._list("paths", make.paths),
            hosts=self._list("hosts", make.hosts),
            level=rank,
        )
        if action == "allow" and not any(conditions):
            raise RulesError('an allow rule needs a condition; add one, such as `level = "read"`', self.line)
        return conditions

    def _text(self, key: str) -> str | None:
        if key not in self._keys:
            return None
        value = self._values[self._keys[key]]
        if not isinstance(value, str):
            raise self._error(key, f"`{key}` must be one text in quotes, not {_kind(value)}")
        if not (text := " ".join(value.split())):
            raise self._error(key, f"`{key}` is blank; fill it in or remove it")
        if len(text) > (longest := _LONGEST.get(key, _LONGEST_ENTRY)):
            raise self._error(key, f"`{key}` is too long; keep it to {longest:,} characters")
        if any(character < " " or "\x7f" <= character <= "\x9f" for character in text):
            raise self._error(key, f"`{key}` has a control character; remove it")
        return text

    def _choice(self, key: str, choices: Collection[str]) -> str | None:
        text = self._text(key)
        if text is not None and text.lower() not in choices:
            raise self._error(key, f"unknown {key} {_shown(text)}; {_nearest(text.lower(), choices)}")
        return text and text.lower()

    def _list(self, key: str, make: Callable[[str], _Entry]) -> tuple[_Entry, ...]:
        if key not in self._keys:
            return ()
        value = self._values[self._keys[key]]
        if not isinstance(value, str | list):
            raise self._error(key, f'`{key}` must be a list, as in `{key} = ["…"]`, not {_kind(value)}')
        if value == []:
            raise self._error(key, f"`{key}` is empty, so the rule matches nothing; add an entry or remove the key")
        entries: dict[str, _Entry] = {}
        for index, item in enumerate([value] if isinstance(value, str) else value):
            if not isinstance(item, str):
                raise self._error(key, f"each entry of `{key}` must be text in quotes, not {_kind(item)}", index)
            if not (text := item.strip()):
                raise self._error(key, f"`{key}` has a blank entry; fill it in or remove it", index)
            try:
                entries[text] = make(_checked(text))
            except EntryError as error:
                raise self._error(key, f"{_shown(text)} in `{key}` {error}", index) from None
        self._lists[key] = [*entries]
        return tuple(entries.values())

    def _error(self, key: str, problem: str, *index: int) -> RulesError:
        return RulesError(problem, self._lines.of(*self._where, self._keys[key], *index))


def _checked(entry: str) -> str:
    if len(entry) > _LONGEST_ENTRY:
        raise EntryError(f"is too long; keep it to {_LONGEST_ENTRY:,} characters")
    if not entry.replace("\t", " ").isprintable():
        raise EntryError("has a line break, an invisible character or an unusual space; type it again")
    return entry


def _plain(key: str) -> str:
    return key.strip().lower()


def _nearest(word: str, choices: Collection[str]) -> str:
    near = [_MEANT[word]] if _MEANT.get(word) in choices else difflib.get_close_matches(word[:_SHOWN_CHARS], choices, 1)
    return f"did you mean `{near[0]}`?" if near else f"use one of {', '.join(f'`{each}`' for each in choices)}"


def _shown(text: str) -> str:
    short = text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}…"
    return f"`{''.join(each if each.isprintable() else ascii(each)[1:-1] for each in short)}`"


def _kind(value: object) -> str:
    kinds = {bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "a table"}
    return kinds.get(type(value), "a date or a time")
