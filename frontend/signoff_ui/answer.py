"""Giving an answer, and seeing the outcome."""

from collections.abc import Awaitable, Callable
from typing import cast

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.protocol import limits, wording
from signoff.protocol.approvals import Approval, Decision, Status
from signoff.protocol.grants import GrantTerms, Term
from signoff.protocol.requests import Resolve
from signoff_ui.context import Context
from signoff_ui.frame import moment
from signoff_ui.icons import Icon, icon
from signoff_ui.text import marked

OnAnswer = Callable[[Resolve], Awaitable[None]]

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
            terms = _terms(fields) if decision == "allow-always" and approval.consumable else None
            await on_answer(
                Resolve(id=approval.id, kind=approval.kind, decision=decision, note=fields.get("note"), grant=terms)
            )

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
    return html.form(
        {"class": "answer", "key": f"answer {approval.id}"},
        html.p({"class": "problem", "role": "alert", "key": "problem"}, problem) if problem else None,
        html.div({"class": "always", "key": "always"}, _coverage(approval), always) if always else None,
        html.p({"class": "hint", "key": "once"}, once) if (once := wording.no_grant(approval.presentation)) else None,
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


def _coverage(approval: Approval) -> VdomDict:
    """What "Always allow" would cover. For a grant, the choices read as one sentence."""
    shown = approval.presentation
    if not approval.consumable:
        return html.p(wording.always_covers(approval))
    reaches = {offer.id: wording.lower_first(offer.text) for offer in shown.offers}
    terms = {term: words for term, words in wording.TERMS.items() if term != "session" or approval.source.session_key}

    def choice(name: str, label: str, options: dict[str, str]) -> VdomDict:
        return html.select(
            {"name": name, "aria-label": label}, [html.option({"value": v}, text) for v, text in options.items()]
        )

    reach = choice("offer", "What a grant covers", reaches) if len(reaches) > 1 else reaches["exact"]
    return html.p(f"Let {approval.requester} ", reach, " ", choice("term", "How long a grant lasts", terms))


def _terms(fields: dict[str, str]) -> GrantTerms:
    return GrantTerms(offer=fields.get("offer"), term=cast(Term, fields.get("term", "forever")))


def outcome(approval: Approval, context: Context, *, here: bool) -> VdomDict:
    """Always drawn from the stored record, and never from the button that was pressed."""
    when = moment(approval.resolved_at_ms or 0)
    if here and approval.reason == "user":
        how = "You answered on this device"
    elif approval.reason == "user" and not approval.is_automatic:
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
        html.p("The grant: ", marked(approval.grant_text, code=True), ".") if approval.grant_text else None,
        html.a({"href": context.path("/grants")}, "Manage grants") if approval.grant_id else None,
        html.blockquote(marked(approval.note)) if approval.note else None,
        html.a({"class": "button primary", "href": successor}, "Open the new request") if successor else None,
    )
