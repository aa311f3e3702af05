"""Where a command's words are in its text, and which parts of it must stay visible."""

import re
from collections.abc import Iterator
from itertools import pairwise

from signoff.effects import Reading, programs
from signoff.effects.reading import Argument, Role
from signoff.effects.syntax import Script, Step
from signoff.effects.words import COMPUTED, CONSTANT, HOME, VARIABLE, Word
from signoff.sanitize import shapes, values
from signoff.sanitize.masks import Secret
from signoff.sanitize.names import suspicion

PATHS: set[Role] = {"read", "write", "restore", "script", "directory"}

_OPTION_ROLES: set[Role] = {"option", "argument", "maybe", "shell", "program"}
_EXPANDED = re.compile(f"[{re.escape(VARIABLE + COMPUTED + HOME)}]+")
_EMPTY_QUOTES = re.compile(r"""(?:''|'""')*+""")
_QUOTING = re.compile(r"""["'\\]""")
_HOST_IN_A_URL = re.compile(r"(?:\w{1,20}://)?(?:[^/?#]*(?=@))?([^/?#]*)")
_HOST_IN_A_LOGIN = re.compile(r"[^\s/]{0,200}(@[\w.-]+)(?::|\Z)")
_METHOD_CALL = re.compile(r"""\w+(?:\.\w+)+\((["'])[^\s"'`$/]+\1\)""")
"""Code such as `user.set_password('…')`, which is a syntax error to a shell."""


