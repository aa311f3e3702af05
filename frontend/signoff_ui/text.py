"""Drawing a requester's text, which is already sanitized. It only ever becomes text nodes.

A mark is what the sanitizer left in the text: the escape of an invisible character, or the mask of a secret.
A budget is roughly how many HTML elements a text may take. Over its budget, a text is drawn whole but unstyled.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.effects.colours import Span, colours
from signoff.presentation.wording import MASK_PATTERN, count, numbered
from signoff_ui.direction import TextKind, is_right_to_left, isolated, stretches

_MARK = re.compile(rf"(?P<escape>(?:\\u\{{[0-9A-Fa-f]{{1,6}}\}}(?:\{{×\d+\}})?)+)|(?P<mask>{MASK_PATTERN})")

MAX_ELEMENTS = 600
"""The budget of one text."""


def prose(text: str) -> VdomDict:
    """A person's words. Each paragraph reads in the direction of its first letter, whatever is around the element."""
    return html.span({"class": "prose", "dir": "auto"}, marked(text))


def marked(text: str) -> list[VdomChild]:
    """Text with its marks highlighted. It reads in the direction of the element around it."""
    return _with_marks(text) if len(_marks(text)) <= MAX_ELEMENTS else [text]


def inline(text: str, kind: TextKind = "text") -> list[VdomChild]:
    """Text inside a left-to-right line, with its marks highlighted."""
    if not fits(text, kind, MAX_ELEMENTS):
        return [isolated(text, kind)]
    return _pieces(text, 0, len(text), [*stretches(text, kind)], ())


def text_line(style: str, line: str, kind: TextKind, *, sign: VdomChild = None, end: str = "\n") -> VdomDict:
    """One line as a block, which starts at the right margin if it is a right-to-left sentence."""
    if is_right_to_left(line, kind):
        return html.span({"class": style, "dir": "rtl"}, sign, _with_marks(line), end)
    return html.span({"class": style}, sign, inline(line, kind), end)


def fits(text: str, kind: TextKind, budget: int) -> bool:
    """Whether `budget` elements are enough for one to each line, mark and right-to-left stretch."""
    budget -= text.count("\n") + 1
    if budget >= 0:
        budget -= len(_marks(text))
    return budget >= 0 and next(islice(stretches(text, kind), budget, None), None) is None


def code_block(
    label: str, text: str, kind: TextKind, budget: int = MAX_ELEMENTS, highlights: Sequence[Span] = ()
) -> VdomDict:
    """Text in a box that scrolls, with numbered lines. In a command, each of `highlights` gets its style as a class."""
    lines = text.count("\n") + 1
    body: Sequence[VdomChild]
    if not fits(text, kind, budget):
        body = [numbered(isolated(text, kind))]
    elif kind == "command":
        drawn = list(_command_lines(text, budget, highlights))
        body = [html.span({"class": "line"}, line, "\n") for line in drawn] if lines > 1 else drawn[0]
    elif lines > 1:
        body = [text_line("line", line, kind) for line in text.split("\n")]
    else:
        body = [text_line("value", text, kind, end="")]
    return labelled(label, _size(text), html.pre(scroll_attributes(label), html.code(body)))


def scroll_attributes(label: str) -> dict[str, object]:
    """The attributes of a box that scrolls, and that a keyboard can reach."""
    return {"tabindex": 0, "role": "group", "aria-label": label, "translate": "no", "data-scrolls": True}


def labelled(label: str, size: str | None, box: VdomDict) -> VdomDict:
    more = html.span({"class": "more"}, "Scroll to read all")
    caption = html.div({"class": "code-label"}, html.span(inline(label, "name")), more, size and html.span(size))
    return html.div({"class": "code"}, caption, box)


def _size(text: str) -> str | None:
    if "\n" in text:
        return count(text.count("\n") + 1, "line")
    return count(len(text), "character") if len(text) > 200 else None


def _command_lines(command: str, budget: int, highlights: Sequence[Span]) -> Iterator[list[VdomChild]]:
    spans = colours(command)
    styles = [_chain_or_operator(command, span) for span in spans] if len(spans) <= budget else []
    isolates = [*stretches(command, "command")]
    start = 0
    highlights = () if isolates else highlights  # Cutting a right-to-left stretch in two could reorder its words.
    for line in command.split("\n"):
        drawn: list[VdomChild] = []
        for each in _covering(highlights, start, start + len(line)):
            pieces = _pieces(command, each.start, each.end, isolates, styles)
            drawn += [html.span({"class": each.style}, pieces)] if each.style else pieces
        yield drawn
        start += len(line) + 1


def _chain_or_operator(command: str, span: Span) -> Span:
    """The style `chain` starts a new row on screen. Keep it only for an operator between two commands on one line."""
    if span.style != "chain":
        return span
    before = command[: span.start].rpartition("\n")[2]
    after = command[span.end :].partition("\n")[0]
    return span if before and after.strip(" \\") else span._replace(style="operator")


def _pieces(text: str, start: int, end: int, isolates: Sequence[Span], styles: Sequence[Span]) -> list[VdomChild]:
    """Draw `text[start:end]` as nested elements: right-to-left stretches, then colours, then marks."""
    pieces: list[VdomChild] = []
    for stretch in _covering(isolates, start, end):
        inner: list[VdomChild] = []
        for part in _covering(styles, stretch.start, stretch.end):
            drawn = _with_marks(text[part.start : part.end])
            inner += [html.span({"class": f"sh-{part.style}"}, drawn)] if part.style else drawn
        pieces += [html.bdi(inner)] if stretch.style else inner
    return pieces


def _covering(spans: Sequence[Span], start: int, end: int) -> Iterator[Span]:
    """The spans between `start` and `end`, and the gaps between them, so that every character is drawn exactly once."""
    index = bisect_right(spans, start, key=lambda span: span.end)
    while start < end:
        span = spans[index] if index < len(spans) else Span(end, end, "")
        if start < span.start:
            span = Span(start, span.start, "")
        else:
            index += 1
        yield Span(start, min(span.end, end), span.style)
        start = span.end


def _with_marks(text: str) -> list[VdomChild]:
    pieces: list[VdomChild] = []
    done = 0
    for found in _marks(text):
        pieces += [text[done : found.start()], html.mark({"class": found.lastgroup, "dir": "ltr"}, found[0])]
        done = found.end()
    return [piece for piece in [*pieces, text[done:]] if piece != ""]


def _marks(text: str) -> list[re.Match[str]]:
    """Stops at one more than `MAX_ELEMENTS`. The pattern is slow, so a cheap test comes first."""
    if "\\u{" not in text and "[redacted" not in text:
        return []
    return [*islice(_MARK.finditer(text), MAX_ELEMENTS + 1)]
