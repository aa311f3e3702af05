"""Drawing a requester's text, which is already sanitized. It only ever becomes text nodes."""

import re

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.protocol.wording import count

_SPECIAL = re.compile(
    r"(?P<escape>(?:\\u\{[0-9A-F]{1,6}\}(?:\{×\d+\})?)+)"
    r"|(?P<mask>\[redacted\])"
    r"|(?P<rtl>[\u0590-\u08FF\uFB1D-\uFDFF\uFE70-\uFEFC\U00010800-\U00010FFF\U0001E800-\U0001EFFF\u200C\u200D]+)"
)

MOST_ELEMENTS = 600
"""Past this, text is drawn without an element for each line and mark. All of it is still there."""


def marked(text: str, *, code: bool = False) -> list[VdomChild]:
    """Escapes and masks stand out. In code, right-to-left words are isolated so that they cannot swap."""
    pieces: list[VdomChild] = []
    done = 0
    for found in _SPECIAL.finditer(text):
        if len(pieces) > MOST_ELEMENTS:
            return [_flat(text) if code else text]
        if found.lastgroup != "rtl" or code:
            piece = html.bdi(found[0]) if found["rtl"] else html.mark({"class": found.lastgroup}, found[0])
            pieces += [text[done : found.start()], piece]
            done = found.end()
    return [piece for piece in [*pieces, text[done:]] if piece != ""]


def code_block(label: str, text: str) -> VdomDict:
    lines = text.split("\n")
    if len(lines) + sum(1 for _ in _SPECIAL.finditer(text)) > MOST_ELEMENTS:
        numbered = "\n".join(f"{number:>{len(str(len(lines)))}}│ {line}" for number, line in enumerate(lines, 1))
        body: list[VdomChild] = [_flat(numbered if len(lines) > 1 else text)]
    elif len(lines) > 1:
        body = [html.span({"class": "line"}, marked(line, code=True), "\n") for line in lines]
    else:
        body = marked(text, code=True)
    size = count(len(lines), "line") if len(lines) > 1 else count(len(text), "character")
    long = len(lines) > 1 or len(text) > 200
    return html.div(
        {"class": "code"},
        html.div(
            {"class": "code-label"},
            html.span(label),
            html.span({"class": "more"}, "Scroll to read all"),
            html.span(size) if long else None,
        ),
        html.pre(
            {"tabindex": 0, "role": "group", "aria-label": label, "translate": "no", "data-scrolls": True},
            html.code(body),
        ),
    )


def _flat(text: str) -> VdomDict:
    return html.bdo({"dir": "ltr"}, text)
