"""Which stretches of a text read from right to left.

Left to itself, a browser joins neighbouring Arabic or Hebrew words and reverses them as one run. That is right in a
sentence, and wrong in `cp A B`. So each stretch found here is isolated, and the stretches keep their written order.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from signoff.effects.colours import Span, colours
from signoff.presentation.wording import CUT

TextKind = Literal["command", "name", "text"]
"""A shell command; a path or another identifier; or anything else, such as a file's contents."""

_LETTERS = r"\u0590-\u08FF\uFB1D-\uFDFF\uFE70-\uFEFC\U00010800-\U00010FFF\U0001E800-\U0001EFFF"
_LETTER = f"[{_LETTERS}]"
_WORD = rf"{_LETTER}[{_LETTERS}\u0300-\u036F\u200C\u200D]*+"
_PHRASE = rf"{_WORD}(?:(?:[,.:!?]? ++(?:[-\u2013\u2014] )?|-)(?:{_WORD}|\d[\d.,:]*+(?<=\d)%?))*+"
# A bullet, a heading's mark or a number may come before the first word.
_SENTENCE = rf"(?:[-*#>]++ |\d++[.)]? )?{_LETTER}"

_WORDS = re.compile(f"({_WORD})")
_PHRASES = re.compile(f"({_PHRASE})")
_IN_TEXT = re.compile(
    rf"""
      ^[ \t]*+ ((?-x:{_SENTENCE}).*)                 # a line
    | (?:\#|//)[ ] ({_LETTER}.*)                     # a comment
    | " ((?-x:{_SENTENCE})[^"\n]*+) "                # a quoted string
    | ' ((?-x:{_SENTENCE})[^'\n]*+) '
    | > ((?-x:{_SENTENCE})[^<>\n]*+) <               # the text of an HTML element
    | ((?-x:{_PHRASE}))
    """,
    re.MULTILINE | re.VERBOSE,
)
_STARTS_A_SENTENCE = re.compile(_SENTENCE)
_VARIABLE = re.compile(r"\$\w+|\$\{\w+\}")
_WITHOUT_QUOTES = re.compile(r"""[^ \t\n"'#](?:.*[^ \t\n"'])?""")


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and _WORDS.search(text) is not None


def is_right_to_left(line: str, kind: TextKind) -> bool:
    """Whether the whole line is a sentence that starts at the right margin."""
    return kind == "text" and _STARTS_A_SENTENCE.match(line) is not None


def stretches(text: str, kind: TextKind) -> Iterator[Span]:
    """The right-to-left parts of the text: in order, not overlapping, and each within one line."""
    if not has_right_to_left(text):
        return iter(())
    if kind == "command":
        return _in_command(text)
    return _matches(_IN_TEXT if kind == "text" else _PHRASES, text, 0, len(text))


def isolated(text: str, kind: TextKind) -> str:
    """For text too long to have an element for each stretch: Unicode's isolating characters do the same job.

    The sanitizer has escaped any that the requester wrote, so only these have an effect.
    """
    parts, done = [], 0
    for start, end, _ in stretches(text, kind):
        parts.append(f"{text[done:start]}\u2068{text[start:end]}\u2069")
        done = end
    return "".join([*parts, text[done:]])


def _matches(pattern: re.Pattern[str], text: str, start: int, end: int) -> Iterator[Span]:
    return (Span(*found.span(found.lastindex or 0), "isolate") for found in pattern.finditer(text, start, end))


def _in_command(command: str) -> Iterator[Span]:
    """A quoted string, a comment or a line of a here-document is one stretch. Elsewhere each word is its own."""
    done = 0
    for start, end in _strings(command, _colours_with_quote_closed(command)):
        for line in _WITHOUT_QUOTES.finditer(command, start, end):
            if has_right_to_left(line[0]):
                yield from _matches(_WORDS, command, done, line.start())
                yield Span(line.start(), line.end(), "isolate")
                done = line.end()
    yield from _matches(_WORDS, command, done, len(command))


def _colours_with_quote_closed(command: str) -> Sequence[Span]:
    """A preview may be cut inside a string. Close its quote, so that the parser sees it as a string."""
    if command.endswith(CUT):
        for quote in "\"'":
            spans = colours(command + quote)
            if spans and spans[-1].style == "string" and spans[-1].start < len(command) < spans[-1].end:
                return spans
    return colours(command)


def _strings(command: str, spans: Sequence[Span]) -> list[tuple[int, int]]:
    """Strings and comments. A plain variable belongs to the string around it, and a substituted command does not."""
    found: list[tuple[int, int]] = []
    for start, end, style in spans:
        continues = bool(found) and found[-1][1] == start
        if continues and (style == "string" or _VARIABLE.fullmatch(command, start, end)):
            found[-1] = (found[-1][0], end)
        elif style in ("string", "comment"):
            found.append((start, end))
    return found
