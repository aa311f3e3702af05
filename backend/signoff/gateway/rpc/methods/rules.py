"""The rules, and explaining a request. Both are for admins: they reveal every rule, and any credential's grants."""

from functools import partial

from msgspec.structs import replace

from signoff.gateway.rpc.call import ADMINS, ANYONE, Call, Handler
from signoff.gateway.rpc.methods.per_kind import ask_for_facts
from signoff.protocol import errors, methods
from signoff.protocol.frames import Params
from signoff.protocol.rules import Explain, Explanation, RulePaging, Rules, RulesStatus


async def status(call: Call, _: Params) -> RulesStatus:
    return call.gateway.rules.status(call.who)


async def list_rules(call: Call, params: RulePaging) -> Rules:
    rules = await call.gateway.rules.page(params)
    elsewhere = await call.gateway.presence.rule_digests()
    return replace(rules, differing_gateways=sum(digest != rules.digest for digest in elsewhere))


async def explain(call: Call, params: Explain) -> Explanation:
    ask, inspect = params.ask, None
    requesters = {each.name: each for each in await call.gateway.identity.requesters()}
    if (requester := requesters.get(params.requester.strip().lower())) is None:
        raise errors.invalid(f"no credential of that name can ask; choose one of {', '.join(requesters)}")
    if ask.inspect:
        if call.send_interim is None or call.caller.is_plain_v4:
            raise errors.invalid("inspect needs a signoff-v1 socket")
        inspect = partial(ask_for_facts, call, call.send_interim)
    return await call.gateway.rules.explain(requester, ask, inspect)


HANDLERS = (
    Handler(methods.RULE_STATUS, ANYONE, status),
    Handler(methods.RULE_LIST, ADMINS, list_rules),
    Handler(methods.RULE_EXPLAIN, ADMINS, explain, waits=True),
)
