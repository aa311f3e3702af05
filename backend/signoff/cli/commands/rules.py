"""`rules` lists the rules, and `rules test` explains a command with this machine's facts."""

import asyncio
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Container
from functools import partial

from msgspec.structs import replace

from signoff.cli.calls import call, with_connection
from signoff.cli.terminal import (
    EXIT_USAGE,
    CommandError,
    Style,
    local_time,
    print_json,
    print_list,
    say,
    styled,
)
from signoff.client.connection import Connection
from signoff.client.describing import describe_command
from signoff.client.endpoint import Endpoint, HookCredential, UnreachableError
from signoff.client.facts import gather
from signoff.hooks.agents import CODING_AGENTS
from signoff.presentation import rules as words
from signoff.presentation.wording import count
from signoff.protocol import methods
from signoff.protocol.facts import GiveFacts, Inspect
from signoff.protocol.frames import Params
from signoff.protocol.rules import Explain, Explanation, ListedRule, RulePaging, RulesStatus
from signoff.state.folder import StartError, StateFolder

_STYLES: dict[str, Style] = {"allow": "good", "ask": "warning", "deny": "bad"}


def list_rules(args: Namespace) -> None:
    try:
        rules = call(Endpoint.admin(), methods.RULE_LIST, RulePaging())
    except UnreachableError as error:
        state = StateFolder.locate()
        if (saved := saved_rules(state)) is None:
            raise
        _print_rules(args.json, saved, str(state.rules))
        say(f"These are from {state.rules}, without their hits: {error}")
        return
    if rules.items or args.json or not rules.problem:
        _print_rules(args.json, rules.items, rules.path)
    if rules.differing_gateways:
        say(words.differing(rules.differing_gateways))
    _fail_if_broken(rules)


def explain(args: Namespace) -> None:
    command: list[str] = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise CommandError("give the command after --, as in: signoff rules test -- git push", EXIT_USAGE)
    try:
        endpoint = Endpoint.admin()
        explained = with_connection(endpoint, partial(_explain, endpoint, command, args.agent))
    except UnreachableError as error:
        if (saved := saved_rules(StateFolder.locate())) is None:
            raise
        valid = f"rules.toml is valid, with {count(len(saved), 'rule')}"
        raise UnreachableError(f"{valid}, but a test needs the gateway: {error}") from None
    if args.json:
        print_json(explained)
    else:
        _print_explanation(explained, is_default_agent=args.agent is None)
    _fail_if_broken(explained)


def saved_rules(state: StateFolder) -> list[ListedRule] | None:
    """The rules of this folder's file, or `None` if it has none. Raises `CommandError` if the file is broken."""
    if not os.path.lexists(state.rules):
        return None
    from signoff.approvals.rules_file import RulesFile  # Slow to import, so only when needed.
    from signoff.policy.explaining import listed

    try:
        return [listed(rule) for rule in RulesFile(state.rules).active.rules.rules]
    except StartError as error:
        raise CommandError(str(error)) from None


async def _explain(endpoint: Endpoint, command: list[str], agent: str | None, connection: Connection) -> Explanation:
    tokens = await connection.call(methods.TOKEN_LIST, Params())
    hooks = _hook_credentials(endpoint, {token.name for token in tokens.tokens})
    agent = next(iter(hooks), "local") if agent is None else agent.strip().lower()
    form: str | list[str] = command
    if len(command) == 1:
        form = command[0]
    elif agent in hooks:  # A coding agent sends shell text, and the grants that it was given hold only for that form.
        form = shlex.join(command)
    ask = replace(describe_command(form, None, {}), inspect=True)
    sent = await connection.send(methods.RULE_EXPLAIN, Explain(exec=ask, requester=agent))
    inspect = await connection.reply(sent, Inspect)
    facts = await asyncio.to_thread(gather, ask, inspect.lookups)
    await connection.call(methods.APPROVAL_FACTS, GiveFacts(ticket=inspect.ticket, facts=facts))
    return await connection.reply(sent, Explanation)


def _hook_credentials(endpoint: Endpoint, tokens: Container[str]) -> list[str]:
    """The names of the tokens that this machine's installed hooks use with this gateway."""
    state = StateFolder.locate()
    installed = filter(None, (HookCredential.load(agent, state) for agent in CODING_AGENTS))
    names = (hook.name for hook in installed if hook.url in (None, endpoint.url))
    return [name for name in names if name and name in tokens]


def _fail_if_broken(status: RulesStatus) -> None:
    if status.problem:
        sys.stdout.flush()
        raise CommandError(f"{words.problem(status.problem)} {words.WHILE_BROKEN}")


def _print_rules(as_json: bool, rules: list[ListedRule], path: str) -> None:
    rows = [
        (
            str(rule.line),
            "-" if rule.hits is None else f"{rule.hits:,}",
            local_time(rule.last_hit_at_ms) if rule.last_hit_at_ms else "-",
            f"{rule.text} ({rule.name})" if rule.name else rule.text,
        )
        for rule in rules
    ]
    if_empty = f"There are no rules. To let agents read their projects, put this in {path}:\n\n{words.EXAMPLE}"
    print_list(as_json, rules, ("LINE", "HITS", "LAST HIT", "RULE"), rows, if_empty)


def _print_explanation(explained: Explanation, *, is_default_agent: bool) -> None:
    shown = explained.presentation
    print(styled(f"{words.HEADLINES[explained.outcome]}.", _STYLES[explained.outcome]), words.why(explained))
    if explained.rule and explained.rule.message:
        print(f"Its message: {explained.rule.message}")
    for flag in shown.flags:
        print(styled(f"Flag: {flag}", "bad"))
    for caution in words.cautions(explained):
        print(styled(caution, "warning"))
    if explained.parts:
        print(f"\n{styled('Parts', 'bold')}")
    for part in explained.parts:
        print(f"  {part.text}\n    {styled(words.standing(explained, part), 'dim')}")
    if shown.offers:
        print("\n" + styled('"Always allow" would offer', "bold"))
        width = max(len(offer.id) for offer in shown.offers)
        for offer in shown.offers:
            print(f"  {offer.id:<{width}}  {offer.text}")
    if once := words.no_offers(explained):
        print(f"\n{once}")
    print(f"\n{words.basis(explained)}{' For another credential, use --agent NAME.' if is_default_agent else ''}")
