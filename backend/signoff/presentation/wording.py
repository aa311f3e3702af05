"""The words for an approval, so that every surface says the same thing."""

from typing import assert_never

from signoff.presentation.kinds import Notice, listed, words_for
from signoff.protocol.approvals import (
    Approval,
    Decision,
    MessageScope,
    PaymentScope,
    PostScope,
    Presentation,
    Reason,
    Scope,
    StandingScope,
    Surface,
)
from signoff.protocol.channels import Delivery

DECISION_LABELS: dict[Decision, str] = {"allow-once": "Allow once", "allow-always": "Always allow", "deny": "Deny"}
ALLOW_EDIT = "Allow the edit"
CUT = "… [cut]"
MASK_PATTERN = r"\[redacted(?::[0-9a-f]{6})?\]"
MASK = "[redacted]"
FLAG = "Flag"
EFFECT = "Stated effect"

TOKEN_POWERS = {
    "agent": "make requests",
    "runtime": "answer requests",
    "metrics": "read metrics",
    "admin": "do everything",
}

_WHERE: dict[Surface, str] = {
    "page": " in a browser",
    "terminal": " on the command line",
    "socket": " over the API",
    "push": " from a notification",
    "": "",
}

_WHY: dict[Reason, str] = {
    "malformed-verdict": "Denied, because the answer was not one of those on offer",
    "no-route": "Denied, because no reviewer could be reached",
    "storage-corrupt": "Denied, because its record could not be read",
    "timeout": "It expired before anyone answered",
    "run-aborted": "It was cancelled, because the requester stopped waiting",
    "gateway-restart": "It was cancelled, because the gateway restarted",
}

_DELIVERED = {
    "retrying": "Not sent yet",
    "failed": "Failed",
    "summarized": "Counted in a summary",
    "sent": "Sent",
    "replaced": "Sent, then updated",
    "retired": "Sent, then followed up",
    "unsupported": "Sent, then followed up",
}


def decision_label(shown: Presentation, decision: Decision) -> str:
    """The words on the button that gives this decision."""
    if shown.questions:
        return "Decline" if decision == "deny" else f"Send answer{'s' if len(shown.questions) > 1 else ''}"
    if shown.plan:
        return "Send back" if decision == "deny" else "Approve"
    return DECISION_LABELS[decision]


def outcome(approval: Approval) -> str:
    """How an approval ended, as a sentence without its full stop."""
    if approval.reason is None:
        return "Waiting for an answer"
    if _was_withdrawn(approval):
        return "It was answered in the terminal" + (", and it ran" if approval.terminal == "ran" else "")
    return _how_it_ended(approval, approval.reason) + _terminal_clause(approval)


def _how_it_ended(approval: Approval, reason: Reason) -> str:
    if reason != "user" or approval.resolver is None:
        return _WHY[reason]
    surface = approval.resolver.surface or ""
    if approval.is_automatic:
        return f"{approval.status.capitalize()} by {approval.resolver.name}"
    return f"{_decided(approval)} by {approval.resolver.name}{_WHERE.get(surface, f' on {surface.capitalize()}')}"


def headline(approval: Approval) -> str:
    if _was_withdrawn(approval):
        return "Answered in the terminal"
    return "Allowed, but not run" if was_refused(approval) else _decided(approval) + _terminal_clause(approval)


def _terminal_clause(approval: Approval) -> str:
    """What happened in the agent's terminal, where the stored outcome alone would mislead."""
    if approval.terminal != "ran":
        return ""
    if approval.presentation.questions:
        return ", but the terminal’s answer was used"
    if approval.edit:
        return ", but the original ran"
    if approval.status == "allowed":
        return ""
    return ", but it was approved in the terminal" if approval.presentation.plan else ", but it ran"


def was_overruled(approval: Approval) -> bool:
    """Whether the agent's terminal went against an answer that was given here."""
    return approval.reason == "user" and bool(_terminal_clause(approval))


def _was_withdrawn(approval: Approval) -> bool:
    return approval.reason == "run-aborted" and approval.terminal is not None


def was_refused(approval: Approval) -> bool:
    return approval.refusal is not None and approval.consumed_at_ms is None and approval.terminal is None


def _decided(approval: Approval) -> str:
    if approval.is_automatic:
        return f"{approval.status.capitalize()} by a {approval.reason_label}"
    if approval.reason == "user" and approval.presentation.questions:
        return "Answered" if approval.status == "allowed" else "Declined"
    if approval.reason == "user" and approval.presentation.plan:
        return "Approved" if approval.status == "allowed" else "Sent back"
    if approval.edit:
        return "Edited and allowed"
    if approval.status == "allowed":
        return "Always allowed" if approval.decision == "allow-always" else "Allowed once"
    return approval.status.capitalize()


def consequence(approval: Approval) -> str | None:
    """What came of an approval that has ended."""
    if _was_withdrawn(approval):
        return "Nothing was decided here."
    if approval.status == "allowed" or approval.terminal == "ran":
        return use(approval)
    if approval.presentation.questions:
        return "No answer was given."
    return "The plan was not approved." if approval.presentation.plan else "Nothing was allowed."


