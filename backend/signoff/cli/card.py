"""The card: everything about one approval, printed in a terminal."""

import shlex
import time
from typing import TextIO

from signoff.cli.terminal import Style, local_time, styled
from signoff.presentation import grants as grant_words
from signoff.presentation import wording
from signoff.protocol.approvals import Approval, Offer, Presentation

_LABEL_WIDTH = 13

Row = tuple[str, str | None, Style | None]


def print_card(approval: Approval, link: str, stream: TextIO, *, with_offers: bool = True) -> None:
    rows = [*_request(approval.presentation, approval.source.session_key), *_progress(approval, link)]
    if with_offers and approval.status == "pending":
        rows += _offers(approval.presentation)
    _print(rows, stream)


def offer_with_flag(offer: Offer) -> str:
    return f"{offer.text} (--offer {shlex.quote(offer.id)})"


def print_request(shown: Presentation, stream: TextIO) -> None:
    _print(_request(shown, None), stream)


def time_left(approval: Approval) -> str:
    return wording.countdown(approval.expires_at_ms - time.time() * 1000)


def _print(rows: list[Row], stream: TextIO) -> None:
    for label, text, style in rows:
        # Numbered, so that a line of the request cannot be mistaken for a row of the card.
        for number, line in enumerate(wording.numbered(text).split("\n") if text else ()):
            heading = styled(("" if number else f"{label} ").ljust(_LABEL_WIDTH), "dim", stream)
            print(heading + (styled(line, style, stream) if style else line), file=stream)


def _request(shown: Presentation, session_key: str | None) -> list[Row]:
    rows: list[Row] = [(label, text, "bold") for label, text in wording.subject(shown, with_detail=True)]
    rows += ((label, text, "warning" if label == "New" else None) for label, text in grant_words.part_rows(shown))
    rows += ((n.label, n.text, None if n.severity == "info" else "warning") for n in wording.notices(shown))
    rows += ((label, f"{value} (as stated)", None) for label, value in wording.claims(shown, session_key))
    return rows


def _progress(approval: Approval, link: str) -> list[Row]:
    status: Row = ("Status", f"Pending, {time_left(approval)} left", None)
    if approval.resolved_at_ms is not None:
        outcome = f"{wording.outcome(approval)}, at {local_time(approval.resolved_at_ms)}"
        status = ("Status", outcome, "good" if approval.status == "allowed" else "bad")
    label, grounds = grant_words.grounds(approval) or ("Grant", approval.grant_id)  # Old records have only an id.
    return [
        ("Asked by", f"{approval.requester}, at {local_time(approval.created_at_ms)}", None),
        status,
        ("Note", approval.note, None),
        ("Use", wording.use(approval), None),
        (label, grounds, None),
        ("Asked again", approval.replaced_by, None),
        ("Link", link, None),
    ]


def _offers(shown: Presentation) -> list[Row]:
    rows: list[Row] = [("Offer", offer_with_flag(offer), None) for offer in shown.offers]
    return rows or [("No grant", grant_words.no_grant(shown), None)]
