"""What a message says and offers. One that cannot show the whole request offers only Deny and the link."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from signoff.model.record import resolution_ref
from signoff.plugin_sdk import Action, ApprovalAction, Channel, Message, UrlAction
from signoff.presentation import wording
from signoff.protocol.approvals import Approval, ExecPresentation

_PART = "This is only part of the request."


def compose(approval: Approval, channel: Channel[Any], now: int) -> Message:
    """The request if it is pending, and otherwise its outcome."""
    shown, pending = approval.presentation, approval.status == "pending"
    reference = resolution_ref(approval.kind, approval.id)
    what = "to run a command" if isinstance(shown, ExecPresentation) else "for approval"
    body, whole = _body(approval, show_text=channel.settings.show_text)

    def build(body: str, *, whole: bool) -> Message:
        offered = shown.allowed_decisions if whole else ("deny",)
        answers = [
            ApprovalAction(approval.id, approval.kind, d, wording.DECISION_LABELS[d], reference) for d in offered
        ]
        actions: list[Action] = [*answers] if pending and channel.interactive else []
        actions += [UrlAction("Review" if pending else "Details", approval.url)] if approval.url else []
        return Message(
            key=reference,
            heading=f"{approval.requester} asks {what}"
            if pending
            else f"{wording.headline(approval)}: {approval.requester} asked {what}",
            body=body,
            footer=_guidance(approval, actions, now, whole=whole) if pending else f"{wording.outcome(approval)}.",
            actions=tuple(actions),
            path=approval.url_path,
            urgent=pending and any(notice.severity == "critical" for notice in wording.notices(shown)),
            quiet=not pending,
            lifetime_seconds=max(60, (approval.expires_at_ms - now) // 1000),
        )

    def fits(message: Message) -> bool:
        return channel.size(f"{message.heading}\n\n{message.text}") <= channel.limit

    if len(body) <= channel.limit and fits(message := build(body, whole=whole)):
        return message
    length = _longest(min(len(body), channel.limit), lambda n: fits(build(body[:n] + wording.CUT, whole=False)))
    return build(body[:length] + wording.CUT, whole=False)


def follow_up(outcome: Message, approval: Approval) -> Message:
    """For a channel that could not edit. It names the request, and does not repeat it."""
    return replace(outcome, body="", footer=f"{outcome.footer} Request {approval.id}.")


def summary(requester: str, count: int, path: str, url: str | None) -> Message:
    """It tells what happened and not what is waiting, so it cannot go stale."""
    return Message(
        key=resolution_ref("plugin", f"summary {requester}"),
        heading=f"{requester} made {wording.count(count, 'more request')}",
        footer="They are too many to send one by one. Answer them in the Signoff queue.",
        actions=(UrlAction("Open the queue", url),) if url else (),
        path=path,
    )


def trial(path: str, url: str | None) -> Message:
    footer = (
        "Requests will arrive here."
        if url
        else "Requests will arrive here, with no link until the gateway has a public address."
    )
    return Message(
        key="test",
        heading="A test from Signoff",
        footer=footer,
        actions=(UrlAction("Open", url),) if url else (),
        path=path,
    )


def _body(approval: Approval, *, show_text: bool) -> tuple[str, bool]:
    """The text, and whether it is all of the request. Warnings come first, so that no cut takes them."""
    shown = approval.presentation
    rows = [(n.label, n.text) for n in wording.notices(shown) if show_text or n.label != wording.EFFECT]
    if show_text:
        rows += [
            *wording.subject(shown, with_detail=False),
            *(
                (f"{label} (as stated)", text)
                for label, text in wording.claims(approval.presentation, approval.source.session_key)
            ),
        ]
    # Lines are numbered, so that one of the request's cannot pass for a row of the message.
    text = "\n".join(
        f"{label}:\n{wording.numbered(value)}" if "\n" in value else f"{label}: {value}" for label, value in rows
    )
    return text, show_text and (isinstance(shown, ExecPresentation) or not shown.detail)


def _guidance(approval: Approval, actions: list[Action], now: int, *, whole: bool) -> str:
    lines = [f"It expires {wording.span(max(0, approval.expires_at_ms - now))} after this message."]
    if not whole:
        lines.append(f"{_PART} Read all of it before you allow it.")
    if any(isinstance(action, ApprovalAction) and action.decision == "allow-always" for action in actions):
        lines.append(f"Always allow: {wording.always_covers(approval)}")
    if not approval.url:
        lines.append(f"It is {approval.id} in the Signoff queue.")
    return " ".join(lines)


def _longest(most: int, fits: Callable[[int], bool]) -> int:
    return max(0, bisect_left(range(most + 1), True, key=lambda length: not fits(length)) - 1)
