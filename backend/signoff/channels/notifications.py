"""The buttons of a push notification. It shows far less than it carries, so Allow once has strict conditions."""

import textwrap
import unicodedata
from typing import Any

from msgspec.structs import replace

from signoff.channels import compose as messages
from signoff.plugin_sdk import ApprovalAction, Channel, Message
from signoff.presentation import wording
from signoff.presentation.kinds import words_for
from signoff.protocol.approvals import Approval, Decision, PluginPresentation, Presentation

_VISIBLE_LINES = 3
_VISIBLE_COLUMNS = 40
"""How much of a body is taken to be in sight. The system cuts the rest, and tells neither the browser nor us."""


def compose(approval: Approval, channel: Channel[Any], now: int, *, offers_allow: bool) -> Message:
    """The message for a push device. `offers_allow` is that device's choice."""
    message, shown = messages.compose(approval, channel, now), approval.presentation
    if approval.status != "pending":
        return message
    # Deny is last, because the service worker keeps the last buttons where a browser has room for only some.
    decisions: list[Decision] = ["deny"]
    if offers_allow and _is_plain(shown):
        lines, needed = message.body.split("\n"), _request_lines(shown)
        if set(needed) <= set(lines) and sum(map(_height, needed)) <= _VISIBLE_LINES:
            decisions.insert(0, "allow-once")
            message = replace(message, body="\n".join([*needed, *(line for line in lines if line not in needed)]))
    buttons = [
        ApprovalAction(approval.id, approval.kind, decision, wording.decision_label(shown, decision), message.key)
        for decision in decisions
    ]
    return replace(message, actions=(*buttons, *message.actions))


def _is_plain(shown: Presentation) -> bool:
    """Whether it can be allowed with no reply, has no warning, and holds nothing that `_request_lines` leaves out."""
    words = words_for(shown)
    has_warning = any(notice.severity != "info" for notice in wording.notices(shown))
    has_more = shown.questions or shown.plan or shown.env_keys or shown.links or words.detail
    hides_arguments = isinstance(shown, PluginPresentation) and shown.omitted
    return "allow-once" in shown.allowed_decisions and not (has_warning or has_more or hides_arguments)


def _request_lines(shown: Presentation) -> list[str]:
    """What would be done, where, and to what stated effect."""
    rows = wording.subject(shown, with_detail=False)
    if shown.scope:
        rows.append((wording.EFFECT, wording.effect(shown.scope)))
    return messages.rows_text(rows).split("\n")


def _height(line: str) -> int:
    """How many lines it takes when it is wrapped. A wide character takes two columns."""
    widened = "".join("xx" if unicodedata.east_asian_width(each) in ("W", "F") else each for each in line)
    return len(textwrap.wrap(widened, _VISIBLE_COLUMNS, break_on_hyphens=False))
