"""Making a rule of each table in the file, and refusing one that does not say what its author meant."""

import difflib
import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar, cast

from signoff.policy.rules import document
from signoff.policy.rules.conditions import LEVELS, Action, Conditions, Rule
from signoff.policy.rules.document import RulesError, Where
from signoff.policy.rules.entries import Entries, EntryError

_MOST_RULES = 10_000
_VERBS = {"deny": "Deny", "ask": "Ask about", "allow": "Allow"}
_KEYS = ("action", "name", "message", *Conditions._fields)
_OFTEN_WRITTEN_AS = {
    "deny": ("block", "reject", "forbid", "never"),
    "ask": ("prompt", "confirm", "review"),
    "allow": ("approve", "permit", "accept"),
    "message": ("reason", "description"),
    "paths": ("files", "file"),
    "hosts": ("domains", "domain", "urls", "url"),
    "run": ("execute", "exec"),
    "edit": ("write",),
}
_TYPES = {bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "a table"}
_LONGEST = {"name": 200, "message": 2000}
_LONGEST_ENTRY = 1000
_SHOWN_CHARS = 80
_SHOWN_ENTRIES = 5

_Entry = TypeVar("_Entry")


def rules_in(data: bytes) -> list[tuple[Rule, Conditions]]:
    """In the order of the file."""
    tables = sorted(_tables(*document.load(data)), key=lambda table: table.line)
    if len(tables) > _MOST_RULES:
        raise RulesError(f"there are more than {_MOST_RULES:,} rules; put the entries of similar rules in one list")
    return [table.rule() for table in tables]


def _tables(values: dict[str, Any], lines: dict[Where, int]) -> Iterator["_Table"]:
    for written, tables in values.items():
        key, line = written.strip().lower(), lines[written,]
        if key in _KEYS:
            raise RulesError(f"{_shown(written)} is outside any rule; put `[[rule]]` on a line above it", line)
        if key != "rule":
            is_near = difflib.get_close_matches(key, ["rule"])
            advice = "did you mean `[[rule]]`?" if is_near else "begin each rule with `[[rule]]`"
            raise RulesError(f"unknown table or key {_shown(written)}; {advice}", line)
        if not isinstance(tables, list):
            raise RulesError("begin each rule with `[[rule]]`, in double brackets", line)
        for index, table in enumerate(tables):
            if not isinstance(table, dict):
                raise RulesError("a rule must be a table; begin each with `[[rule]]`", lines[written, index])
            yield _Table(table, lines, (written, index))


