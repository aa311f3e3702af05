"""A plan's Markdown, drawn as elements. HTML and images stay text, and no word of the source is left out.

A plan that is too large or too tangled, or of which Markdown would drop a part, is shown as it was written.
"""

import re
from collections import Counter
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from reactpy import Vdom, html
from reactpy.types import VdomChild, VdomDict

from signoff_ui.text import code_block, marked, scroll_attributes

_MAX_CHARACTERS = 131_072
_MAX_LINES = 3_000
_MAX_STEPS = 60_000
"""How often the parser may try its rules."""
_MAX_TOKENS = 20_000
_MAX_DEPTH = 24
_ELEMENTS_PER_CODE_BLOCK = 100

_MARKUP = re.compile(r"""[\s#*_`~>|:+\-=.()\[\]<"'\\!]+""")
_HTTPS = re.compile(r"https://[a-z0-9.-]+(?::\d+)?(?:[/?#][\w\-.~:/?#@!$&'()*+,;=%]*)?", re.ASCII | re.IGNORECASE)
"""It has no user name, mask, escape or lookalike letter, so it leads where it appears to."""


class _TooComplexError(Exception):
    pass


class _Parser(MarkdownIt):
    """For one text. It keeps each address as written, since `_address` decides what becomes a link."""

    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False})
        # An entity could spell an invisible character, and the definition of a reference is not drawn.
        self.enable("table").disable(["entity", "reference"])
        self._steps_left = _MAX_STEPS
        self.block.ruler.before("table", "count", self._count_step)
        self.inline.ruler.before("text", "count", self._count_step)

    def _count_step(self, state: StateBlock | StateInline, *_: object) -> bool:
        self._steps_left -= 1
        if self._steps_left < 0 or len(state.tokens) > _MAX_TOKENS:
            raise _TooComplexError
        return False

    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url

    def normalizeLinkText(self, link: str) -> str:  # noqa: N802
        return link


def plan_blocks(source: str) -> list[VdomDict]:
    try:
        tokens = _parse(source)
        drawn = _draw(tokens) if _holds_everything(tokens, source) else []
    except _TooComplexError:
        drawn = []
    if not drawn:
        return [code_block("Plan, as it was written", source, "text")]
    as_written = html.details(html.summary("As it was written"), code_block("Markdown", source, "text"))
    return [html.div({"class": "plan"}, drawn), as_written]


def _parse(source: str) -> list[Token]:
    """The tokens of blocks and of their text, in one series."""
    if len(source) > _MAX_CHARACTERS or source.count("\n") >= _MAX_LINES:
        raise _TooComplexError
    tokens: list[Token] = []
    for block in _Parser().parse(source):
        tokens += (block.children or ()) if block.type == "inline" else [block]
    if len(tokens) > _MAX_TOKENS:
        raise _TooComplexError
    return tokens


def _holds_everything(tokens: Sequence[Token], source: str) -> bool:
    """Markdown drops some text without a sign, such as a table's extra cells, or what is nested too deeply."""
    kept = "".join(map(_text_of, tokens))
    return Counter(_MARKUP.sub("", kept)) == Counter(_MARKUP.sub("", source))


def _text_of(token: Token) -> str:
    if token.markup == "autolink":
        return ""  # Its address is also its text, which is the next token.
    attributes = (str(token.attrs.get(name, "")) for name in ("href", "src", "title"))
    return "".join((token.info if token.type in ("fence", "list_item_open") else "", token.content, *attributes))


def _draw(tokens: Sequence[Token]) -> list[VdomChild]:
    top: list[VdomChild] = []
    children = top
    open_elements: list[tuple[Token, list[VdomChild]]] = []
    for token in tokens:
        if token.nesting > 0:
            open_elements.append((token, children))
            children = []
            if len(open_elements) > _MAX_DEPTH:
                raise _TooComplexError
        elif token.nesting < 0:
            opening, siblings = open_elements.pop()
            siblings += _element(opening, children)
            children = siblings
        else:
            children += _leaf(token)
    return top


def _element(token: Token, children: list[VdomChild]) -> list[VdomChild]:
    match token.type:
        case "link_open":
            address = str(token.attrs["href"])
            if token.markup == "autolink":
                return [_address(address)]
            return [*children, " (", _address(address), *marked(_title(token)), ")"]
        case "heading_open":
            # One level for all, so that a plan cannot pose as the page's own heading.
            return [html.h2({"class": f"level-{token.tag[1]}", "dir": "auto"}, children)] if children else []
        case "list_item_open":
            return [html.li({"value": token.info or None}, children)]
        case "table_open":
            return [html.div(scroll_attributes("Table") | {"class": "table"}, html.table(children))]
        case "paragraph_open" if token.hidden:
            return children
        case "paragraph_open" | "bullet_list_open" | "ordered_list_open":
            return [Vdom(token.tag)({"dir": "auto"}, children)]
    return [Vdom(token.tag)(children)]


def _leaf(token: Token) -> list[VdomChild]:
    match token.type:
        case "fence" | "code_block":
            label, code = token.info.strip(), token.content.removesuffix("\n")
            return [code_block(label or "Code", code, "text", _ELEMENTS_PER_CODE_BLOCK)]
        case "code_inline":
            return [html.code(marked(token.content))]
        case "image":
            return marked(f"![{token.content}]({token.attrs['src']}{_title(token)})")
        case "softbreak" | "hardbreak":
            return ["\n"]
        case "hr":
            return [html.hr()]
    return marked(token.content)


def _title(token: Token) -> str:
    return f' "{token.attrs["title"]}"' if "title" in token.attrs else ""


def _address(address: str) -> VdomDict:
    """The address itself is the link, so that no other words can stand for it."""
    if _HTTPS.fullmatch(address):
        return html.a({"href": address, "target": "_blank", "rel": "noopener noreferrer", "dir": "ltr"}, address)
    return html.span(marked(address))
