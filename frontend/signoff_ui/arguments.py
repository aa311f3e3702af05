"""A tool call's arguments: labelled fields, with an edit drawn as a diff."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from reactpy import html
from reactpy.types import VdomDict

from signoff.protocol.approvals import Field, PluginPresentation
from signoff_ui.text import code_block, diff_block, marked

_OLD = re.compile(r"(.*\.)?old(_?(?:string|str|text|content))", re.IGNORECASE)
_PATCH = re.compile(r"\*\*\* Begin Patch\n|diff --git |--- .*\n\+\+\+ |@@ -\d")

_MOST_COMPARED_LINES = 200
"""Matching lines up takes worse than linear time. Past this, the old text is shown whole and then the new."""
_MOST_DRAWN_LINES = 1000


def tool_blocks(shown: PluginPresentation) -> list[VdomDict]:
    if not shown.detail:
        return []
    if not shown.arguments or sum(field.text.count("\n") for field in shown.arguments) > _MOST_DRAWN_LINES:
        return [_verbatim("Detail", shown.detail)]
    as_sent = html.details(html.summary("As it was sent"), code_block("Detail", shown.detail))
    return [*_fields(shown.arguments), as_sent]


def _fields(fields: Sequence[Field]) -> Iterator[VdomDict]:
    rest = list(fields)
    while rest:
        field = rest.pop(0)
        old = _OLD.fullmatch(field.label)
        new = old and next((other for other in rest if other.label == f"{old[1] or ''}new{old[2]}"), None)
        if new:
            rest.remove(new)
            yield diff_block(f"{field.label} → {new.label}", _diff(field.text.split("\n"), new.text.split("\n")))
        elif "\n" in field.text or len(field.text) > 200:
            yield _verbatim(field.label, field.text)
        else:
            value = marked(field.text, code=True) or html.em("empty")
            yield html.dl({"class": "argument"}, html.dt(marked(field.label)), html.dd({"translate": "no"}, value))


def _verbatim(label: str, text: str) -> VdomDict:
    return diff_block(label, text.split("\n")) if _PATCH.match(text) else code_block(label, text)


def _diff(old: list[str], new: list[str]) -> list[str]:
    """Every line of both, with no context left out."""
    steps: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(old), 0, len(new))]
    if len(old) + len(new) <= _MOST_COMPARED_LINES:
        steps = SequenceMatcher(None, old, new).get_opcodes()
    lines = []
    for step, old_start, old_end, new_start, new_end in steps:
        lines += [f"{' ' if step == 'equal' else '-'} {line}" for line in old[old_start:old_end]]
        lines += [f"+ {line}" for line in new[new_start:new_end] if step != "equal"]
    return lines
