"""The secrets in a shell command, found word by word in its reading."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from signoff.effects import Reading
from signoff.effects.reading import Argument
from signoff.effects.syntax import Step
from signoff.effects.words import COMPUTED, GLOB, VARIABLE, Word
from signoff.sanitize import commands, places, shapes, values
from signoff.sanitize.assignments import NEXT_FIELD
from signoff.sanitize.formats import Format
from signoff.sanitize.layout import Layout, words_of
from signoff.sanitize.masks import Secret
from signoff.sanitize.names import Suspicion, suspicion
from signoff.sanitize.simplifying import untracked_positions
from signoff.sanitize.variables import VariableUses

InText = Callable[[str, Format], Iterable[Secret]]
Found = Iterator[tuple[Word, Secret]]
"""Secrets by their positions in the decoded value of a word."""

_NAMED = re.compile(r"(?:--?[\w-]{1,40}=(?=[\w.-]{1,100}=[^=]))?([\w./:@\[\]-]{1,100})\+?==?")
_NAME = re.compile(r"[\w./:@-]{1,100}")
_DEFAULT = re.compile(r"\$\{(\w{1,100}):?[-=]([\w@%+=:,./!#^*~-]{1,400})\}")
_LOGIN = re.compile(r"[^:%,]*[:%,]")
_NOT_EXPANDED = re.compile(f"[^{re.escape(VARIABLE + COMPUTED)}]+")
_SHORT_OPTION = re.compile(places.SHORT_OPTION, re.IGNORECASE)
_MIXED_CASE = re.compile(r"(?![a-z]+[_-])(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[^\W_]{16})[\w+=-]{20,200}")
"""A key in mixed case. It leaves out digests, UUIDs and prefixed ids, which a reviewer needs to see."""
_STRONG_PASSWORD = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[!@#$%^&])[^\s/.:=]{8,64}")
_SETS = {"set", "config", "setx", "setenv", "add", "put"}


class Command:
    def __init__(self, text: str, reading: Reading, in_text: InText) -> None:
        self.layout = Layout(text, reading)
        self._text, self._reading, self._in_text = text, reading, in_text
        self._variables = VariableUses(text, reading)
        self._visible_values: list[Word] = []

    def secrets(self) -> Iterator[Secret]:
        """The secrets that can be masked without hiding anything that runs."""
        layout = self.layout
        located = [layout.locate(word, secret) for word, secret in self._in_words()]
        found = [secret for secret in located if secret]
        if self._reading.is_parsed:
            if found and (doubtful := untracked_positions(self._text, self._reading, layout.scripts)):
                found = [each for each in found if each.start not in doubtful or shapes.is_clearly_a_key(each.value)]
            if "#" in self._text:  # Comments are in no word.
                found += filter(
                    layout.is_outside_words, _inert_parts(self._text, self._in_text(self._text, Format.SHELL))
                )
        else:
            found = list(_inert_parts(self._text, [*found, *self._in_text(self._text, Format.SHELL)]))
        live = bytearray(len(self._text) + 1)
        for word in self._visible_values:
            live[word.origin[0] : word.origin[-1] + 1] = b"\1" * (word.origin[-1] + 1 - word.origin[0])
        yield from (each for each in found if layout.may_hide(each) and live.find(1, each.start, each.end) < 0)
        yield from self._defaults()

    def _in_words(self) -> Found:
        for argument in self._reading.arguments:
            yield from _by_role(argument)
        for script in self.layout.scripts:
            for word in commands.passwords(script):
                if not word.is_literal or not values.could_be_code(word.value):
                    yield from _if_secret(word, Suspicion.PASSWORD, "")
            for step in script:
                yield from self._after_a_name(step)
                for word in words_of(step):
                    yield from self._inside(word)

    def _inside(self, word: Word) -> Found:
        roles = self.layout.roles(word)
        if self.layout.is_plain_option(word):
            yield from ((word, secret) for secret in shapes.find(word.value))
            return
        is_input = "input" in roles
        named = None if is_input or "code" in roles else _NAMED.match(word.value)
        if named and (level := suspicion(named[1])):
            value = word[named.end() :]
            if not self._variables.may_hide(named[1], value.value):
                if value.value and -1 not in value.origin and "://" not in value.value and not value.scripts:
                    self._visible_values.append(value)
            elif "assignment" in roles:
                yield from _if_secret(value, level, named[1])
            else:
                field = NEXT_FIELD.search(value.value, 0, 400)
                value = value[: field.start()] if field else value
                if not values.could_be_code(value.value) or not value.is_literal:
                    yield from _if_secret(value, level, named[1])
        form = Format.UNKNOWN if is_input or "\n" in word.value else Format.WORD
        for secret in self._in_text(word.value, Format.CODE if "code" in roles else form):
            yield word, secret

    def _after_a_name(self, step: Step) -> Found:
        """A value that is a word of its own: `--password X`, or `config set password X`."""
        is_setting = False
        for name, value in pairwise(step.words):
            level = suspicion(name.value) if _NAME.fullmatch(name.value) else Suspicion.NONE
            if level and name.value.startswith("-"):
                level = level if self.layout.is_unlisted_option(name) else Suspicion.NONE
            elif level and not is_setting:
                is_operand = name is not step.words[0] and self.layout.roles(value) & {"maybe", "argument"}
                level = _as_a_keyword(name.value, value.value) if is_operand else Suspicion.NONE
            elif _SHORT_OPTION.fullmatch(name.value) and self.layout.is_unlisted_option(name):
                level = _after_a_letter(name.value, value.value)
            is_setting = name.value.lower().rpartition(":")[2] in _SETS or (is_setting and name.value.startswith("-"))
            if level and _could_be_a_value(value):
                yield from _if_secret(value, level, name.value)

    def _defaults(self) -> Iterator[Secret]:
        """The value in `${PASSWORD:-value}`."""
        if "${" not in self._text:
            return
        previous = ""
        for argument in self._reading.arguments:
            word = argument.word
            is_a_value = argument.role in ("assignment", "secret", "login") or previous == ":"
            previous = word.value if argument.role == "program" else ""
            if not is_a_value or not word.kinds or any(word.scripts) or word.origin[0] < 0:
                continue
            for found in _DEFAULT.finditer(self._text, word.origin[0], word.origin[-1] + 1):
                names = (found[1], word.value.partition("=")[0])
                level = max(map(suspicion, names))
                if values.is_secret(found[2], level) and all(self._variables.may_hide(n, found[2]) for n in names):
                    yield Secret.at(self._text, *found.span(2))


def _as_a_keyword(name: str, value: str) -> Suspicion:
    """The suspicion after a name with no dashes, as in `nmcli … password X`. The next word may be an operand."""
    if name == "password" and any(map(str.isdigit, value)):
        return Suspicion.STRONG
    is_a_label = name.endswith("password") and not name.startswith("change")
    return Suspicion.SOME if is_a_label or name in ("AUTH", "pass") else Suspicion.NONE


def _after_a_letter(option: str, value: str) -> Suspicion:
    """The suspicion after an unlisted option such as `-p`. The value itself must look like a secret."""
    is_a_key = _MIXED_CASE.fullmatch(value[:256]) and values.is_generated(value)
    is_a_password = option.lower() == "-p" and _STRONG_PASSWORD.fullmatch(value[:256])
    return Suspicion.SOME if is_a_key or is_a_password else Suspicion.NONE


def _could_be_a_value(word: Word) -> bool:
    text = word.value
    if values.is_program(text) or text.startswith("pass:") or _NAMED.match(text.rstrip("=")):
        return False
    return not word.is_literal or not values.could_be_code(text)


def _by_role(argument: Argument) -> Found:
    word = argument.word
    if argument.role == "login":
        login = _LOGIN.match(word.value[:400].replace("%", "_").replace(",", "_") if ":" in word.value else word.value)
        if login and login.end() == len(word.value) and values.is_random(word.value):  # A key as the user's name.
            yield from _literal_parts(word[:-1])
        elif login and not values.is_reference(word.value[login.end() :]):
            yield from _literal_parts(word[login.end() :])
    elif argument.role == "secret" or (word.value.startswith("pass:") and argument.role == "maybe"):
        word = word[5:] if word.value.startswith("pass:") else word
        if not values.is_reference(word.value) and word.value != "-":
            yield from _literal_parts(word)
    elif argument.option in ("-b", "--cookie") and argument.role == "text":
        yield from ((word, secret) for secret in places.in_cookies(word.value, 0))


def _if_secret(word: Word, level: Suspicion, name: str) -> Found:
    for part, secret in _literal_parts(word):
        if values.is_secret(secret.value, level, name):
            yield part, secret


def _literal_parts(word: Word) -> Found:
    """All of a word, or if it holds an expansion, each made-up part beside that."""
    kinds = word.kinds
    if "$$" in word.value and kinds.count(VARIABLE) == 2:  # In a password, `$$` is not meant as a process id.
        kinds = kinds.replace(VARIABLE, " ")
    if not kinds.strip():
        yield word, Secret.at(word.value, 0, len(word.value))
        return
    for run in _NOT_EXPANDED.finditer(kinds):
        secret = Secret.at(word.value, *run.span())
        if values.is_secret(secret.value, Suspicion.SOME) or (len(run[0]) == len(kinds) and GLOB not in kinds):
            yield word, secret


def _inert_parts(text: str, secrets: Iterable[Secret]) -> Iterator[Secret]:
    """Cut each secret to the first part that cannot be a program or an operator, however it is quoted."""
    for secret in secrets:
        inert = values.INERT.match(text, secret.start, secret.end)
        value = inert[0].partition("$")[0] if inert else ""
        is_whole = secret.start + len(value) == secret.end
        is_attached = text[max(0, secret.start - 2) : secret.start].endswith(("=", "-p"))
        if values.is_secret(value, Suspicion.PASSWORD if is_whole and is_attached else Suspicion.SOME):
            yield secret if is_whole else Secret(secret.start, secret.start + len(value), secret.value)
