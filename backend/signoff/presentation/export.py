"""History as JSON Lines or CSV, a page at a time, the same from a browser and from the command line."""

import csv
import io
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec

from signoff.presentation import wording
from signoff.presentation.kinds import words_for
from signoff.presentation.replies import edit_text
from signoff.protocol.approvals import Approval
from signoff.protocol.listings import Filter, Listing, Paging, pages

Format = Literal["jsonl", "csv"]

_HEADINGS = (
    "id,kind,status,reason,decision,asked_at,ended_at,waited_seconds,used_at,asked_by,agent,session,host,directory,"
    "request,detail,decided_by,decided_in,note,flags,decided_by_id,grant_id,grant,rule,"
    "outcome,questions,answers,plan,edit,edit_flags,terminal\r\n"
)


async def export(
    history: Callable[[Paging], Awaitable[Listing]], wanted: Filter, form: Format
) -> AsyncIterator[tuple[bytes, int]]:
    """Each piece of the file, with the number of approvals in it."""
    if form == "csv":
        yield _HEADINGS.encode("utf-8-sig"), 0  # Excel takes a file with no BOM for ANSI.
    async for page in pages(history, wanted):
        yield _csv(page) if form == "csv" else msgspec.json.Encoder().encode_lines(page), len(page)


def _csv(approvals: Iterable[Approval]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, _cells(approval)) for approval in approvals)
    return text.getvalue().encode()


def _cells(approval: Approval) -> tuple[str | None, ...]:
    shown, resolver = approval.presentation, approval.resolver
    reason = approval.reason_label
    words = words_for(shown)
    request, detail = words.title, "\n".join(filter(None, words.exported()))
    return (
        *(approval.id, approval.kind, approval.status, reason, approval.decision),
        *(_time(approval.created_at_ms), _time(approval.resolved_at_ms)),
        *(f"{approval.waited_ms / 1000:.3f}", _time(approval.consumed_at_ms)),
        *(approval.requester, approval.source.agent_id, approval.source.session_key, shown.host, shown.cwd),
        *(request, detail, resolver.name if resolver else None, resolver.surface if resolver else None, approval.note),
        *("; ".join(shown.flags), resolver.id if resolver else None, approval.grant_id),
        *((None, approval.grant_text) if reason == "rule" else (approval.grant_text, None)),
        wording.headline(approval),
        *(_json([each.question for each in shown.questions]), _json(approval.answers), shown.plan),
        *(edit_text(approval.edit) if approval.edit else None, "; ".join(approval.edit_flags), approval.terminal),
    )


def _json(items: Sequence[object] | None) -> str | None:
    return msgspec.json.encode(items).decode() if items else None


def _as_text(cell: str | None) -> str | None:
    """A spreadsheet runs a cell that begins like a formula. An apostrophe keeps it text."""
    return f"'{cell}" if cell and cell.lstrip()[:1] in tuple("=+-@\uff1d\uff0b\uff0d\uff20") else cell


def _time(ms: int | None) -> str | None:
    return None if ms is None else datetime.fromtimestamp(ms / 1000, UTC).isoformat(timespec="milliseconds")
