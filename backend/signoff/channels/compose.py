"""The text and buttons of each message. One that cannot show the whole request offers only Deny and the link."""

from bisect import bisect_left
from typing import Any

from msgspec.structs import replace

from signoff.channels import replies
from signoff.model.record import resolution_ref
from signoff.plugin_sdk import Action, ApprovalAction, Channel, Message, UrlAction
from signoff.presentation import grants as grant_words
from signoff.presentation import wording
from signoff.presentation.kinds import words_for
from signoff.protocol.approvals import Approval


def compose(approval: Approval, channel: Channel[Any], now: int) -> Message:
    """The message for an approval, cut to fit the channel: the request while it is pending, and then its outcome."""
    shown, pending = approval.presentation, approval.status == "pending"
    reference = resolution_ref(approval.kind, approval.id)
    what = words_for(shown).wants
    heading = f"{approval.requester} asks {what}"
    if not pending:
        heading = f"{wording.headline(approval)}: {approval.requester} asked {what}"
    body, whole = _body(approval, show_text=channel.settings.show_text)

    def build(body: str, *, whole: bool) -> Message:
        answers = [each for each in _answers(approval, channel, reference) if whole or each.decision == "deny"]
        actions: list[Action] = [*answers] if pending and channel.interactive else []
        actions += [UrlAction("Review" if pending else "Details", approval.url)] if approval.url else []
        return Message(
            key=reference,
            heading=heading,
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
    lengths = range(min(len(body), channel.limit) + 1)
    too_long = bisect_left(lengths, True, key=lambda n: not fits(build(body[:n] + wording.CUT, whole=False)))
    return build(body[: max(0, too_long - 1)] + wording.CUT, whole=False)


def follow_up(outcome: Message, approval: Approval) -> Message:
    """A second message with the outcome and the request's id, for when the first could not be edited."""
    return replace(outcome, body="", footer=f"{outcome.footer} Request {approval.id}.")


def summary(requester: str, count: int, path: str, url: str | None) -> Message:
    """One message for many requests. It says how many were made, not how many wait, so it needs no update."""
    return Message(
        key=resolution_ref("plugin", f"summary {requester}"),
        heading=f"{requester} made {wording.count(count, 'more request')}",
        footer="They are too many to send one by one. Answer them in the Signoff queue.",
        actions=(UrlAction("Open the queue", url),) if url else (),
        path=path,
    )


def trial(path: str, url: str | None) -> Message:
    caveat = "" if url else ", with no link until the gateway has a public address"
    return Message(
        key="test",
        heading="A test from Signoff",
        footer=f"Requests will arrive here{caveat}.",
        actions=(UrlAction("Open", url),) if url else (),
        path=path,
    )


def rows_text(rows: list[tuple[str, str]]) -> str:
    """Lines are numbered, so that a requester cannot fake a row such as "Directory: ..."."""
    return "\n".join(
        f"{label}:\n{wording.numbered(value)}" if "\n" in value else f"{label}: {value}" for label, value in rows
    )


def _answers(approval: Approval, channel: Channel[Any], reference: str) -> list[ApprovalAction]:
    """A button for each decision. "Always allow" names its offer, and is left out if no offer suits a chat."""
    shown, answers = approval.presentation, []
    offer = grant_words.chat_offer(shown)
    for decision in shown.allowed_decisions:
        action = ApprovalAction(
            approval.id, approval.kind, decision, wording.decision_label(shown, decision), reference
        )
        if shown.questions and decision != "deny":
            answers += replies.option_buttons(approval, channel, reference) if decision == "allow-once" else []
        elif decision != "allow-always" or not approval.consumable:
            answers.append(action)
        elif offer:
            answers.append(replace(action, offer=shown.offers.index(offer)))
    return answers


def _body(approval: Approval, *, show_text: bool) -> tuple[str, bool]:
    """The text, and whether it is all of the request. Warnings come first, so that they are never cut off."""
    shown = approval.presentation
    rows = [(n.label, n.text) for n in wording.notices(shown) if show_text or n.label != wording.EFFECT]
    whole = show_text and not words_for(shown).detail
    if show_text:
        rows += replies.reply_rows(approval, with_arguments=whole)  # Before the request, which may be cut.
        rows += wording.subject(shown, with_detail=False)
        rows += replies.asked_rows(approval)
        rows += grant_words.part_rows(shown)
        rows += [(f"{label} (as stated)", text) for label, text in wording.claims(shown, approval.source.session_key)]
    return rows_text(rows), whole


def _guidance(approval: Approval, actions: list[Action], now: int, *, whole: bool) -> str:
    lines = [f"It expires {wording.span(max(0, approval.expires_at_ms - now))} after this message."]
    if not whole:
        verb = "answer" if approval.presentation.questions else "allow"
        lines.append(f"This is only part of the request. Read all of it before you {verb} it.")
    if advice := replies.advice(approval.presentation, [each for each in actions if isinstance(each, ApprovalAction)]):
        lines.append(advice)
    if any(isinstance(action, ApprovalAction) and action.decision == "allow-always" for action in actions):
        offer = grant_words.chat_offer(approval.presentation)
        lines.append(f"Always allow: {grant_words.always_covers(approval, offer)}")
    if not approval.url:
        lines.append(f"It is {approval.id} in the Signoff queue.")
    return " ".join(lines)
