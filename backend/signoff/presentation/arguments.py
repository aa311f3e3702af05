"""Which of a tool call's arguments name a file and which change it, and a file edit as lines of text."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from signoff.presentation.compare import Run, compare, diff_text, is_patch, read_patch
from signoff.protocol.approvals import Field, PluginPresentation

_PATH = re.compile(r"(?:arguments\.)?(?:(?:\w+_|file)?path|(?:target_?)?file|file_?name)", re.IGNORECASE)
_OLD = re.compile(r"(.*\.)?(?:old(_?(?:string|str|text|content|source|code)|)|search|find)", re.IGNORECASE)
_WRITER = re.compile(r"(?:mcp_\S*_)?write(?:_file)?(?: on the MCP server .*)?", re.IGNORECASE)
_CONTENT = re.compile(r"contents?", re.IGNORECASE)
_LIKE_JSON = re.compile(r'\s*(?:true|false|null|NaN|-?Infinity|-?\d[\d.eE+-]*|\[\]|\{\}|".*"|)\s*')

_SHORT_CHARS = 2000
_SHORT_LINES = 60


class FileChange(NamedTuple):
    """A change to a file. `whole` is its new content, whatever it holds now."""

    form: Literal["replacement", "patch", "whole"]
    label: str
    text: str
    old_text: str = ""

    def runs(self) -> list[Run]:
        if self.form == "patch":
            return list(read_patch(self.text))
        if self.form == "whole":
            return [Run("+", self.text.removesuffix("\n").split("\n"))] if self.text else []
        return compare(self.old_text, self.text)


def paths(fields: Sequence[Field]) -> list[Field]:
    """The arguments that look like a file's path. Only the first few, because a call can have any number."""
    return [field for field in fields if _PATH.fullmatch(field.label)][:4]


def entries(shown: PluginPresentation) -> Iterator[FileChange | Field]:
    """Every argument but the `paths`, once. The order of the keys does not affect which are a change."""
    named = paths(shown.arguments)
    writes = bool(named and _WRITER.fullmatch(shown.tool_name or ""))
    for field, new in _paired([field for field in shown.arguments if not any(field is path for path in named)]):
        if new:
            yield FileChange("replacement", f"{field.label} → {new.label.rpartition('.')[2]}", new.text, field.text)
        elif writes and field.is_string and _CONTENT.fullmatch(field.label):
            yield FileChange("whole", field.label, field.text)
        elif "\n" in field.text and is_patch(field.text):
            yield FileChange("patch", field.label, field.text)
        else:
            yield field


def written(field: Field) -> str:
    """Quotes tell the text "true" from the value true. Text that cannot be mistaken needs none."""
    return f'"{field.text}"' if field.is_string and _LIKE_JSON.fullmatch(field.text) else field.text


def is_short_edit(shown: PluginPresentation) -> bool:
    """Whether it is a file edit that a chat can show whole. `edit_rows` leaves no line of such an edit out."""
    if len(shown.detail or "") > _SHORT_CHARS:
        return False
    lines = sum(field.text.count("\n") + 1 for field in shown.arguments)
    return lines <= _SHORT_LINES and _is_edit(shown, list(entries(shown)))


def edit_rows(shown: PluginPresentation) -> list[tuple[str, str]]:
    """A file edit, with every other argument too. There are no rows for any other call.

    An argument's name never begins a row, where it could fake one such as "Directory".
    """
    found, named = list(entries(shown)), paths(shown.arguments)
    if not _is_edit(shown, found):
        return []
    rows = [("File", written(named[0]))] if len(named) == 1 else [_argument_row(field) for field in named]
    is_short, is_one_of_many = is_short_edit(shown), sum(isinstance(entry, FileChange) for entry in found) > 1
    for entry in found:
        if isinstance(entry, Field):
            rows.append(_argument_row(entry))
            continue
        text = diff_text(entry.runs(), folds=entry.form == "replacement" and not is_short) or "(empty)"
        label = "Whole file" if entry.form == "whole" else "Change"
        rows.append((label, f"@@ {entry.label}\n{text}" if is_one_of_many else text))
    return rows


def _is_edit(shown: PluginPresentation, found: Sequence[FileChange | Field]) -> bool:
    forms = {entry.form for entry in found if isinstance(entry, FileChange)}
    return "patch" in forms or bool(forms and paths(shown.arguments))


def _argument_row(field: Field) -> tuple[str, str]:
    separator = "\n" if "\n" in field.text else " "
    return "Argument", f"{field.label}:{separator}{written(field)}"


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
