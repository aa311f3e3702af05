"""Between a `Record` and a row of `operator_approvals`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast, get_args

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import Table

from signoff.model.grant import GrantBasis
from signoff.model.record import Outcome, Record, placeholder
from signoff.protocol.approvals import ExecPresentation, Kind
from signoff.protocol.sessions import short_session
from signoff.store.models import ApprovalRow

TABLE = cast(Table, ApprovalRow.__table__)
COLUMNS = [TABLE.c[name] for name in Record.__struct_fields__]

_KIND, _NAME, _CREATED, _EXPIRES = map(
    Record.__struct_fields__.index, ("kind", "requester_name", "created_at_ms", "expires_at_ms")
)
_TIMES = {"created_at_ms": _CREATED, "expires_at_ms": _EXPIRES}
_UNDECODABLE = (ValueError, TypeError, KeyError)
_UNREADABLE = {kind: placeholder(kind, "(this request could not be read)") for kind in get_args(Kind)}
_presentations = {kind: msgspec.json.Decoder(type(shown)).decode for kind, shown in _UNREADABLE.items()}
_basis = msgspec.json.Decoder(GrantBasis).decode
_strings = msgspec.json.Decoder(tuple[str, ...]).decode


def to_row(record: Record) -> dict[str, Any]:
    row = asdict(record)
    row["presentation"] = _json(record.presentation)
    row["audience"] = _json(record.audience)
    row["reviewers"] = from_strings(record.reviewers)
    row["grant_basis"] = record.grant_basis and _json(record.grant_basis)
    row["search_text"] = _search_text(record)
    row["outcome_search_text"] = outcome_search_text(record)
    return row


def to_record(row: Sequence[Any]) -> Record:
    """Decode a row of `COLUMNS`. One that cannot be decoded still gives a record: see `is_corrupt`."""
    presentation, audience, reviewers, basis, *plain = row
    # With its reviewer list lost, a record is for admins only.
    listed: tuple[str, ...] | None = ()
    with suppress(*_UNDECODABLE):
        listed = None if reviewers is None else _strings(reviewers)
        # SQLite lets any column hold any type, and its engine gives NUL for bytes that are not text.
        if type(row[_CREATED]) is type(row[_EXPIRES]) is int and "\0" not in row[_NAME]:
            shown = _presentations[row[_KIND]](presentation)
            return Record(shown, _strings(audience), listed, _basis(basis) if basis else None, *plain)
    kind: Kind = "plugin" if row[_KIND] == "plugin" else "exec"
    times = {name: row[at] if type(row[at]) is int else 0 for name, at in _TIMES.items()}
    return replace(Record(_UNREADABLE[kind], (), listed, None, *plain), kind=kind, **times)


def from_strings(strings: tuple[str, ...] | None) -> str | None:
    return None if strings is None else _json(strings)


def to_strings(stored: str) -> tuple[str, ...]:
    """A stored list. One that cannot be decoded names nobody."""
    try:
        return _strings(stored)
    except _UNDECODABLE:
        return ()


def is_corrupt(record: Record) -> bool:
    return record.presentation is _UNREADABLE[record.kind]


def outcome_search_text(ended: Outcome | Record) -> str | None:
    return "\n".join(filter(None, (ended.resolver_name, ended.note))).casefold() or None


def _search_text(record: Record) -> str:
    shown = record.presentation
    words = [
        record.requester_name,
        short_session(record.source_session_key or ""),
        shown.agent_id,
        shown.host,
        shown.cwd,
        *shown.flags,
    ]
    if isinstance(shown, ExecPresentation):
        words += [shown.command_text, shown.warning_text, *(form.text for form in shown.variants)]
    else:
        words += [shown.title, shown.description, shown.tool_name, shown.detail]
    return "\n".join(filter(None, words)).casefold()


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
