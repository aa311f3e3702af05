"""What an allow carried besides the decision: the answers to questions, or an edit."""

import json
from typing import NamedTuple

from signoff.protocol.answers import Answers, Edit
from signoff.protocol.approvals import ExecPresentation, Presentation


class EditedField(NamedTuple):
    name: str
    """`command`, or the name of an argument."""
    before: str
    after: str


def editable_texts(shown: Presentation) -> dict[str, str]:
    """The text of each field that a reviewer may change, by name."""
    if not shown.editable:
        return {}
    if isinstance(shown, ExecPresentation):
        return {"command": shown.command_text}
    arguments = json.loads(shown.detail or "{}")
    return {name: arguments[name] for name in shown.editable}


def edited_fields(shown: Presentation, edit: Edit | None) -> list[EditedField]:
    """The editable fields that this edit changes."""
    if edit is None:
        return []
    new = edit.arguments or {"command": edit.command}
    texts = editable_texts(shown).items()
    return [EditedField(name, old, new[name]) for name, old in texts if new.get(name) not in (None, old)]


def answer_line(answers: Answers) -> str:
    return "; ".join(", ".join(texts) for texts in answers)


def edit_text(edit: Edit) -> str:
    """The new command, or the changed arguments as JSON."""
    return edit.command or json.dumps(edit.arguments, ensure_ascii=False)
