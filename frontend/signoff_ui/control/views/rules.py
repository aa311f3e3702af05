"""Rules, for admins: what rules.toml says, and a box that explains what would become of a command."""

from typing import NamedTuple, cast

from reactpy import component, html, use_async_effect, use_state
from reactpy.types import VdomChild, VdomDict

from signoff.presentation import rules as words
from signoff.protocol import methods
from signoff.protocol.approvals import Approval, ExecPresentation
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.listings import Paging
from signoff.protocol.requests import ExecAsk
from signoff.protocol.rules import Explain, Explanation, ListedRule, RulePaging, Rules
from signoff_ui.control.context import PAGE_ROWS, ClickFields, Draw, ViewContext
from signoff_ui.control.widgets import heading, pager
from signoff_ui.frame import timestamp
from signoff_ui.icons import Icon, icon
from signoff_ui.text import code_block, inline, prose

_LOOKS = {"allow": ("allowed", Icon.CHECK), "deny": ("denied", Icon.CROSS), "ask": ("asked", Icon.INBOX)}
_VERBATIM = {"autocomplete": "off", "autocapitalize": "off", "autocorrect": "off", "spellcheck": "false"}


class ExplainQuery(NamedTuple):
    params: Explain
    press: int
    """Counts presses of the button, so that the same command is explained afresh each time."""


async def load(view: ViewContext) -> Draw:
    call = view.caller.call
    rules = await call(methods.RULE_LIST, RulePaging(cursor=view.location.cursor, limit=PAGE_ROWS))
    tokens = (await call(methods.TOKEN_LIST, Params())).tokens
    agents = [*(token.name for token in tokens if token.role == "agent"), "local"]
    agents += (token.name for token in tokens if token.role == "admin")
    listing = methods.APPROVAL_LIST if view.tally.total else methods.APPROVAL_HISTORY
    recent = next(iter((await call(listing, Paging(limit=1))).items), None)
    return lambda: [
        heading("Rules"),
        html.div({"class": "rules"}, _rules(view, rules), explainer(view, rules.digest, agents, recent)),
    ]


def _rules(view: ViewContext, rules: Rules) -> VdomDict:
    path = html.code({"translate": "no"}, rules.path)
    body: list[VdomChild]
    if rules.total:
        body = [
            html.h2("The last good rules" if rules.problem else "In force"),
            html.ul({"class": "rows ended"}, [_row(rule) for rule in rules.items]) if rules.items else None,
            pager(view, rules),
            html.p({"class": "hint"}, "Deny comes first, then ask, then allow. To change them, edit ", path),
        ]
    else:
        body = [
            html.h2("No rules"),
            html.p("Rules deny, ask or allow before anyone answers. Write them in ", path),
            html.p("This one lets every agent read its project:"),
            html.pre({"class": "example", "translate": "no"}, words.EXAMPLE),
            html.p({"class": "hint"}, "A saved change applies within two seconds."),
        ]
    differing = None
    if rules.differing_gateways:
        differing = _caution(f"{words.differing(rules.differing_gateways)} Give each the same rules.toml.")
    return html.section({"class": "panel", "key": "rules"}, differing, *body)


def _row(rule: ListedRule) -> VdomDict:
    style, symbol = _LOOKS[rule.action]
    facts = " · ".join(filter(None, [rule.name, f"Line {rule.line}", words.hits(rule)]))
    last = [", last ", timestamp(rule.last_hit_at_ms)] if rule.last_hit_at_ms else []
    return html.li(
        {"class": style},
        html.span({"class": "badge"}, icon(symbol)),
        html.div(
            html.p({"class": "what"}, inline(rule.text)),
            html.q(prose(rule.message)) if rule.message else None,
            html.p({"class": "who"}, inline(facts), last),
        ),
    )


@component
def explainer(view: ViewContext, digest: str, agents: list[str], recent: Approval | None) -> VdomDict:
    """The fields start as a recent request had them. An answer is worked out again when the rules change."""
    first, _ = use_state(recent)
    question, set_question = use_state(cast(ExplainQuery | None, None))
    answer, set_answer = use_state(cast(Explanation | str | None, None))

    @use_async_effect(dependencies=[question, digest])
    async def explain() -> None:
        if question:
            try:
                set_answer(await view.caller.call(methods.RULE_EXPLAIN, question.params))
            except GatewayError as error:
                set_answer(f"That did not work: {error}.")

    def press(fields: ClickFields) -> None:
        command = fields.get("command", "").replace("\r\n", "\n").strip()
        ask = ExecAsk(command=command, cwd=fields.get("directory", "").strip() or None)
        params = Explain(exec=ask, requester=fields.get("agent") or "local")
        set_question(lambda last: ExplainQuery(params, last.press + 1 if last else 0))

    chosen = first.requester if first else None
    options = [html.option({"value": name, "key": name, "selected": name == chosen}, name) for name in agents]
    command = {"name": "command", "rows": 2, "required": True, "placeholder": "git status && git push"}
    directory = {"name": "directory", "value": first and first.presentation.cwd, "placeholder": "/project"}
    form = html.form(
        html.label({"class": "whole"}, "Command", html.textarea(command | _VERBATIM)),
        html.label("Agent", html.select({"name": "agent"}, options)),
        html.label({"class": "wide"}, "Directory", html.input(directory | _VERBATIM)),
        html.button(
            {"type": "submit", "class": "button small primary", "data-default": True, "onClick": press}, "Explain"
        ),
    )
    result = None
    if isinstance(answer, str):
        result = html.p({"class": "problem"}, answer)
    elif answer:
        result = _explanation(answer)
    return html.section(
        {"class": "panel explainer", "key": "explainer"},
        html.h2("Test a command"),
        html.p({"class": "hint"}, "Nothing is run or recorded, and nobody is asked."),
        form,
        html.div({"aria-live": "polite"}, result),
    )


def _explanation(explained: Explanation) -> VdomDict:
    shown, rule = explained.presentation, explained.rule
    style, symbol = _LOOKS[explained.outcome]
    flags = [html.li(icon(Icon.WARNING), flag) for flag in shown.flags]
    parts = [
        html.li(
            html.p({"class": "what exec", "translate": "no"}, inline(part.text, "command")),
            html.p({"class": "covered" if part.covered_by else "hint"}, inline(words.standing(explained, part))),
        )
        for part in explained.parts
    ]
    offers = [html.li(inline(offer.text)) for offer in shown.offers]
    once = words.no_offers(explained)
    exact = html.code("signoff rules test")
    return html.div(
        {"class": f"explanation {style}"},
        html.h3({"class": "verdict"}, html.span({"class": "badge"}, icon(symbol)), words.HEADLINES[explained.outcome]),
        html.p(inline(words.why(explained))),
        html.blockquote(prose(rule.message)) if rule and rule.message else None,
        html.ul({"class": "flags"}, flags) if flags else None,
        [_caution(text) for text in words.cautions(explained)],
        code_block("Tested", shown.command_text, "command") if isinstance(shown, ExecPresentation) else None,
        [html.h3("Parts"), html.ul({"class": "explained-parts"}, parts)] if parts else None,
        [html.h3("“Always allow” would offer"), html.ul({"class": "would-offer"}, offers)] if offers else None,
        html.p(inline(once)) if once else None,
        html.p({"class": "hint"}, inline(words.basis(explained)), " To be sure, run ", exact, " on that machine."),
    )


def _caution(text: str) -> VdomDict:
    return html.div({"class": "notice warning"}, icon(Icon.WARNING), html.p(inline(text)))
