"""An approval, drawn whole in a terminal."""

import time
from collections.abc import Iterator
from typing import TextIO

from signoff.cli.terminal import Style, local_time, styled
from signoff.protocol import wording
from signoff.protocol.approvals import Approval

_LABEL_WIDTH = 13


def print_card(approval: Approval, link: str, stream: TextIO) -> None:
    for label, text, style in _rows(approval, link):
        # Numbered, so that a line of the request cannot pass for a row of the card.
        for number, line in enumerate(wording.numbered(text).split("\n")):
            heading = styled(("" if number else f"{label} ").ljust(_LABEL_WIDTH), "dim", stream)
            print(heading + (styled(line, style, stream) if style else line), file=stream)


def time_left(approval: Approval) -> str:
    return wording.countdown(approval.expires_at_ms - time.time() * 1000)


def _rows(approval: Approval, link: str) -> Iterator[tuple[str, str, Style | None]]:
    shown = approval.presentation
    rows: list[tuple[str, str | None, Style | None]]
    rows = [(label, text, "bold") for label, text in wording.subject(shown, with_detail=True)]
    rows += ((n.label, n.text, None if n.severity == "info" else "warning") for n in wording.notices(shown))
    rows.append(("Asked by", f"{approval.requester}, at {local_time(approval.created_at_ms)}", None))
    rows += ((label, f"{value} (as stated)", None) for label, value in wording.claims(approval))
    if approval.resolved_at_ms is None:
        rows.append(("Status", f"Pending, {time_left(approval)} left", None))
    else:
        outcome = f"{wording.outcome(approval)}, at {local_time(approval.resolved_at_ms)}"
        rows.append(("Status", outcome, "good" if approval.status == "allowed" else "bad"))
    rows += [
        ("Note", approval.note, None),
        ("Use", wording.use(approval), None),
        ("Asked again", approval.replaced_by, None),
        ("Link", link, None),
    ]
    return ((label, text, style) for label, text, style in rows if text)