class _Table:
    """One `[[rule]]`."""

    def __init__(self, values: dict[str, Any], lines: dict[Where, int], where: Where) -> None:
        self.line = lines[where]
        self._lines = lines
        self._values: dict[str, Any] = {}
        self._places: dict[str, Where] = {}
        self._lists: dict[str, list[str]] = {}
        for written, value in values.items():
            key, place = written.strip().lower(), (*where, written)
            if key not in _KEYS:
                raise RulesError(f"unknown key {_shown(written)}; {_nearest(key, _KEYS)}", lines[place])
            if key in self._values:
                raise RulesError(f"this rule has `{key}` twice; remove one, or begin a new `[[rule]]`", lines[place])
            self._values[key], self._places[key] = value, place

    def rule(self) -> tuple[Rule, Conditions]:
        if "action" not in self._values:
            raise RulesError('this rule has no action; add `action = "deny"`, "ask" or "allow"', self.line)
        action, level = cast(Action, self._choice("action", _VERBS)), self._choice("level", LEVELS)
        name, message = self._text("name"), self._text("message")
        conditions = self._conditions(action, level)
        same = json.dumps([action, name, level, {key: sorted(entries) for key, entries in self._lists.items()}])
        digest = hashlib.sha256(same.encode()).hexdigest()[:12]
        label = f'rule "{name}"' if name else f"the rule at line {self.line}"
        return Rule(action, name, message, self.line, digest, label, _sentence(action, self._lists, level)), conditions

    def _conditions(self, action: Action, level: str | None) -> Conditions:
        keys, rank = self._values, LEVELS.get(level or "")
        if "commands" in keys and "tools" in keys:
            raise self._error("tools", "a request is a command or a tool call, never both; make two rules")
        if action == "allow" and rank and "hosts" in keys:
            raise self._error("level", "no level covers reaching a host, so this rule allows nothing; remove `level`")
        make = Entries(allows=action == "allow", level=rank, has_hosts="hosts" in keys)
        conditions = Conditions(
            agents=self._list("agents", make.name),
            projects=self._list("projects", make.project),
            commands=self._list("commands", make.command),
            tools=self._list("tools", make.tool),
            paths=self._list("paths", make.path),
            hosts=self._list("hosts", make.host),
            level=rank,
        )
        if action == "allow" and not any(conditions):
            raise RulesError('an allow rule needs a condition; add one, such as `level = "read"`', self.line)
        return conditions

    def _text(self, key: str) -> str | None:
        if (value := self._values.get(key)) is None:
            return None
        if not isinstance(value, str):
            raise self._error(key, f"`{key}` must be one text in quotes, not {_type_of(value)}")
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
        if (value := self._values.get(key)) is None:
            return ()
        if not isinstance(value, str | list):
            raise self._error(key, f'`{key}` must be a list, as in `{key} = ["…"]`, not {_type_of(value)}')
        if value == []:
            raise self._error(key, f"`{key}` is empty, so the rule matches nothing; add an entry or remove the key")
        entries: dict[str, _Entry] = {}
        for index, item in enumerate([value] if isinstance(value, str) else value):
            if not isinstance(item, str):
                raise self._error(key, f"each entry of `{key}` must be text in quotes, not {_type_of(item)}", index)
            if not (text := item.strip()):
                raise self._error(key, f"`{key}` has a blank entry; fill it in or remove it", index)
            try:
                if len(text) > _LONGEST_ENTRY:
                    raise EntryError(f"is too long; keep it to {_LONGEST_ENTRY:,} characters")
                if not text.replace("\t", " ").isprintable():
                    raise EntryError("has a line break, an invisible character or an unusual space; type it again")
                entries[text] = make(text)
            except EntryError as error:
                raise self._error(key, f"{_shown(text)} in `{key}` {error}", index) from None
        self._lists[key] = [*entries]
        return tuple(entries.values())

    def _error(self, key: str, problem: str, index: int = -1) -> RulesError:
        place = self._places[key]
        return RulesError(problem, self._lines.get((*place, index), self._lines[place]))


def _sentence(action: Action, lists: Mapping[str, Sequence[str]], level: str | None) -> str:
    def phrase(before: str, key: str) -> list[str]:
        return [before + _any_of(lists[key])] if key in lists else []

    at_level = f"within the {level} level" if action == "allow" else f"at the {level} level or above"
    limits = [*([at_level] if level else []), *phrase("on ", "paths"), *phrase("reaching ", "hosts")]
    everything = "anything that Signoff understands" if action == "allow" else "everything"
    what = phrase("", "commands") or phrase("calls of ", "tools") or ["anything" if limits else everything]
    return ", ".join(
        [" ".join([_VERBS[action], *what, *limits]), *phrase("for ", "agents"), *phrase("in ", "projects")]
    )


def _any_of(entries: Sequence[str]) -> str:
    if len(entries) > _SHOWN_ENTRIES + 1:
        entries = [*entries[:_SHOWN_ENTRIES], f"{len(entries) - _SHOWN_ENTRIES:,} others"]
    return entries[0] if len(entries) == 1 else f"{', '.join(entries[:-1])} or {entries[-1]}"


def _nearest(word: str, choices: Collection[str]) -> str:
    meant = [choice for choice in choices if word in _OFTEN_WRITTEN_AS.get(choice, ())]
    near = meant or difflib.get_close_matches(word[:_SHOWN_CHARS], choices, 1)
    return f"did you mean `{near[0]}`?" if near else f"use one of {', '.join(f'`{each}`' for each in choices)}"


def _shown(text: str) -> str:
    short = text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}…"
    return f"`{''.join(each if each.isprintable() else ascii(each)[1:-1] for each in short)}`"


def _type_of(value: object) -> str:
    return _TYPES.get(type(value), "a date or a time")
