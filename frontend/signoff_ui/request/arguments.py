"""A tool call's arguments: labelled fields, with the file's path first and an edit drawn as a diff."""

import re
from collections.abc import Iterator, Sequence

from reactpy import html
from reactpy.types import VdomDict

from signoff.protocol.approvals import Field, PluginPresentation
from signoff_ui.direction import TextKind
from signoff_ui.request.compare import compare, is_patch, patched_files, read_patch
from signoff_ui.request.diff import diff_block
from signoff_ui.text import MAX_ELEMENTS, code_block, fits, inline, text_line

_PATH = re.compile(r"(?:arguments\.)?(?:(?:\w+_|file)?path|(?:target_?)?file|file_?name)", re.IGNORECASE)
_COMMAND = re.compile(r"(?:.*\.)?(?:commands?|cmd|script|shell_command)(?:\[\d+\])?", re.IGNORECASE)
_OLD = re.compile(r"(.*\.)?(?:old(_?(?:string|str|text|content|source|code)|)|search|find)", re.IGNORECASE)
_LIKE_JSON = re.compile(r'\s*(?:true|false|null|NaN|-?Infinity|-?\d[\d.eE+-]*|\[\]|\{\}|".*"|)\s*')

_LONGEST_INLINE = 200
_ELEMENTS_PER_CARD = 3000


def path_blocks(shown: PluginPresentation) -> list[VdomDict]:
    """The files that the call names."""
    blocks = [_argument(field, "name", MAX_ELEMENTS) for field in _paths(shown.arguments)]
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
    paths = _paths(shown.arguments)
    contents: TextKind = "command" if any(path.text.endswith((".sh", ".bash")) for path in paths) else "text"
    entries = list(_paired([field for field in shown.arguments if not any(field is path for path in paths)]))
    budget = min(MAX_ELEMENTS, max(8, _ELEMENTS_PER_CARD // max(1, len(entries))))
    blocks = []
    for field, new in entries:
        if new:
            label = f"{field.label} → {new.label.rpartition('.')[2]}"
            blocks.append(diff_block(label, compare(field.text, new.text), contents, budget, folds=True))
        else:
            blocks.append(_argument(field, "command" if _COMMAND.fullmatch(field.label) else contents, budget))
    return [*blocks, html.details(html.summary("As it was sent"), code_block("Detail", shown.detail, "text"))]


def argument_kind(name: str) -> TextKind:
    return "command" if _COMMAND.fullmatch(name) else "text"


def _paths(fields: Sequence[Field]) -> list[Field]:
    """The arguments that look like a file's path. Only the first few, because a call can have any number."""
    return [field for field in fields if _PATH.fullmatch(field.label)][:4]


def _paired(fields: Sequence[Field]) -> Iterator[tuple[Field, Field | None]]:
    """Yield an edit as (old text, new text), and any other field as (field, None)."""
    unpaired = {field.label.lower(): index for index, field in enumerate(fields) if field.is_string}
    partners = {}
    for index, field in enumerate(fields):
        if field.is_string and (old := _OLD.fullmatch(field.label.lower())):
            name = "replace" if old[2] is None else f"new{old[2]}"
            if (partner := unpaired.pop(f"{old[1] or ''}{name}", None)) is not None:
                partners[index] = partner
    taken = set(partners.values())
    for index, field in enumerate(fields):
        if index not in taken:
            yield field, fields[partners[index]] if index in partners else None


def _argument(field: Field, kind: TextKind, budget: int) -> VdomDict:
    if "\n" in field.text or len(field.text) > _LONGEST_INLINE or not fits(field.text, kind, budget):
        return _long_argument(field.label, field.text, kind, budget)
    # Quotes tell the text "true" from the value true. Text that cannot be mistaken needs none.
    text = f'"{field.text}"' if field.is_string and _LIKE_JSON.fullmatch(field.text) else field.text
    value = text_line("value" if field.is_string else "value literal", text, kind, end="")
    return html.dl({"class": "argument"}, html.dt(inline(field.label, "name")), html.dd({"translate": "no"}, value))


def _long_argument(label: str, text: str, kind: TextKind, budget: int) -> VdomDict:
    if is_patch(text):
        # Nothing folds: a patch has little context, and `apply_patch` takes an indented heading for a heading.
        return diff_block(label, list(read_patch(text)), "text", budget, folds=False)
    return code_block(label, text, kind, budget)
