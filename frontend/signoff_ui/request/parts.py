"""The parts of a chain: which are new, and what covers the others. Covered parts are never dimmed or hidden."""

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.effects.colours import Span
from signoff.presentation.grants import parts_by_cover
from signoff.protocol.approvals import Presentation
from signoff_ui.icons import Icon, icon
from signoff_ui.text import inline


def new_spans(shown: Presentation) -> list[Span]:
    """Where the new parts are in the command, in order and not overlapping.

    If the place of one is not known, there are none, since a part without a highlight would look covered.
    """
    places = [part.span for part in shown.parts if part.covered_by is None]
    if None in places:
        return []
    spans: list[Span] = []
    for start, end in sorted(filter(None, places)):
        if spans and start <= spans[-1].end:
            spans[-1] = spans[-1]._replace(end=max(end, spans[-1].end))
        else:
            spans.append(Span(start, end, "new"))
    return spans


def part_list(shown: Presentation) -> VdomDict | None:
    rows = [_row(cover, labels) for cover, labels in parts_by_cover(shown).items()]
    return html.ul({"class": "parts", "aria-label": "What is new, and what is covered"}, rows) if rows else None


def _row(cover: str | None, labels: list[str]) -> VdomDict:
    names: list[VdomChild] = []
    for label in labels:
        names += [", " if names else None, html.code({"class": None if cover else "new"}, inline(label, "command"))]
    if cover is None:
        return html.li(icon(Icon.NEXT), html.span(html.strong("New: "), names))
    return html.li({"class": "covered"}, icon(Icon.CHECK), html.span(names, ": covered by ", inline(cover)))
