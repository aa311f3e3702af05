"""Between a `Record` and a row of `operator_approvals`."""

from collections.abc import Sequence
from typing import Any, cast

import msgspec
from msgspec.structs import asdict
from sqlalchemy import Table

from signoff.protocol.approvals import ExecPresentation, Kind, PluginPresentation, Presentation
from signoff.record import Record
from signoff.store.models import ApprovalRow

TABLE = cast(Table, ApprovalRow.__table__)
COLUMNS = [TABLE.c[name] for name in Record.__struct_fields__]

_KIND = Record.__struct_fields__.index("kind")
_LOST = "(this request could not be read)"
_UNREADABLE: dict[Kind, Presentation] = {
    "exec": ExecPresentation(command_text=_LOST, allowed_decisions=("deny",)),
    "plugin": PluginPresentation(title=_LOST, severity="critical", allowed_decisions=("deny",)),
}
_presentations = {kind: msgspec.json.Decoder(type(shown)).decode for kind, shown in _UNREADABLE.items()}
_strings = msgspec.json.Decoder(tuple[str, ...]).decode


def to_row(record: Record) -> dict[str, Any]:
    row = asdict(record)
    row["presentation"] = _json(record.presentation)
    row["audience"] = _json(record.audience)
    row["reviewers"] = None if record.reviewers is None else _json(record.reviewers)
    return row


def to_record(row: Sequence[Any]) -> Record:
    """Decode a row of `COLUMNS`. One that cannot be decoded still gives a record: see `is_corrupt`."""
    presentation, audience, reviewers, *plain = row
    # With its reviewer list lost, a record is for admins only.
    listed: tuple[str, ...] | None = ()
    try:
        listed = None if reviewers is None else _strings(reviewers)
        return Record(_presentations[row[_KIND]](presentation), _strings(audience), listed, *plain)
    except (msgspec.DecodeError, TypeError, UnicodeDecodeError):
        return Record(_UNREADABLE[row[_KIND]], (), listed, *plain)


def is_corrupt(record: Record) -> bool:
    return record.presentation is _UNREADABLE[record.kind]


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
