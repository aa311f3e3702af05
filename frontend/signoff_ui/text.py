"""Drawing a requester's text, which is already sanitized. It only ever becomes text nodes."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.effects.colours import Span
from signoff.protocol.wording import MASK_PATTERN, count, numbered

_SPECIAL = re.compile(
    r"(?P<escape>(?:\\u\{[0-9A-Fa-f]{1,6}\}(?:\{×\d+\})?)+)"
    rf"|(?P<mask>{MASK_PATTERN})"
    r"|(?P<rtl>[\u0590-\u08FF\uFB1D-\uFDFF\uFE70-\uFEFC\U00010800-\U00010FFF\U0001E800-\U0001EFFF\u200C\u200D]+)"
)

MOST_ELEMENTS = 600
"""Past this, text is drawn without an element for each line and mark. All of it is still there."""


def marked(text: str, *, code: bool = False) -> list[VdomChild]:
    """Escapes and masks stand out. In code, right-to-left words are isolated so that they cannot swap."""
    if len(specials := _specials(text)) > MOST_ELEMENTS:
        return [_flat(text) if code else text]
    pieces: list[VdomChild] = []
    done = 0
    for found in specials:
        if found.lastgroup != "rtl" or code:
            piece = html.bdi(found[0]) if found["rtl"] else html.mark({"class": found.lastgroup}, found[0])
            pieces += [text[done : found.start()], piece]
            done = found.end()
    return [piece for piece in [*pieces, text[done:]] if piece != ""]


def code_block(label: str, text: str, spans: Sequence[Span] = ()) -> VdomDict:
    lines = text.split("\n")
    if len(lines) + len(_specials(text)) > MOST_ELEMENTS:
        body: Sequence[VdomChild] = [_flat(numbered(text))]
    else:
        drawn = list(_coloured_lines(text, spans if len(spans) <= MOST_ELEMENTS else ()))
        body = [html.span({"class": "line"}, line, "\n") for line in drawn] if len(drawn) > 1 else drawn[0]
    size = count(len(lines), "line") if len(lines) > 1 else count(len(text), "character") if len(text) > 200 else None
    return _block(label, size, body)


def diff_block(label: str, lines: Sequence[str]) -> VdomDict:
    """Each line begins with `+`, `-` or something else. The sign stays, so that colour is never the only cue."""
    text = "\n".join(lines)
    if len(lines) + len(_specials(text)) > MOST_ELEMENTS:
        return code_block(label, text)
    styles = {"+": "change added", "-": "change removed"}
    body = [html.span({"class": styles.get(line[:1], "change")}, marked(line, code=True), "\n") for line in lines]
    return _block(label, count(len(lines), "line"), body)


def _block(label: str, size: str | None, body: Sequence[VdomChild]) -> VdomDict:
    more = html.span({"class": "more"}, "Scroll to read all")
    box = {"tabindex": 0, "role": "group", "aria-label": label, "translate": "no", "data-scrolls": True}
    return html.div(
        {"class": "code"},
        html.div({"class": "code-label"}, html.span(label), more, html.span(size) if size else None),
        html.pre(box, html.code(body)),
    )


def _coloured_lines(text: str, spans: Sequence[Span]) -> Iterator[list[VdomChild]]:
    line: list[VdomChild] = []
    for start, end, style in _covering(text, spans):
        # An operator starts a new row only between two commands on one line.
        if style == "chain" and not (line and text[end:].partition("\n")[0].strip(" \\")):
            style = "operator"
        for number, part in enumerate(text[start:end].split("\n")):
            if number:
                yield line
                line = []
            pieces = marked(part, code=True)
            line += [html.span({"class": f"sh-{style}"}, pieces)] if style and pieces else pieces
    yield line


def _covering(text: str, spans: Sequence[Span]) -> Iterator[Span]:
    """The spans and the gaps between them, so that every character is drawn exactly once."""
    done = 0
    for span in spans:
        yield Span(done, span.start, "")
        yield span
        done = span.end
    yield Span(done, len(text), "")


def _specials(text: str) -> list[re.Match[str]]:
    """At most one more than can be drawn. The pattern is slow, and most text plainly has none."""
    if text.isascii() and "\\u{" not in text and "[redacted" not in text:
        return []
    return [*islice(_SPECIAL.finditer(text), MOST_ELEMENTS + 1)]


def _flat(text: str) -> VdomDict:
    return html.bdo({"dir": "ltr"}, text)
