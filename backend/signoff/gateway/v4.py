"""Narrowing a snapshot to exactly the shapes of protocol v4, whose schemas forbid any other field."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from signoff.presentation.wording import CUT, FLAG, notices
from signoff.protocol import errors, limits
from signoff.protocol.approvals import (
    Approval,
    ExecPresentation,
    KindReply,
    One,
    PluginPresentation,
    Presentation,
    Scope,
)
from signoff.protocol.listings import Listing
from signoff.protocol.requests import Ask, PluginAsk
from signoff.protocol.sessions import Subscription

Json = dict[str, Any]

DEFAULT_WAIT_MS = {"exec": limits.DEFAULT_WAIT_MS, "plugin": limits.DEFAULT_V4_PLUGIN_WAIT_MS}

_SCOPE_CHARS = {"amount": 40, "currency": 12, "command": 256}


class _Cutter:
    """Cuts text to v4's lengths, and remembers whether it had to."""

    cut = False

    def text(self, text: str, most: int) -> str:
        if len(text) <= most:
            return text
        self.cut = True
        return text[: most - len(CUT)] + CUT

    def scope(self, scope: Scope) -> Json:
        fields: Json = msgspec.to_builtins(scope)
        for name, value in fields.items():
            if isinstance(value, str):
                fields[name] = self.text(value, _SCOPE_CHARS.get(name, 128))
            elif name == "recipients":
                fields[name] = [self.text(recipient, 128) for recipient in value]
        return fields


def presentation(shown: Presentation) -> Json:
    """A copy that had to be cut offers only deny."""
    cutter = _Cutter()
    narrow = _exec(shown) if isinstance(shown, ExecPresentation) else _plugin(shown, cutter)
    if shown.scope:
        narrow["scope"] = cutter.scope(shown.scope)
    narrow["agentId"] = shown.agent_id
    decisions = ("deny",) if cutter.cut else shown.allowed_decisions
    if shown.offers and shown.offers[0].id != "exact":  # v4 cannot show or choose a wider offer.
        decisions = tuple(decision for decision in decisions if decision != "allow-always")
    narrow["allowedDecisions"] = decisions
    return narrow


def snapshot(approval: Approval, *, attributed: bool = False) -> Json:
    """`attributed` adds where an ended approval came from and who ended it, as history has it."""
    narrow: Json = {
        "id": approval.id,
        "status": approval.status,
        "presentation": presentation(approval.presentation),
        "urlPath": approval.url_path,
        "createdAtMs": approval.created_at_ms,
        "expiresAtMs": approval.expires_at_ms,
    }
    if approval.resolver:
        narrow |= {"resolvedAtMs": approval.resolved_at_ms, "reason": approval.reason}
        if approval.decision:
            narrow["decision"] = approval.decision
        if attributed:
            kind = "runtime" if approval.resolver.kind == "token" else approval.resolver.kind  # v4 has no other word.
            resolver = replace(approval.resolver, kind=kind, name=None, surface=None)
            narrow |= {"source": approval.source, "resolver": resolver}
    return narrow


def reply(result: One) -> Json:
    """A result that holds one approval, beside fields that v4 has too."""
    return asdict(result) | {"approval": snapshot(result.approval)}


def decided(result: KindReply) -> object:
    """Without the approval. An unset field is left out when a Struct is encoded."""
    return replace(result, approval=msgspec.UNSET)


def listing(result: Listing) -> Json:
    items = [snapshot(approval, attributed=True) for approval in result.items]
    return {"items": items, "nextCursor": result.next_cursor} if result.next_cursor else {"items": items}


def subscription(result: Subscription) -> object:
    """A replayed snapshot names its source session, since the subscriber saw no event that did."""
    if (replay := result.approval_replay) is None:
        return result
    narrowed = [snapshot(each) | {"sourceSessionKey": each.source.session_key} for each in replay.approvals]
    return replace(result, approval_replay=replace(replay, approvals=narrowed))


def check_request(ask: Ask) -> None:
    """A plain v4 client would not be told of an edit or an answer, so it may not ask for one."""
    if ask.editable or (isinstance(ask, PluginAsk) and ask.questions):
        raise errors.invalid("`editable` and `questions` are for a signoff-v1 connection")
    if not isinstance(ask, PluginAsk):
        return
    if len(ask.title) > limits.V4_TITLE_CHARS:
        raise errors.invalid(f"title is over {limits.V4_TITLE_CHARS} characters")
    if not 1 <= len(ask.description) <= limits.V4_DESCRIPTION_CHARS:
        raise errors.invalid(f"description must be 1 to {limits.V4_DESCRIPTION_CHARS} characters")


def request(approval: Approval) -> Json:
    """The `request` of the per-kind lists and events."""
    shown = approval.presentation
    fields = presentation(shown)
    del fields["kind"]
    fields |= {"cwd": shown.cwd, "sessionKey": approval.source.session_key}
    if isinstance(shown, ExecPresentation):
        command = fields.pop("commandText")
        fields |= {"command": command, "envKeys": shown.env_keys, "resolvedPath": shown.resolved_path}
    return fields


def list_item(approval: Approval) -> Json:
    return {
        "id": approval.id,
        "approvalKind": approval.kind,
        "request": request(approval),
        "createdAtMs": approval.created_at_ms,
        "expiresAtMs": approval.expires_at_ms,
    }


def resolved(approval: Approval) -> Json:
    return {
        "id": approval.id,
        "decision": approval.decision or "deny",
        "resolvedBy": approval.resolver and approval.resolver.name,
        "ts": approval.resolved_at_ms,
        "request": request(approval),
    }


def _exec(shown: ExecPresentation) -> Json:
    # v4 has one field for the command and one for warnings, and its clients draw the first on one line.
    command, warning = shown.command_text, shown.warning_text
    if shown.variants or shown.reads_stdin:
        command += "".join(f"  [{variant.label}: {variant.text}]" for variant in shown.variants)
        warning = " ".join(
            notice.text for notice in notices(shown) if notice.severity != "info" and notice.label != FLAG
        )
    if shown.options:
        command += f"  [Options: {shown.options}]"
    return {
        "kind": "exec",
        "commandText": command.replace("\n", r"\u{A}"),
        "commandPreview": shown.command_preview,
        "warningText": warning,
        "host": shown.host,
        "nodeId": shown.node_id,
    }


def _plugin(shown: PluginPresentation, cutter: _Cutter) -> Json:
    narrow: Json = {
        "kind": "plugin",
        "title": cutter.text(shown.title, limits.V4_TITLE_CHARS),
        "description": cutter.text(shown.description or shown.title, limits.V4_DESCRIPTION_CHARS),
        "severity": shown.severity,
        "pluginId": shown.plugin_id,
        "toolName": shown.tool_name,
    }
    if detail := "\n\n".join(filter(None, (shown.plan, shown.detail))):
        narrow["detail"] = cutter.text(detail, limits.V4_DETAIL_CHARS)
    return narrow
