"""The record that a request will have, before anything is written."""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from signoff import sanitize
from signoff.approvals.intake import Intake, source_session
from signoff.approvals.kinds import BY_KIND
from signoff.effects.assessment import Assessment
from signoff.effects.reading import Unseen
from signoff.model import access
from signoff.model.keys import Keys
from signoff.model.principal import Principal
from signoff.model.record import EditBasis, Record, resolution_ref
from signoff.policy import demands
from signoff.policy.coverage import Draft
from signoff.policy.demands import ActiveRules
from signoff.protocol import limits
from signoff.protocol.answers import Edit
from signoff.protocol.approvals import Presentation
from signoff.protocol.binding import canonical, fingerprint
from signoff.protocol.facts import Facts
from signoff.protocol.requests import Ask, McpTool, PluginAsk
from signoff.sanitize import Tag


class Issuer(NamedTuple):
    """The gateway that makes the record."""

    keys: Keys
    epoch: str
    state_folder: str
    rules: Callable[[], ActiveRules]


class Handling(NamedTuple):
    """How the gateway treats a request. It depends on the client, and on the method that it asked by."""

    route_required: bool
    """Deny it at once if no reviewer can be reached."""
    consumable: bool = True
    """The requester consumes an allow before it acts."""
    uses_grants: bool = True
    """The gateway keeps its "Always allow" as a grant. A plain v4 client remembers that for itself."""
    cancel_if_dropped: bool = True
    """Cancel it if the requester's connection drops, and the requester does not come back."""
    default_wait_ms: int = limits.DEFAULT_WAIT_MS

    @classmethod
    def for_plain_v4(cls, route_required: bool, wait_ms: int) -> "Handling":
        return cls(
            route_required, consumable=False, uses_grants=False, cancel_if_dropped=False, default_wait_ms=wait_ms
        )


def read(ask: Ask) -> Intake:
    return BY_KIND[ask.kind].read(ask)


def present(intake: Intake, facts: Facts | None, state_folder: str, tag: Tag) -> tuple[Presentation, Assessment]:
    ask = intake.ask
    assessment = Assessment(intake.reading, ask.origin.directory, facts, ask.declared_scripts, state_folder)
    if len(intake.forms) > 1:
        assessment.unseen.append(Unseen.FORMS_DIFFER)
    return BY_KIND[ask.kind].present(ask, intake, assessment, tag), assessment


def binding_digest(keys: Keys, request_fingerprint: str) -> str:
    return keys.digest("binding", request_fingerprint.encode())


def edit_digest(keys: Keys, edit: Edit | None) -> str | None:
    return keys.digest("edit", canonical(edit)) if edit else None


def call_digest(keys: Keys, call_key: str) -> str:
    return keys.digest("call", call_key.encode())[:32]


def draft(issuer: Issuer, who: Principal, intake: Intake, facts: Facts | None, handling: Handling, now: int) -> Draft:
    """The time this takes grows with the request, so a large one belongs in a thread."""
    keys, ask, kind = issuer.keys, intake.ask, intake.ask.kind
    presentation, assessment = present(intake, facts, issuer.state_folder, keys.tag)
    wanted = demands.work_out(
        keys, issuer.rules(), who, ask, assessment, presentation, uses_grants=handling.uses_grants
    )
    approval_id = BY_KIND[kind].approval_id(ask, _id_digits(keys, who, ask.idempotency_key))
    session = source_session(keys, ask)
    record = Record(
        approval_id=approval_id,
        resolution_ref=resolution_ref(kind, approval_id),
        kind=kind,
        status="pending",
        presentation=presentation,
        source_agent_id=presentation.agent_id,
        source_session_key=session,
        audience=(session,) if session else (),
        reviewers=access.reviewers_for(who, ask.approval_reviewer_device_ids),
        requester_id=who.credential,
        requester_name=who.name,
        requester_device_id=who.device_id,
        requester_connection=who.connection,
        consumable=handling.consumable,
        route_required=handling.route_required,
        runtime_epoch=issuer.epoch,
        binding_digest=binding_digest(keys, fingerprint(ask, facts)),
        grant_basis=None,
        edit_basis=_edit_basis(ask, assessment, keys.tag) if presentation.editable else None,
        call_digest=ask.call_key and call_digest(keys, ask.call_key),
        created_at_ms=now,
        expires_at_ms=now + (ask.timeout_ms or handling.default_wait_ms),
        updated_at_ms=now,
    )
    return Draft(record, wanted)


def _edit_basis(ask: Ask, assessment: Assessment, tag: Tag) -> EditBasis:
    def clean(text: str) -> str:
        return sanitize.line(text, tag)

    facts = assessment.facts
    links = tuple((clean(path), clean(real)) for path, real in assessment.known_links().items())
    machine = facts and Facts(
        found=(),
        directory=clean(facts.directory),
        project=tuple(map(clean, facts.project)),
        home=facts.home and clean(facts.home),
        temporary=tuple(map(clean, facts.temporary)),
        protected=tuple(map(clean, facts.protected)),
    )
    if not isinstance(ask, PluginAsk):
        return EditBasis(machine, links=links)
    mcp_tool = ask.mcp_tool and McpTool(server=clean(ask.mcp_tool.server), tool=clean(ask.mcp_tool.tool))
    return EditBasis(machine, ask.tool_name and clean(ask.tool_name), mcp_tool, links)


def _id_digits(keys: Keys, who: Principal, idempotency_key: str | None) -> str:
    """A retry with the same key gets the same id, so the primary key rules out a second approval."""
    if idempotency_key:
        return keys.digest("approval id", f"{who.credential}\0{idempotency_key}".encode())
    return secrets.token_hex(16)
