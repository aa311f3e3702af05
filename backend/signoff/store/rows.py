"""Between a `Record` and a row of `operator_approvals`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import Table

from signoff.model.grant import GrantBasis
from signoff.model.record import EditBasis, Outcome, Record, placeholder
from signoff.presentation import about
from signoff.presentation.kinds import words_for
from signoff.protocol.answers import AllowExtras
from signoff.protocol.approvals import KINDS
from signoff.protocol.sessions import short_session
from signoff.store.models import ApprovalRow

TABLE = cast(Table, ApprovalRow.__table__)
COLUMNS = [TABLE.c[name] for name in Record.__struct_fields__]
"""What a query selects to get a `Record`. Each field is read from the column of the same name."""

_UNDECODABLE = (ValueError, TypeError, KeyError)
_UNREADABLE = {kind: placeholder(kind, "(this request could not be read)") for kind in KINDS}
_presentations = {kind: msgspec.json.Decoder(type(shown)).decode for kind, shown in _UNREADABLE.items()}
_basis = msgspec.json.Decoder(GrantBasis).decode
_edit_basis = msgspec.json.Decoder(EditBasis).decode
_reply = msgspec.json.Decoder(AllowExtras).decode
_strings = msgspec.json.Decoder(tuple[str, ...]).decode


def to_row(record: Record) -> dict[str, Any]:
    row = asdict(record)
    row["presentation"] = _json(record.presentation)
    row["audience"] = _json(record.audience)
    row["reviewers"] = from_strings(record.reviewers)
    row["grant_basis"] = record.grant_basis and _json(record.grant_basis)
    row["edit_basis"] = record.edit_basis and _json(record.edit_basis)
    row["search_text"] = _search_text(record)
    row["session_name"] = about.session_name(record.presentation)
    return row | outcome_columns(record)


def to_record(row: Sequence[Any]) -> Record:
    """Decode a row of `COLUMNS`. One that cannot be decoded still gives a record: see `is_corrupt`."""
    stored: Any = Record(*row)  # A Struct does not check types, so its JSON fields can hold text for now.
    reviewers: tuple[str, ...] | None = ()  # If the list cannot be decoded, only admins may review the record.
    with suppress(*_UNDECODABLE):
        reviewers = None if stored.reviewers is None else _strings(stored.reviewers)
        # SQLite lets any column hold any type, and `engines.sqlite` reads bytes that are not UTF-8 as NUL.
        if type(stored.created_at_ms) is type(stored.expires_at_ms) is int and "\0" not in stored.requester_name:
            record: Record = replace(
                stored,
                presentation=_presentations[stored.kind](stored.presentation),
                audience=_strings(stored.audience),
                reviewers=reviewers,
                grant_basis=_basis(stored.grant_basis) if stored.grant_basis else None,
                edit_basis=_edit_basis(stored.edit_basis) if stored.edit_basis else None,
                reply=_reply(stored.reply) if stored.reply else None,
            )
            return record
    return _corrupt_record(stored, reviewers)


def _corrupt_record(stored: Record, reviewers: tuple[str, ...] | None) -> Record:
    kind = stored.kind if stored.kind in KINDS else "exec"
    lost = {name: 0 for name in ("created_at_ms", "expires_at_ms") if type(getattr(stored, name)) is not int}
    emptied = replace(stored, audience=(), grant_basis=None, edit_basis=None, reply=None)
    return replace(emptied, kind=kind, presentation=_UNREADABLE[kind], reviewers=reviewers, **lost)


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


def outcome_columns(ended: Outcome | Record) -> dict[str, str | None]:
    """The columns of an outcome that are not simply its fields."""
    words = [ended.resolver_name, ended.note]
    if reply := ended.reply:
        words += (text for answer in reply.answers or () for text in answer)
        words += [reply.edit.command, *(reply.edit.arguments or {}).values()] if reply.edit else []
    stored = _json(reply) if reply else None
    return {"reply": stored, "outcome_search_text": "\n".join(filter(None, words)).casefold() or None}


def _search_text(record: Record) -> str:
    shown = record.presentation
    words = [
        record.requester_name,
        short_session(record.source_session_key or ""),
        shown.agent_id,
        shown.host,
        shown.cwd,
        shown.project,
        about.claims_of(shown).first_prompt,
        *(text for _, text in about.stated_rows(shown)),
        *shown.flags,
        *words_for(shown).searched(),
    ]
    return "\n".join(filter(None, words)).casefold()


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
