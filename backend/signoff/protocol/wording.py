"""The words for an approval, so that every surface says the same thing."""

from typing import NamedTuple, assert_never

from signoff.protocol.approvals import (
    Approval,
    ExecPresentation,
    MessageScope,
    PaymentScope,
    PostScope,
    Presentation,
    Reason,
    Scope,
    Severity,
    StandingScope,
    Surface,
)
from signoff.protocol.channels import Delivery
from signoff.protocol.grants import Grant

CUT = "… [cut]"
TERMS = {"forever": "until revoked", "hour": "for an hour", "session": "for this session"}
MASK = "[redacted]"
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


class Notice(NamedTuple):
    severity: Severity
    label: str
    text: str


def outcome(approval: Approval) -> str:
    """How an approval ended, as a sentence without its full stop."""
    if approval.reason is None:
        return "Waiting for an answer"
    if approval.reason != "user" or approval.resolver is None:
        return _WHY[approval.reason]
    surface = approval.resolver.surface or ""
    if approval.resolver.kind == "system":
        return f"Allowed by grant {approval.grant_id}, from {approval.resolver.name}"
    return f"{headline(approval)} by {approval.resolver.name}{_WHERE.get(surface, f' on {surface.capitalize()}')}"


def headline(approval: Approval) -> str:
    if approval.status == "allowed":
        if approval.grant_id and approval.decision == "allow-once":
            return "Allowed by a grant"
        return "Always allowed" if approval.decision == "allow-always" else "Allowed once"
    return approval.status.capitalize()


def use(approval: Approval) -> str | None:
    """Whether an allow was used, where the gateway can know."""
    if approval.status != "allowed" or not approval.consumable:
        return None
    if approval.consumed_at_ms is not None:
        return "The requester has used this allow."
    return "The requester has not used this allow."


def preview(shown: Presentation, width: int) -> str:
    """One line for a list. It says when it is not the whole request."""
    text = shown.command_text if isinstance(shown, ExecPresentation) else shown.title
    line = text[: width + 1].replace("\n", r"\u{A}")
    more = isinstance(shown, ExecPresentation) and shown.variants
    return f"{line[: width - len(CUT)]}{CUT}" if len(line) > width or more else line


def subject(shown: Presentation, *, with_detail: bool) -> list[tuple[str, str]]:
    """What would be done, and where."""
    rows: list[tuple[str, str | None]]
    if isinstance(shown, ExecPresentation):
        rows = [("Command", shown.command_text), *((form.label, form.text) for form in shown.variants)]
    else:
        rows = [
            ("Title", shown.title),
            ("Description", shown.description),
            ("Detail", shown.detail if with_detail else None),
        ]
    options = shown.options if isinstance(shown, ExecPresentation) else None
    return [(label, text) for label, text in [*rows, ("Options", options), ("Directory", shown.cwd)] if text]


def numbered(text: str) -> str:
    lines = text.split("\n")
    width = len(str(len(lines)))
    return "\n".join(f"{number:>{width}}│ {line}" for number, line in enumerate(lines, 1)) if len(lines) > 1 else text


def always_covers(approval: Approval) -> str:
    """What "Always allow" does unless the reviewer changes its terms."""
    if not approval.consumable:
        return "The requester will stop asking about this. Only it can undo that."
    what = "command" if approval.kind == "exec" else "call"
    return f"{approval.requester} can repeat exactly this {what}, here, without asking, until you revoke the grant."


def grant_reach(grant: Grant) -> str:
    return {"exact": grant.what, "prefix": f"{grant.what} … (any arguments)", "tool": f"{grant.what} (any call)"}[
        grant.reach
    ]


def grant_limits(grant: Grant) -> str:
    term = "for an hour" if grant.expires_at_ms else f"in {grant.session_key}" if grant.session_key else "until revoked"
    return f"in {grant.cwd}, {term}" if grant.cwd else term


def delivery(sent: Delivery) -> str:
    """What became of one message."""
    told = _DELIVERED[sent.cleanup or sent.state] if sent.cleanup != "failed" else "Sent, and could not be updated"
    return f"{told}: {sent.problem}" if sent.problem else told


def notices(shown: Presentation) -> list[Notice]:
    """What a reviewer must not miss."""
    found = []
    if isinstance(shown, ExecPresentation):
        if shown.variants:
            text = "The request gives its command in forms that differ. Any of them may be what runs."
            found.append(Notice("warning", "Forms differ", text))
        if shown.reads_stdin:
            found.append(Notice("warning", "Hidden input", "The command will read input not shown here."))
        if shown.warning_text:
            found.append(Notice("warning", "Requester’s warning", shown.warning_text))
    else:
        found.append(Notice(shown.severity, "Severity", shown.severity.capitalize()))
    if shown.scope:
        found.append(Notice("info", EFFECT, effect(shown.scope)))
    return found


def claims(shown: Presentation, session_key: str | None) -> list[tuple[str, str]]:
    """What the requester says of itself. The gateway can check none of it."""
    rows = [("Agent", shown.agent_id), ("Host", shown.host), ("Session", session_key)]
    if isinstance(shown, ExecPresentation):
        rows += [
            ("Node", shown.node_id),
            ("Summary", shown.command_preview),
            ("Program", shown.resolved_path),
            ("Scripts", ", ".join(shown.bound_files)),
            ("Environment", ", ".join(shown.env_keys)),
        ]
    else:
        rows += [("Tool", shown.tool_name), ("Plugin", shown.plugin_id)]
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


def countdown(ms: float) -> str:
    """Time left, as `4:05`, `2h 10m` or `3d 4h`."""
    minutes, seconds = divmod(max(0, -int(-ms // 1000)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    return f"{hours}h {minutes}m" if hours else f"{minutes}:{seconds:02}"