def use(approval: Approval) -> str | None:
    """Whether an allow was used, where the gateway can know."""
    is_call = not (approval.presentation.questions or approval.presentation.plan)
    if approval.terminal == "ran" and not _was_withdrawn(approval):
        if not is_call:
            return "The agent went on with the answer that it got in its terminal."
        return "The call ran as it was first asked, because it was allowed in the agent’s terminal."
    if approval.status != "allowed" or not approval.consumable:
        return None
    if approval.consumed_at_ms is not None:
        return "The requester has used this allow." if is_call else "The requester has received this answer."
    if approval.refusal == "changed":
        return "It did not run, because a script, a path or the request itself changed after it was shown."
    if approval.refusal == "late":
        return "It did not run, because the allow was not used within five minutes."
    return "The requester has not used this allow." if is_call else "The requester has not received this answer."


def preview(shown: Presentation, width: int) -> str:
    """One line for a list. It says when it is not the whole request."""
    words = words_for(shown)
    return _one_line(words.title, width, is_cut=words.title_misleads)


def summary(shown: Presentation, width: int) -> str:
    """As `preview`, with a tool call's arguments."""
    words = words_for(shown)
    gist = words.gist(width)
    return _one_line(f"{words.title} ({gist[:width]})", width) if gist else preview(shown, width)


def _one_line(text: str, width: int, *, is_cut: bool = False) -> str:
    line = text[: width + 1].replace("\n", r"\u{A}")
    return f"{line[: width - len(CUT)]}{CUT}" if is_cut or len(line) > width else line


def subject(shown: Presentation, *, with_detail: bool) -> list[tuple[str, str]]:
    """What would be done, and where."""
    rows = [*words_for(shown).subject(with_detail=with_detail), ("Directory", shown.cwd)]
    return [(label, text) for label, text in rows if text]


def shortened(text: str, width: int) -> str:
    """Any text as one line of a list."""
    return _one_line(text, width)


def numbered(text: str) -> str:
    lines = text.split("\n")
    width = len(str(len(lines)))
    return "\n".join(f"{number:>{width}}│ {line}" for number, line in enumerate(lines, 1)) if len(lines) > 1 else text


def delivery(sent: Delivery) -> str:
    """What became of one message."""
    if sent.state == "held":
        told = f"Held until the request has waited {exact_span(sent.after_ms or 0)}"
    else:
        told = _DELIVERED[sent.cleanup or sent.state] if sent.cleanup != "failed" else "Sent, and could not be updated"
    return f"{told}: {sent.problem}" if sent.problem else told


def notices(shown: Presentation) -> list[Notice]:
    """What a reviewer must not miss. Flags come first."""
    found = [Notice("warning", FLAG, flag) for flag in shown.flags]
    found += words_for(shown).notices()
    if shown.rule_message:
        found.append(Notice("warning", "From the rules", shown.rule_message))
    if shown.changed_variables:
        text = f"A grant covers this, but was given with a different {listed(shown.changed_variables)}."
        found.append(Notice("warning", "Environment changed", text))
    if shown.scope:
        found.append(Notice("info", EFFECT, effect(shown.scope)))
    return found


def claims(shown: Presentation, session_key: str | None) -> list[tuple[str, str]]:
    """What the requester says of itself. The gateway can check none of it."""
    rows = [("Agent", shown.agent_id), ("Host", shown.host), ("Session", session_key), *words_for(shown).claims()]
    lists = {"Scripts": shown.bound_files, "Links": shown.links, "Environment": shown.env_keys}
    rows += ((label, ", ".join(names)) for label, names in lists.items())
    return [(label, value) for label, value in rows if value]


def effect(scope: Scope) -> str:
    match scope:
        case PaymentScope():
            return f"Pays {scope.amount} {scope.currency} to {scope.target}"
        case MessageScope():
            whom = count(scope.recipient_count, f"{scope.audience or ''} recipient".strip())
            named = f": {', '.join(scope.recipients)}" if scope.recipients else ""
            return f"Sends a message through {scope.target} to {whom}{named}"
        case PostScope():
            return f"Makes a {scope.visibility} post on {scope.target}"
        case StandingScope():
            term = f"for {count(scope.expires_in_days, 'day')}" if scope.expires_in_days else "until revoked"
            return f"Lets {scope.automation} run {scope.command} {term}"
    assert_never(scope)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(ms: float) -> str:
    """How long something took, as `0.4 s`, `12 s`, `5 min` or `3 h`."""
    if ms < 10_000:
        return f"{ms / 1000:.1f} s"
    unit, size = ("s", 1000) if ms < 60_000 else ("min", 60_000) if ms < 7_200_000 else ("h", 3_600_000)
    return f"{ms // size:.0f} {unit}"


def exact_span(ms: int) -> str:
    """A length of time that someone chose, as `30 s` or `1 min 30 s`."""
    minutes, seconds = divmod(ms / 1000, 60)
    hours, minutes = divmod(minutes, 60)
    return " ".join(f"{number:g} {unit}" for number, unit in ((hours, "h"), (minutes, "min"), (seconds, "s")) if number)


def countdown(ms: float) -> str:
    """Time left, as `4:05`, `2h 10m` or `3d 4h`."""
    minutes, seconds = divmod(max(0, -int(-ms // 1000)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    return f"{hours}h {minutes}m" if hours else f"{minutes}:{seconds:02}"
