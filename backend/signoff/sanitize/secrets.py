"""Finding every secret in a text or a command: by shape, by place, and in the shell commands that it holds."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from signoff.effects import Reading, read_command
from signoff.sanitize import assignments, commands, formats, names, places, shapes, values
from signoff.sanitize.formats import Format
from signoff.sanitize.layout import Layout
from signoff.sanitize.masks import Secret
from signoff.sanitize.scanning import lowered
from signoff.sanitize.shell import Command
from signoff.sanitize.simplifying import simplified, untracked_positions
from signoff.sanitize.variables import VariableUses

_KEYWORD = re.compile(f"{names.KEYWORDS}|{places.KEYWORDS}")
_SHAPE_CHARACTERS = bytes(ord("x" if re.match(r"[\w.:/+-]", chr(code), re.ASCII) else " ") for code in range(256))
_SHAPE_RUN = b"x" * shapes.SHORTEST
_SHORT = 2048

_MOST_SHELL = 96_000
"""How many characters of one request's text are read as shell. After that, only shapes and names are searched for."""
_COST_OF_A_READING = 200
_LONGEST_SCRIPT = 32_000
_DEEPEST = 3


def has_hint(text: str, reading: Reading | None = None) -> bool:
    """A quick test that is false for most short text, and never for text that holds a secret."""
    if len(text) > _SHORT:
        return True
    lower = text.lower()
    if _KEYWORD.search(lower) or (" " in text and commands.names_a_program(text) and _may_take_a_password(reading)):
        return True
    return _SHAPE_RUN in text.encode("ascii", "replace").translate(_SHAPE_CHARACTERS) and shapes.may_be_in(text)


def _may_take_a_password(reading: Reading | None) -> bool:
    """Whether a command may be given a password. A word with a blank counts, since it may be a nested command."""
    if reading is None or not reading.is_parsed:
        return True
    return any(
        argument.role in ("secret", "login", "input") or " " in word or word in commands.OTHER_PROGRAMS
        for argument in reading.arguments
        if (word := argument.word.value)
    )


