"""Checks of rules.toml: it has no error, and every gateway on the database has the same rules."""

from collections.abc import Iterator
from contextlib import suppress

from signoff.cli.calls import call
from signoff.cli.commands.doctor.finding import Finding
from signoff.cli.commands.rules import saved_rules
from signoff.cli.terminal import CommandError
from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.presentation import rules as words
from signoff.presentation.wording import count
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.rules import RulePaging, Rules
from signoff.state.folder import StateFolder

_FIX = "correct the file and save it"
_NO_ANSWER = (UnreachableError, GatewayError, CommandError)


def check() -> Iterator[Finding]:
    """The gateway's own word counts. Where it will not give an admin's view, this machine's file is read instead."""
    try:
        rules = call(Endpoint.admin(), methods.RULE_LIST, RulePaging(limit=1))
    except _NO_ANSWER:
        yield from _without_admin_rights()
    else:
        yield from _of_gateway(rules)


def _of_gateway(rules: Rules) -> Iterator[Finding]:
    if rules.problem:
        yield Finding("rules", "fail", f"{words.problem(rules.problem)} {words.WHILE_BROKEN}", f"correct {rules.path}")
    else:
        yield _valid(rules.total, rules.path)
    if rules.differing_gateways:
        fix = "put the same rules.toml in each gateway's state folder"
        yield Finding("rules", "fail", words.differing(rules.differing_gateways), fix)


def _without_admin_rights() -> Iterator[Finding]:
    state = StateFolder.locate()
    try:
        saved = saved_rules(state)
    except CommandError as error:
        yield Finding("rules", "fail", str(error), _FIX)
        return
    with suppress(*_NO_ANSWER):
        if problem := call(Endpoint.find(as_agent=True), methods.RULE_STATUS, Params()).problem:
            yield Finding("rules", "fail", f"{words.problem(problem)} {words.WHILE_BROKEN}", _FIX)
            return
    if saved is not None:
        yield _valid(len(saved), str(state.rules))


def _valid(total: int, path: str) -> Finding:
    return Finding("rules", "ok", f"{count(total, 'rule') if total else 'none'} in {path}")
