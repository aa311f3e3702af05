"""A request to run a command."""

import re

from signoff import effects, sanitize
from signoff.approvals.intake import Form, Intake, check_size
from signoff.approvals.presenting import common_fields, optional
from signoff.effects.assessment import Assessment
from signoff.protocol import errors
from signoff.protocol.approvals import DECISIONS, ExecPresentation, Field
from signoff.protocol.requests import ExecAsk
from signoff.sanitize import Tag

_ID = re.compile(r"(?!\.{1,2}$|plugin:)[A-Za-z0-9._:-]{1,128}")


def read(ask: ExecAsk) -> Intake:
    forms = tuple(Form(label, text, effects.read_command(text)) for text, label in _command_forms(ask).items())
    return Intake(ask, forms[0].reading, forms)


def present(ask: ExecAsk, intake: Intake, assessment: Assessment, tag: Tag) -> ExecPresentation:
    plan = ask.system_run_plan
    command, *variants = (
        Field(label=form.label, text=sanitize.command(form.text, form.reading, tag)) for form in intake.forms
    )
    if plan and plan.cwd and ask.cwd and plan.cwd != ask.cwd:
        variants.append(Field(label="Planned directory", text=sanitize.line(plan.cwd, tag)))
    once_only = ask.unavailable_decisions or (ask.ask or "").strip().lower() == "always" or ask.reads_stdin
    options = ", ".join(f"{name}: {value}" for name, value in sorted((ask.options or {}).items()))
    operand = plan.mutable_file_operand if plan else None
    is_shown_exactly = not variants and command.text == intake.forms[0].text
    return ExecPresentation(
        command_text=command.text,
        variants=tuple(variants),
        command_preview=optional(ask.summary or (plan.command_preview if plan else None), tag),
        warning_text=optional(ask.warning_text, tag, sanitize.text),
        node_id=optional(ask.node_id, tag),
        resolved_path=optional(ask.resolved_path, tag),
        reads_stdin=ask.reads_stdin,
        options=optional(options, tag),
        unchecked=not all(form.reading.is_parsed for form in intake.forms),
        editable=("command",) if ask.editable and is_shown_exactly else (),
        allowed_decisions=("allow-once", "deny") if once_only else DECISIONS,
        **common_fields(intake, assessment, tag, [operand.path] if operand else []),
    )


def approval_id(ask: ExecAsk, random_hex: str) -> str:
    """The requester may choose it."""
    if ask.id is None:
        return random_hex[:16]
    if not _ID.fullmatch(ask.id):
        raise errors.invalid("id must be 1 to 128 of A-Z a-z 0-9 . _ : -, not . or .., and not begin with plugin:")
    if sanitize.mask(ask.id) != ask.id:
        raise errors.invalid("id looks like a secret, and an id goes into links and logs")
    if ask.idempotency_key:
        raise errors.invalid("id cannot be given with idempotencyKey, from which the gateway makes the id")
    return ask.id


def _command_forms(ask: ExecAsk) -> dict[str, str]:
    """Each different text in which the request gives its command, with a label for it."""
    plan = ask.system_run_plan
    forms: dict[str, str] = {}
    for field, label, text in (
        ("command", "Command", ask.command),
        ("commandArgv", "Arguments", sanitize.quote(ask.command_argv) if ask.command_argv else None),
        ("systemRunPlan.commandText", "Planned command", plan.command_text if plan else None),
        ("systemRunPlan.argv", "Planned arguments", sanitize.quote(plan.argv) if plan and plan.argv else None),
    ):
        if text is not None:
            check_size(field, text)
            forms.setdefault(text, label)
    blank_argv = ask.command_argv and not ask.command_argv[0].strip()
    if not forms or blank_argv or not all(text.strip() for text in forms):
        raise errors.invalid("command is missing or blank")
    return forms
