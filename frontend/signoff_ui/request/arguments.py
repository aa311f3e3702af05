"""A tool call's arguments: labelled fields, with the file's path first and an edit drawn as a diff."""

import re

from reactpy import html
from reactpy.types import VdomDict

from signoff.presentation.arguments import FileChange, entries, paths, written
from signoff.presentation.compare import is_patch, patched_files, read_patch
from signoff.presentation.wording import count
from signoff.protocol.approvals import Field, PluginPresentation
from signoff_ui.direction import TextKind
from signoff_ui.request.diff import diff_block
from signoff_ui.text import MAX_ELEMENTS, code_block, fits, inline, text_line

_COMMAND = re.compile(r"(?:.*\.)?(?:commands?|cmd|script|shell_command)(?:\[\d+\])?", re.IGNORECASE)

_LONGEST_INLINE = 200
_ELEMENTS_PER_CARD = 3000


def path_blocks(shown: PluginPresentation) -> list[VdomDict]:
    """The files that the call names."""
    blocks = [_argument(field, "name", MAX_ELEMENTS) for field in paths(shown.arguments)]
    files = [file for field in shown.arguments if is_patch(field.text) for file in patched_files(field.text)]
    if files:
        blocks.append(_argument(Field(label="Files", text="\n".join(files)), "name", MAX_ELEMENTS))
    return blocks


def argument_blocks(shown: PluginPresentation) -> list[VdomDict]:
    """Everything that `path_blocks` does not draw."""
    if not shown.detail:
        return []
    if not shown.arguments:
        return [_long_argument("Detail", shown.detail, "text", MAX_ELEMENTS)]
    is_script = any(path.text.endswith((".sh", ".bash")) for path in paths(shown.arguments))
    contents: TextKind = "command" if is_script else "text"
    found = list(entries(shown))
    budget = min(MAX_ELEMENTS, max(8, _ELEMENTS_PER_CARD // max(1, len(found))))
    blocks = []
    for entry in found:
        if isinstance(entry, FileChange):
            blocks.append(_change(entry, contents, budget))
        else:
            blocks.append(_argument(entry, "command" if _COMMAND.fullmatch(entry.label) else contents, budget))
    return [*blocks, html.details(html.summary("As it was sent"), code_block("Detail", shown.detail, "text"))]


def argument_kind(name: str) -> TextKind:
    return "command" if _COMMAND.fullmatch(name) else "text"


def _change(change: FileChange, kind: TextKind, budget: int) -> VdomDict:
    if change.form == "patch":
        return _long_argument(change.label, change.text, kind, budget)
    runs = change.runs()
    whole = f"The whole file, {count(sum(len(run.lines) for run in runs), 'line')}" if change.form == "whole" else None
    return diff_block(change.label, runs, kind, budget, folds=True, caption=whole)


def _argument(field: Field, kind: TextKind, budget: int) -> VdomDict:
    if "\n" in field.text or len(field.text) > _LONGEST_INLINE or not fits(field.text, kind, budget):
        return _long_argument(field.label, field.text, kind, budget)
    value = text_line("value" if field.is_string else "value literal", written(field), kind, end="")
    return html.dl({"class": "argument"}, html.dt(inline(field.label, "name")), html.dd({"translate": "no"}, value))


def _long_argument(label: str, text: str, kind: TextKind, budget: int) -> VdomDict:
    if is_patch(text):
        # Nothing folds: a patch has little context, and `apply_patch` takes an indented heading for a heading.
        return diff_block(label, list(read_patch(text)), "text", budget, folds=False)
    return code_block(label, text, kind, budget)