class Layout:
    def __init__(self, text: str, reading: Reading) -> None:
        self.text = text
        self._is_parsed = reading.is_parsed
        self.scripts = scripts_of(reading)
        self._arguments: dict[tuple[int, int], list[Argument]] = {}
        self._listed_options: set[int] = set()
        self._edges = bytearray(len(text) + 1)
        self._visible = bytearray(len(text))
        self._in_words = bytearray(len(text))
        steps = [step for script in self.scripts for step in script]
        self._later_words = {_extent(word) for step in steps for word in step.words[1:]}
        self._add_arguments(reading.arguments)
        for step in steps:
            self._add_step(step)
        words = (word for step in steps for word in words_of(step) if not word.scripts)
        self._holding_scripts = {id(word) for word in words if not self.is_in_one_word(Secret(*_extent(word), ""))}

    def roles(self, word: Word) -> set[Role]:
        return {argument.role for argument in self._arguments.get(_extent(word), ())}

    def is_unlisted_option(self, word: Word) -> bool:
        """Whether it is written as an option, and the table of programs does not list it."""
        is_option = word.value.startswith("-") and self.roles(word) <= _OPTION_ROLES
        return is_option and word.origin[0] not in self._listed_options

    def is_plain_option(self, word: Word) -> bool:
        """Whether it is `--name=value` with a secret-like name, and the table says that the value is plain text."""
        name, _, value = word.value.partition("=")
        if not (name.startswith("--") and value.isalnum() and suspicion(name)):
            return False
        return "text" in self.roles(word[len(name) + 1 :])

    def is_in_one_word(self, secret: Secret) -> bool:
        """Whether no word of any script, however deeply quoted, starts or ends inside it."""
        return self._edges.find(1, secret.start + 1, secret.end) < 0

    def is_outside_words(self, secret: Secret) -> bool:
        return self._in_words.find(1, secret.start, secret.end) < 0

    def may_hide(self, secret: Secret) -> bool:
        """Whether a mask over the secret would cover no program, expansion, host, file or operator."""
        return self.is_in_one_word(secret) and self._visible.find(1, secret.start, secret.end) < 0

    def _add_arguments(self, arguments: list[Argument]) -> None:
        program, previous = programs.UNLISTED, None
        for argument in arguments:
            word, role = argument.word, argument.role
            self._arguments.setdefault(_extent(word), []).append(argument)
            if role == "program":
                inner = programs.TABLE.get(f"{program.name} {word.value}")
                program = inner or programs.find(word.value.rpartition("/")[2]) or programs.UNLISTED
            elif (
                role == "option"
                and word.value
                and any(argument.option in each for each in (program.switches, program.takes, program.attached))
            ):
                self._listed_options.add(word.origin[0])
            if not self._is_option_value(previous, word):
                self._keep_visible_by_role(word, role)
            previous = argument

    def _is_option_value(self, previous: Argument | None, word: Word) -> bool:
        """Whether it is the value of an unlisted, secret-like option, as in `docker run redis --requirepass X`."""
        if not previous or previous.role != "option" or not previous.option.startswith("--"):
            return False
        is_secret_option = self.is_unlisted_option(previous.word) and suspicion(previous.option)
        return bool(is_secret_option) and _extent(word) in self._later_words and values.is_made_up(word.value)

    def _keep_visible_by_role(self, word: Word, role: Role) -> None:
        if role == "program":
            self._keep_program_visible(word)
        elif role in PATHS and "://" not in word.value:
            self._keep_visible(word)
        elif role in ("url", "other"):
            host = (_HOST_IN_A_URL if role == "url" else _HOST_IN_A_LOGIN).match(word.value)
            if host:
                self._keep_visible(word[host.start(1) : host.end(1)])

    def _keep_program_visible(self, name: Word) -> None:
        """Keep a program's name visible. If the name may be prose or misread, a vendor's token in it can be masked."""
        if COMPUTED in name.kinds and _METHOD_CALL.fullmatch(name.value):
            return
        is_doubtful = "/" not in name.value and (" " in name.value or not self._is_parsed)
        start = 0
        for token in shapes.find(name.value) if is_doubtful else ():
            self._keep_visible(name[start : token.start])
            start = token.end
        self._keep_visible(name[start:])

    def _add_step(self, step: Step) -> None:
        for redirection in step.redirections:
            if not redirection.operator.startswith("<<"):
                self._keep_visible(redirection.target)
        for word in step.words:
            if CONSTANT in word.kinds and any(
                word.value[at] == "{" for at, kind in enumerate(word.kinds) if kind == CONSTANT
            ):
                self._keep_visible(word)  # Braces make several words of it.
        for word in words_of(step):
            start, end = _extent(word)
            if start < 0:
                continue
            self._edges[start] = self._edges[end] = 1
            self._in_words[start:end] = b"\1" * (end - start)
            for run in _EXPANDED.finditer(word.kinds):
                # A substitution has words of its own, and a word that was misread is all marked as computed.
                is_misread = not self._is_parsed or _METHOD_CALL.fullmatch(word.value)
                is_mixed = COMPUTED in run[0] and (word.scripts or is_misread)
                if is_mixed and word.scripts:
                    self._keep_visible(word[run.start() : run.start() + 1])
                    self._keep_visible(word[run.end() - 1 : run.end()])
                elif not is_mixed and word.value[run.start() : run.end()] != "$$":
                    self._keep_visible(word[run.start() : run.end()])

    def _keep_visible(self, word: Word) -> None:
        start, end = _extent(word)
        if start >= 0:
            self._visible[start:end] = b"\1" * (end - start)

    def locate(self, word: Word, found: Secret) -> Secret | None:
        """Turn a secret in a word's decoded value into one in the text, unless the shell computes part of it."""
        origin, text = word.origin[found.start : found.end], self.text
        if not origin or -1 in origin or COMPUTED in word.kinds[found.start : found.end]:
            return None
        holds_a_script = id(word) in self._holding_scripts
        if holds_a_script and _QUOTING.search(found.value + found.kept):
            return None
        start, end = origin[0], origin[-1] + 1
        previous = word.origin[found.start - 1] if found.start else -1
        while start - 1 > previous and text[start - 1] == "\\":
            start -= 1
        quotes = ""
        if end - origin[0] != len(origin):
            quotes = "".join(text[one + 1 : two].rstrip("\\") for one, two in pairwise(origin) if two > one + 1)
        if quotes and found.kept:  # The kept quotes would need quoting themselves.
            return None
        return Secret(start, end, found.value, found.kept + ("" if _EMPTY_QUOTES.fullmatch(quotes) else quotes))


def words_of(step: Step) -> list[Word]:
    return [*step.assignments, *step.words, *(redirection.target for redirection in step.redirections)]


def _extent(word: Word) -> tuple[int, int]:
    """A word's start and end in the text. Both are -1 if it is empty, or is not in the text."""
    if not word.origin or word.origin[0] < 0 or word.origin[-1] < 0:
        return -1, -1
    return word.origin[0], word.origin[-1] + 1


def scripts_of(reading: Reading) -> list[Script]:
    return [script for syntax in reading.scripts for script in _scripts_in(syntax.steps)]


def _scripts_in(script: Script) -> Iterator[Script]:
    yield script
    for step in script:
        for inner in (*step.bodies, *(inner for word in words_of(step) for inner in word.scripts)):
            yield from _scripts_in(inner)
