"""A reviewer's edit: checking it, and reading the edited request as if it were new."""

import json
from typing import Any

from msgspec.structs import replace

from signoff import sanitize
from signoff.approvals import drafts
from signoff.model.record import Record
from signoff.policy import assuming
from signoff.policy.covers import needs_of, tool_name
from signoff.policy.rules import Subject
from signoff.presentation.kinds import listed
from signoff.protocol import errors
from signoff.protocol.answers import AllowExtras, Edit
from signoff.protocol.approvals import ExecPresentation, PluginPresentation
from signoff.protocol.requests import Ask, ExecAsk, PluginAsk

_NOT_CHECKED = "Is too long or unusual to check for flags"


def check(issuer: drafts.Issuer, record: Record, given: Edit) -> AllowExtras | None:
    """Returns `None` if it changes nothing. Raises `GatewayError` if it may not be made, or a rule denies it."""
    shown, basis = record.presentation, record.edit_basis
    if basis is None or not shown.editable:
        raise errors.bad_answer("this request cannot be edited")
    ask: Ask
    if isinstance(shown, ExecPresentation):
        edit, ask = _command(shown, given)
    else:
        edit, ask = _tool_call(shown, given)
        ask = replace(ask, tool_name=basis.tool_name, mcp_tool=basis.mcp_tool)
    if edit is None:
        return None

    machine, facts = basis.machine, None
    intake = drafts.read(replace(ask, cwd=machine.directory if machine else shown.cwd, host=shown.host))
    if machine:  # The requester is not asked again, so the only links known are those that the original met.
        assumed = assuming.facts(intake.reading, machine.directory, machine.home, dict(basis.links))
        facts = replace(machine, found=assumed.found, environment=assumed.environment)
    edited, assessment = drafts.present(intake, facts, issuer.state_folder, issuer.keys.tag)
    # The requester gets the stored text, so a mask or an escape would change what runs.
    changed = ["command"] if edit.command else [*(edit.arguments or ())]
    if not set(changed) <= set(edited.editable):
        raise errors.bad_answer(f"the edit {errors.CANNOT_BE_STORED}")
    subject = Subject(
        record.requester_name, tool_name(ask), assessment, needs_of(ask, assessment), record.reviewers is not None
    )
    ruling = issuer.rules().rules.judge(subject)
    if ruling.stop and ruling.denies:
        message = f": {sanitize.line(ruling.stop.message)}" if ruling.stop.message else ""
        raise errors.bad_answer(f"the edit is denied by {ruling.stop.label}{message}")
    flags = edited.flags if intake.reading.is_parsed else (*edited.flags, _NOT_CHECKED)
    return AllowExtras(edit=edit, edit_flags=flags, edit_action=edited.action)


def _command(shown: ExecPresentation, given: Edit) -> tuple[Edit | None, ExecAsk]:
    if given.command is None or given.arguments is not None:
        raise errors.bad_answer("the edit of a command must have `command`, and no `arguments`")
    if not given.command.strip():
        raise errors.bad_answer("the edited command is blank")
    return (None if given.command == shown.command_text else given), ExecAsk(command=given.command, editable=True)


def _tool_call(shown: PluginPresentation, given: Edit) -> tuple[Edit | None, PluginAsk]:
    if given.arguments is None or given.command is not None:
        raise errors.bad_answer("the edit of a tool call must have `arguments`, and no `command`")
    before: dict[str, Any] = json.loads(shown.detail or "{}")
    changed = {name: value for name, value in given.arguments.items() if name not in before or before[name] != value}
    if fixed := [sanitize.line(name) for name in changed if name not in shown.editable]:
        raise errors.bad_answer(f"{listed(fixed)} cannot be edited; only {listed(shown.editable)} can")
    if not all(isinstance(value, str) for value in changed.values()):
        raise errors.bad_answer("an edited argument must be text")
    ask = PluginAsk(title=shown.title, detail=json.dumps(before | changed, ensure_ascii=False), editable=True)
    return (Edit(arguments=changed) if changed else None), ask
