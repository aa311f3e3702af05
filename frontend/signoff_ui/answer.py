"""The controls that give an answer. The script guards each of them, and sends the answer with the time."""

from collections.abc import Mapping

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.presentation import wording
from signoff.protocol import limits
from signoff.protocol.approvals import Approval, Decision
from signoff_ui.answering import Report
from signoff_ui.icons import icon

_KEYS: dict[Decision, str] = {"allow-once": "a", "deny": "d"}


def decision_button(decision: Decision, style: str, *label: VdomChild, has_key: bool = True) -> VdomDict:
    """It answers the request that its form names. It submits no form, so Enter in a field answers nothing."""
    key = _KEYS.get(decision) if has_key else None
    marks = {"key": decision, "type": "button", "class": f"button {style}", "data-answers": decision, "data-keys": key}
    return html.button(marks, *label)


def settled(report: Report | None) -> VdomDict:
    """Tells the script which answer has been accounted for. Until then it keeps every decision button frozen."""
    return html.span({"key": "settled", "hidden": True, "data-settled": report and report.pressed.at})


def answer_form(approval: Approval, report: Report | None, *, here: bool, onward: VdomChild = None) -> VdomDict:
    """If someone else ends the request, the note stays where it is, so that nothing being typed is lost."""
    pending = approval.status == "pending"
    problem = report.problem if report and report.pressed.ids == (approval.id,) else None
    offered = approval.presentation.allowed_decisions if pending else ()
    once = wording.no_grant(approval.presentation) if pending else None

    def button(decision: Decision, style: str, symbol: VdomChild = None) -> VdomDict | None:
        return (
            decision_button(decision, style, symbol, wording.DECISION_LABELS[decision]) if decision in offered else None
        )

    choices = [button("deny", "deny", icon("cross")), button("allow-once", "primary", icon("check")), onward]
    return html.form(
        {"class": "answer" if pending else "answer ended", "key": f"answer {approval.id}", "data-request": approval.id},
        html.p({"class": "problem", "role": "alert", "key": "problem"}, problem) if problem else None,
        _coverage(approval) if "allow-always" in offered else None,
        html.p({"class": "always", "key": "once"}, once) if once else None,
        html.div(
            {"class": "beside", "key": "beside"},
            _note(pending=pending) if pending or not here else None,
            button("allow-always", "small"),
        ),
        html.div({"class": "choices", "key": "choices"}, choices) if any(choices) else None,
    )


def _note(*, pending: bool) -> VdomDict:
    return html.textarea(
        {
            "key": "note",
            "name": "note",
            "aria-label": "Note",
            "placeholder": "Add a note" if pending else "Your note was not sent",
            "maxlength": limits.NOTE_CHARS,
            "rows": 1,
            "dir": "auto",
            "data-keys": "n" if pending else None,
        }
    )


def _coverage(approval: Approval) -> VdomDict:
    """What "Always allow" would cover. For a grant, the two choices read as one sentence."""
    if not approval.consumable:
        return html.p({"class": "always", "key": "always"}, wording.always_covers(approval))
    offers = {offer.id: wording.permission(approval, offer) for offer in approval.presentation.offers}
    terms = {term: words for term, words in wording.TERMS.items() if term != "session" or approval.source.session_key}
    return html.div(
        {"class": "always", "key": "always"},
        _choice("offer", "What a grant covers", offers),
        _choice("term", "How long a grant lasts", terms),
    )


def _choice(name: str, label: str, options: Mapping[str, str]) -> VdomDict:
    """A select cuts long text off. So it is invisible, and lies over a copy of its choice that can wrap."""
    if len(options) == 1:
        return html.p({"class": name}, *options.values())
    listed = [html.option({"value": value}, text) for value, text in options.items()]
    return html.div(
        {"class": f"choice {name}"},
        html.span({"aria-hidden": "true", "data-chosen": True}),
        html.select({"name": name, "aria-label": label}, listed),
    )
