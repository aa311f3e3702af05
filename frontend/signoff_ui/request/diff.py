"""Drawing an edit. Each line keeps its sign, so that colour is never the only cue, and no line is left out."""

from collections.abc import Sequence

from reactpy import html
from reactpy.types import VdomDict

from signoff.presentation.compare import Run, folded, size
from signoff.presentation.wording import count
from signoff_ui.direction import TextKind, isolated
from signoff_ui.text import fits, labelled, scroll_attributes, text_line

_STYLES = {"+": "change added", "-": "change removed", " ": "change", "": "change header"}


def diff_block(
    label: str, runs: Sequence[Run], kind: TextKind, budget: int, *, folds: bool, caption: str | None = None
) -> VdomDict:
    """With `folds`, unchanged lines far from any change are hidden until clicked.

    `budget` is roughly how many elements the diff may take. With more lines than that, each run is one element.
    With more runs than that, the remaining runs are one element, without colour.
    """
    first, rest = runs[:budget], runs[budget:]
    parts = list(folded(first)) if folds else [(run, False) for run in first]
    by_line = fits(_joined([run for run, is_folded in parts if not is_folded]), kind, budget)
    all_by_line = by_line and fits(_joined(first), kind, budget)
    body = []
    for run, is_folded in parts:
        if is_folded:
            summary = html.summary(count(len(run.lines), "unchanged line"))
            body.append(html.details(summary, _drawn(run, kind, by_line=all_by_line)))
        else:
            body += _drawn(run, kind, by_line=by_line)
    if rest:
        body.append(html.span({"class": "changes"}, _signed(rest, kind)))
    return labelled(label, caption or size(runs), html.div(scroll_attributes(label) | {"class": "diff"}, body))


def _drawn(run: Run, kind: TextKind, *, by_line: bool) -> list[VdomDict]:
    style = _STYLES[run.sign]
    if not by_line:
        return [html.span({"class": f"changes {style}"}, _signed([run], kind))]
    sign = html.span({"class": "sign", "dir": "ltr"}, f"{run.sign} ") if run.sign else None
    return [text_line(style, line, kind, sign=sign) for line in run.lines]


def _joined(runs: Sequence[Run]) -> str:
    return "\n".join("\n".join(run.lines) for run in runs)


def _signed(runs: Sequence[Run], kind: TextKind) -> str:
    """The lines as plain text, with signs. Text direction is found first, or `- ` would be taken for a bullet."""
    lines = isolated(_joined(runs), kind).split("\n")
    parts, done = [], 0
    for run in runs:
        sign = f"{run.sign} " if run.sign else ""
        parts.append(sign + f"\n{sign}".join(lines[done : done + len(run.lines)]) + "\n")
        done += len(run.lines)
    return "".join(parts)
