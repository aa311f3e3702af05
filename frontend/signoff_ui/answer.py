"""Giving an answer, and seeing the outcome."""

from collections.abc import Awaitable, Callable

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.protocol import limits, wording
from signoff.protocol.approvals import Approval, Decision, Status
from signoff_ui.context import Context
from signoff_ui.frame import moment
from signoff_ui.icons import Icon, icon
from signoff_ui.text import marked

OnAnswer = Callable[[Decision, str], Awaitable[None]]

SYMBOLS: dict[Status, Icon] = {
    "allowed": "check",
    "denied": "cross",
    "expired": "clock",
    "cancelled": "stop",
}
_KEYS: dict[Decision, str] = {"allow-once": "a", "deny": "d"}


def answer_form(
    approval: Approval, on_answer: OnAnswer, *, frozen: bool, problem: str | None, guarded: bool = False
) -> VdomDict:
    """No button submits the form, so Enter in the note answers nothing.

    `guarded` is for buttons that can appear under a finger. They get keys, and ignore their first half second.
    """

    def button(decision: Decision, style: str, *label: VdomChild) -> VdomDict | None:
        async def pressed(fields: dict[str, str]) -> None:
            await on_answer(decision, fields.get("note", ""))

        if decision not in approval.presentation.allowed_decisions:
            return None
        attributes: dict[str, object] = {
            "key": decision,
            "type": "button",
            "class": f"button {style}",
            "disabled": frozen,
        }
        if guarded:
            attributes |= {"data-guard": "new", "data-keys": _KEYS.get(decision)}
        return html.button(attributes | {"data-answers": True, "onClick": pressed}, *label)

    always = button("allow-always", "small", "Always allow")
    covers = wording.always_covers(approval)
    return html.form(
        {"class": "answer", "key": f"answer {approval.id}"},
        html.p({"class": "problem", "role": "alert", "key": "problem"}, problem) if problem else None,
        html.div({"class": "always", "key": "always"}, html.p(covers), always) if always else None,
        html.input(
            {
                "key": "note",
                "name": "note",
                "aria-label": "Note",
                "placeholder": "Add a note (optional)",
                "maxlength": limits.NOTE_CHARS,
                "autocomplete": "off",
                "enterkeyhint": "done",
                "data-keys": "n" if guarded else None,
            }
        ),
        html.div(
            {"class": "choices", "key": "choices"},
            button("deny", "deny", icon("cross"), "Deny"),
            button("allow-once", "primary", icon("check"), "Allow once"),
        ),
    )


def outcome(approval: Approval, context: Context, *, here: bool) -> VdomDict:
    """Always drawn from the stored record, and never from the button that was pressed."""
    when = moment(approval.resolved_at_ms or 0)
    if here and approval.reason == "user":
        how = "You answered on this device"
    elif approval.reason == "user":
        how = f"Answered elsewhere. {wording.outcome(approval)}"
    else:
        how = wording.outcome(approval)
    effect = wording.use(approval) if approval.status == "allowed" else "Nothing was allowed."
    successor = approval.replaced_by and context.approve_path(approval.replaced_by)
    return html.section(
        {
            "class": f"outcome {approval.status}",
            "key": "outcome",
            "role": "status",
            "tabindex": -1,
            "data-focus": True,
        },
        html.span({"class": "badge"}, icon(SYMBOLS[approval.status])),
        html.h1(wording.headline(approval)),
        html.p(marked(how), " (", when, ")."),
        html.p(effect) if effect else None,
        html.blockquote(marked(approval.note)) if approval.note else None,
        html.a({"class": "button primary", "href": successor}, "Open the new request") if successor else None,
    )
