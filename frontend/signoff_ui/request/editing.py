"""Edit, then allow: the editor, what the gateway says of an edit before it is allowed, and the stored edit."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.presentation.compare import compare
from signoff.presentation.replies import editable_texts
from signoff.protocol import limits, methods
from signoff.protocol.approvals import Approval, ExecPresentation, Presentation
from signoff.protocol.errors import GatewayError
from signoff.protocol.requests import PreviewEdit
from signoff_ui.context import EditTyped, EventReader, PageCaller
from signoff_ui.icons import Icon, icon
from signoff_ui.layout import prebuilt
from signoff_ui.request.arguments import argument_kind
from signoff_ui.request.diff import diff_block
from signoff_ui.request.fields import field, unsent_caption
from signoff_ui.request.flags import flag_list
from signoff_ui.text import MAX_ELEMENTS, inline

_AS_TYPED = {"autocorrect": "off", "autocapitalize": "none", "spellcheck": "false", "translate": "no", "dir": "ltr"}
"""Safari also turns smart quotes and dashes off where `spellcheck` is false."""


class EditCheck(NamedTuple):
    """What the gateway said of one revision of an edit."""

    id: str
    revision: int
    flags: tuple[str, ...] = ()
    refusal: str | None = None


async def check_edits(caller: PageCaller, typed: EventReader[EditTyped], show: Callable[[EditCheck], None]) -> None:
    """Check the latest edit each time that the reviewer pauses. It never returns."""
    while True:
        latest = (await typed())[-1]
        try:
            preview = await caller.call(methods.APPROVAL_PREVIEW, PreviewEdit(id=latest.id, edit=latest.edit))
        except GatewayError as error:
            show(EditCheck(latest.id, latest.revision, refusal=str(error)))
        else:
            show(EditCheck(latest.id, latest.revision, preview.flags))


def editor(approval: Approval) -> VdomDict | None:
    """It starts closed. A hidden checkbox says whether it is open, so that this is kept like any other field."""
    shown, pending = approval.presentation, approval.status == "pending"
    if not shown.editable:
        return None
    texts = [
        _text_field(approval, index, name, text) for index, (name, text) in enumerate(editable_texts(shown).items())
    ]
    return html.div(
        {"class": "editor", "key": "editor"},
        html.input(field(approval, "editing") | {"type": "checkbox", "hidden": True}),
        _switch("open", "unless-editing", icon(Icon.PENCIL), "Edit") if pending else None,
        html.div(
            {"class": "while-editing", "key": "texts"},
            None if pending else unsent_caption("edit"),
            texts,
            _switch("discard", "", "Discard the edit") if pending else None,
        ),
    )


def edit_status(approval: Approval, check: EditCheck | None) -> VdomDict:
    """The script shows one of the three parts. It shows the check only if that is of the text now in the editor."""
    check = check if check and check.id == approval.id else None
    result: VdomChild = None
    if check and check.refusal:
        result = html.p({"class": "problem"}, "This cannot be allowed: ", inline(check.refusal.removesuffix(".")), ".")
    elif check:
        result = flag_list(check.flags, "Flags of the edit") or "No flags were found in the edit."
    attributes = {"class": "edit-status while-editing", "key": "edit", "role": "status", "data-edit-status": True}
    return html.div(
        attributes | {"data-revision": check and check.revision, "data-refused": bool(check and check.refusal)},
        html.div({"data-stage": "unchanged"}, "Nothing is changed yet."),
        html.div({"data-stage": "checking"}, "Checking the edit…"),
        html.div({"data-stage": "checked"}, result),
    )


@lru_cache(maxsize=32)
def stored_edit(approval: Approval) -> VdomDict | None:
    """The original and the edit, as a diff."""
    if approval.edit is None:
        return None
    shown, originals = approval.presentation, editable_texts(approval.presentation)
    changed = approval.edit.arguments or {"command": approval.edit.command}
    budget = max(8, MAX_ELEMENTS // len(changed))
    diffs = [
        diff_block(_label(shown, name), compare(originals[name], str(text)), argument_kind(name), budget, folds=True)
        for name, text in changed.items()
    ]
    return prebuilt(
        html.section(
            {"class": "card stored-edit", "key": "edit"},
            html.h2({"class": "title"}, "The edit"),
            flag_list(approval.edit_flags, "Flags of the edit"),
            html.div({"class": "subject"}, diffs),
        )
    )


def _label(shown: Presentation, name: str) -> str:
    return "Command" if isinstance(shown, ExecPresentation) else name


def _switch(action: str, style: str, *label: VdomChild) -> VdomDict:
    return html.button(
        {"key": action, "type": "button", "class": f"button small {style}", "data-editor": action}, *label
    )


def _text_field(approval: Approval, index: int, name: str, text: str) -> VdomDict:
    is_command = isinstance(approval.presentation, ExecPresentation)
    attributes = {
        "data-edits": "command" if is_command else "arguments",
        "data-argument": None if is_command else name,
        "rows": min(8, text.count("\n") + 2),
        # One more than the gateway takes, so that a paste which the browser cuts short is refused.
        "maxlength": limits.TEXT_BYTES + 1,
    }
    return html.label(
        {"key": f"text {index}"},
        html.span("Edited ", inline(name, "name")),
        html.textarea(field(approval, f"edit-{index}") | _AS_TYPED | attributes, text),
    )
