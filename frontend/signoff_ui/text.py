"""Drawing a requester's text, which is already sanitized. It only ever becomes text nodes."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.effects.colours import Span, colours
from signoff.presentation.wording import MASK_PATTERN, count, numbered
from signoff_ui.direction import Kind, is_right_to_left, isolated, stretches

_MARK = re.compile(rf"(?P<escape>(?:\\u\{{[0-9A-Fa-f]{{1,6}}\}}(?:\{{×\d+\}})?)+)|(?P<mask>{MASK_PATTERN})")

MOST_ELEMENTS = 600
"""Past this, text is drawn without an element for each line and mark. All of it is still there."""


def prose(text: str) -> VdomDict:
    """A person's words. Each paragraph reads in the direction of its first letter, whatever is around the element."""
    pieces = _with_marks(text) if len(_marks(text)) <= MOST_ELEMENTS else [text]
    return html.span({"class": "prose", "dir": "auto"}, pieces)


def marked(text: str, *, code: bool = False) -> list[VdomChild]:
    """Text for a left-to-right line, with escapes and masks set off. With `code`, it is read as a shell command."""
    return inline(text, "command" if code else "text")


def inline(text: str, kind: Kind) -> list[VdomChild]:
    """As `marked`, for any kind of text."""
    if not fits(text, kind, MOST_ELEMENTS):
        return [isolated(text, kind)]
    return _pieces(text, 0, len(text), [*stretches(text, kind)], ())


def text_line(style: str, line: str, kind: Kind, *, sign: VdomChild = None, end: str = "\n") -> VdomDict:
    """One line as a block, which starts at the right margin if it is a right-to-left sentence."""
    if is_right_to_left(line, kind):
        return html.span({"class": style, "dir": "rtl"}, sign, _with_marks(line), end)
    return html.span({"class": style}, sign, inline(line, kind), end)


def fits(text: str, kind: Kind, room: int) -> bool:
    """Whether `room` elements are enough for one to each line, mark and right-to-left stretch."""
    room -= text.count("\n") + 1
    if room >= 0:
        room -= len(_marks(text))
    return room >= 0 and next(islice(stretches(text, kind), room, None), None) is None


def code_block(label: str, text: str, kind: Kind, room: int = MOST_ELEMENTS) -> VdomDict:
    """Text in a box that scrolls, with numbered lines. `room` is roughly how many elements it may take."""
    lines = text.count("\n") + 1
    body: Sequence[VdomChild]
    if not fits(text, kind, room):
        body = [numbered(isolated(text, kind))]
    elif kind == "command":
        drawn = list(_command_lines(text, room))
        body = [html.span({"class": "line"}, line, "\n") for line in drawn] if lines > 1 else drawn[0]
    elif lines > 1:
        body = [text_line("line", line, kind) for line in text.split("\n")]
    else:
        body = [text_line("value", text, kind, end="")]
    size = count(lines, "line") if lines > 1 else count(len(text), "character") if len(text) > 200 else None
    return labelled(label, size, html.pre(scrolling(label), html.code(body)))


def scrolling(label: str) -> dict[str, object]:
    """The attributes of a box that scrolls, and that a keyboard can reach."""
    return {"tabindex": 0, "role": "group", "aria-label": label, "translate": "no", "data-scrolls": True}


def labelled(label: str, size: str | None, box: VdomDict) -> VdomDict:
    more = html.span({"class": "more"}, "Scroll to read all")
    caption = html.div({"class": "code-label"}, html.span(inline(label, "name")), more, size and html.span(size))
    return html.div({"class": "code"}, caption, box)


def _command_lines(command: str, room: int) -> Iterator[list[VdomChild]]:
    spans = colours(command)
    styles = [_breaking(command, span) for span in spans] if len(spans) <= room else []
    isolates = [*stretches(command, "command")]
    start = 0
    for line in command.split("\n"):
        yield _pieces(command, start, start + len(line), isolates, styles)
        start += len(line) + 1


def _breaking(command: str, span: Span) -> Span:
    """An operator keeps the style `chain`, which starts a new row, only between two commands on one line."""
    if span.style != "chain":
        return span
    before = command[: span.start].rpartition("\n")[2]
    after = command[span.end :].partition("\n")[0]
    return span if before and after.strip(" \\") else span._replace(style="operator")


def _pieces(text: str, start: int, end: int, isolates: Sequence[Span], styles: Sequence[Span]) -> list[VdomChild]:
    """Part of `text`: its marks inside its colours, and its colours inside its right-to-left stretches."""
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
    """At most one more than can be drawn. The pattern is slow, and most text plainly has none."""
    if "\\u{" not in text and "[redacted" not in text:
        return []
    return [*islice(_MARK.finditer(text), MOST_ELEMENTS + 1)]