class Finder:
    """Finds secrets. Use one for all the texts of a request, so that they share one limit on shell parsing."""

    def __init__(self) -> None:
        self._shell_left = _MOST_SHELL
        self._depth = 0

    def in_command(self, text: str, reading: Reading) -> list[Secret]:
        return self._in_reading(text, self._retry_simplified(text, reading))

    def _in_reading(self, text: str, reading: Reading) -> list[Secret]:
        return list(Command(text, reading, self._in_word).secrets())

    def in_script(self, text: str) -> list[Secret]:
        """The secrets in a shell command that has no reading yet."""
        if not has_hint(text):
            return []
        reading = self.read(text)
        return self._in_reading(text, reading) if reading else self.in_text(text, Format.SHELL)

    def in_text(self, text: str, form: Format = Format.UNKNOWN) -> list[Secret]:
        if form == Format.KEY and "-----BEGIN" not in text:
            return [*shapes.key_body(text, 0), *self.in_text(text)]
        if not has_hint(text):
            return []
        form = formats.of_text(text, form)
        script = formats.for_a_shell(text, form)
        as_shell = _ShellView(script, self)
        if form == Format.SHELL and as_shell.reading and as_shell.reading.is_parsed:
            return self._in_reading(text, as_shell.reading)
        lower = lowered(text)
        named = list(_assigned(text, lower, form, as_shell))
        found = self._with_commands(script, lower, form, named + list(places.find(text, lower, form)), as_shell)
        # A tag must be made from the original text, not from what `for_a_shell` made of it.
        return [*shapes.find(text), *(_as_written(each, script, text) for each in found)]

    def read(self, text: str) -> Reading | None:
        reading = self._read_within_limits(text)
        return self._retry_simplified(text, reading) if reading else None

    def _retry_simplified(self, text: str, reading: Reading) -> Reading:
        """If the command was not fully parsed, try it in simpler syntax. Return that reading if it is complete."""
        if reading.is_parsed or len(text) > _LONGEST_SCRIPT:
            return reading
        simpler = simplified(text, reading)
        second = self._read_within_limits(simpler) if simpler != text else None
        return second if second and second.is_parsed else reading

    def _read_within_limits(self, text: str) -> Reading | None:
        cost = len(text) + _COST_OF_A_READING
        if len(text) > _LONGEST_SCRIPT or cost > self._shell_left or self._depth >= _DEEPEST:
            return None
        self._shell_left -= cost
        return read_command(text)

    def _in_word(self, text: str, form: Format) -> list[Secret]:
        if form == Format.SHELL:  # The command's own text, whose words have been searched already.
            lower = lowered(text)
            named = _assigned(text, lower, Format.UNKNOWN, _ShellView(text, None))
            return [*shapes.find(text), *places.find(text, lower, form), *named]
        self._depth += 1
        secrets = self.in_text(text, form)
        self._depth -= 1
        return secrets

    def _with_commands(
        self, text: str, lower: str, form: Format, found: list[Secret], as_shell: "_ShellView"
    ) -> Iterator[Secret]:
        """Add the secrets of each command in the text, and drop any of `found` that would hide part of one."""
        starts: list[int] = []
        layouts: list[Layout] = []
        for start, line in commands.embedded(text, lower, form) if " " in text or form != Format.WORD else ():
            if not (reading := self.read(line)):
                break
            command = Command(line, reading, self._in_word)
            for secret in command.secrets():
                name = assignments.variable_before(line, secret.start)
                if as_shell.may_hide(secret.moved(start), name, is_quoted=True):
                    yield secret.moved(start)
            if reading.is_parsed:
                starts.append(start)
                layouts.append(command.layout)
        for secret in found:
            index = bisect_right(starts, secret.start) - 1
            is_in_a_command = index >= 0 and secret.end <= starts[index] + len(layouts[index].text)
            if not is_in_a_command or layouts[index].may_hide(secret.moved(-starts[index])):
                yield secret


class _ShellView:
    """A text as a shell would read it, since any text might be run. It is parsed only when needed."""

    def __init__(self, text: str, finder: Finder | None) -> None:
        self._text, self._finder = text, finder
        self._may_pass_on = any(mark in text for mark in "$|`")

    @cached_property
    def reading(self) -> Reading | None:
        return self._finder.read(self._text) if self._finder else None

    @cached_property
    def _variables(self) -> VariableUses:
        return VariableUses(self._text, self.reading if self._may_pass_on else None)

    @cached_property
    def _layout(self) -> Layout | None:
        return Layout(self._text, self.reading) if self.reading and self.reading.is_parsed else None

    @cached_property
    def _untracked(self) -> set[int]:
        return (
            untracked_positions(self._text, self.reading, self._layout.scripts)
            if self.reading and self._layout
            else set()
        )

    def may_hide(self, secret: Secret, variable: str, *, is_quoted: bool) -> bool:
        if variable and not self._variables.may_hide(variable, secret.value):
            return False
        if self._may_pass_on and secret.start in self._untracked:
            return shapes.is_clearly_a_key(secret.value)
        if not is_quoted or values.is_inert(secret.value):
            return True
        return not self._layout or self._layout.is_in_one_word(secret)


def _as_written(secret: Secret, script: str, text: str) -> Secret:
    span = slice(secret.start, secret.end)
    return secret if script[span] == text[span] else secret._replace(value=text[span])


def _assigned(text: str, lower: str, form: Format, as_shell: _ShellView) -> Iterator[Secret]:
    for secret, is_quoted in assignments.find(text, lower, form):
        variable = assignments.variable_before(text, secret.start)
        if form == Format.CODE or as_shell.may_hide(secret, variable, is_quoted=is_quoted):
            yield secret
