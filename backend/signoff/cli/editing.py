"""A reviewer's edit of a request: from `--edit TEXT`, or made in their editor."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from signoff.cli import terminal
from signoff.cli.calls import call
from signoff.cli.terminal import EXIT_NOT_ALLOWED, EXIT_USAGE, CommandError
from signoff.client.endpoint import Endpoint
from signoff.client.text import is_printable
from signoff.presentation.kinds import listed
from signoff.presentation.replies import editable_texts
from signoff.protocol import methods
from signoff.protocol.answers import Edit
from signoff.protocol.approvals import Approval, Presentation
from signoff.protocol.errors import GatewayError
from signoff.protocol.requests import PreviewEdit


class CheckedEdit(NamedTuple):
    edit: Edit
    flags: tuple[str, ...]


def field_to_edit(shown: Presentation, named: str | None, *, may_ask: bool) -> str:
    names = shown.editable
    if not names:
        why = "its requester did not offer that, or its text is masked or escaped"
        raise CommandError(f"this request cannot be edited: {why}")
    if named in names:
        return named
    if named is None and len(names) == 1:
        return names[0]
    if named is None and may_ask:
        print("\nWhich argument do you want to edit?", file=sys.stderr)
        return names[terminal.pick_numbers(names, several=False)[0]]
    raise CommandError(f"only {listed(names)} can be edited; name one with --argument", EXIT_USAGE)


def edit_of(approval: Approval, field: str, text: str) -> Edit:
    if not is_printable(text):
        raise CommandError("the edit is not UTF-8 text, so nothing was changed")
    return Edit(command=text) if approval.kind == "exec" else Edit(arguments={field: text})


def checked(endpoint: Endpoint, approval: Approval, field: str, text: str) -> CheckedEdit:
    """Raises `GatewayError` if the gateway would refuse this edit."""
    edit = edit_of(approval, field, text)
    return CheckedEdit(edit, call(endpoint, methods.APPROVAL_PREVIEW, PreviewEdit(id=approval.id, edit=edit)).flags)


def from_editor(endpoint: Endpoint, approval: Approval, field: str) -> CheckedEdit:
    """After a refusal, the reviewer may go on from the text that they wrote."""
    text = editable_texts(approval.presentation)[field]
    while True:
        text = _run_editor(text, "command.sh" if approval.kind == "exec" else "argument.txt")
        try:
            return checked(endpoint, approval, field, text)
        except GatewayError as error:
            if error.reason != "ANSWER_REFUSED":
                raise
            terminal.say(str(error))
            terminal.confirm("Edit it again?")


def _run_editor(text: str, file_name: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Editors end a file with a line break. If the text had none, that one is no part of the edit.
    added = "" if text.endswith("\n") else "\n"
    with tempfile.TemporaryDirectory(prefix="signoff-") as folder:
        file = Path(folder, file_name)
        file.write_bytes((text + added).encode())
        # As in git, the variable is shell text, such as `code --wait`.
        status = subprocess.call(["/bin/sh", "-c", f'{editor} "$1"', "sh", file], stdout=sys.stderr)
        if status != 0:
            raise CommandError(f"the editor {editor!r} exited with {status}; nothing was changed", EXIT_NOT_ALLOWED)
        return file.read_bytes().decode(errors="surrogateescape").removesuffix(added)
