"""Every method, with the types of its params and its result. The gateway, its pages and its clients share these."""

from typing import Any, Generic, NamedTuple, TypeVar

from signoff.protocol import answers, approvals, channels, grants, identity, listings, requests, rules, sessions
from signoff.protocol.approvals import Kind
from signoff.protocol.facts import GiveFacts
from signoff.protocol.frames import Ok, Params, Payload
from signoff.protocol.requests import ById

P = TypeVar("P", bound=Payload)
R = TypeVar("R")


class Method(NamedTuple, Generic[P, R]):
    name: str
    params: type[P]
    result: type[R]


CONNECT = Method("connect", identity.Connect, dict[str, Any])
HEALTH = Method("health", identity.HealthQuery, identity.Health)
GATEWAY_STATUS = Method("gateway.status", Params, identity.GatewayStatus)
GATEWAY_METRICS = Method("gateway.metrics", Params, str)

APPROVAL_CREATE = Method("approval.create", requests.Create, approvals.Progress)
APPROVAL_FACTS = Method("approval.facts", GiveFacts, Ok)
APPROVAL_WAIT = Method("approval.wait", requests.Wait, approvals.Progress)
APPROVAL_GET = Method("approval.get", ById, approvals.One)
APPROVAL_RESOLVE = Method("approval.resolve", requests.Resolve, approvals.Resolved)
APPROVAL_CONSUME = Method("approval.consume", requests.Consume, approvals.Consumed)
APPROVAL_CANCEL = Method("approval.cancel", requests.Cancel, approvals.Resolved)
APPROVAL_WITHDRAW = Method("approval.withdraw", requests.Withdraw, approvals.Withdrawn)
APPROVAL_PREVIEW = Method("approval.preview", requests.PreviewEdit, answers.EditPreview)
APPROVAL_WATCH = Method("approval.watch", requests.Watch, approvals.Watching)
APPROVAL_GRANT = Method("approval.grant", ById, grants.GrantStanding)
APPROVAL_DELIVERIES = Method("approval.deliveries", ById, channels.Deliveries)

APPROVAL_LIST = Method("approval.list", listings.Paging, listings.Listing)
APPROVAL_HISTORY = Method("approval.history", listings.Paging, listings.Listing)
APPROVAL_TALLY = Method("approval.tally", listings.Filter, listings.Tally)
APPROVAL_STATS = Method("approval.stats", listings.StatsQuery, listings.Stats)
APPROVAL_PLACE = Method("approval.place", listings.Locate, listings.Place)

GRANT_LIST = Method("grant.list", grants.GrantPaging, grants.Grants)
GRANT_REVOKE = Method("grant.revoke", ById, grants.RevokedGrant)
GRANT_GROUPS = Method("grant.groups", grants.GroupPaging, grants.GrantGroups)
GRANT_CLEAR = Method("grant.clear", grants.ClearGrants, grants.ClearedGrants)
GRANT_SUSPENSION = Method("grant.suspension", Params, grants.SuspensionState)
GRANT_SUSPEND = Method("grant.suspend", Params, grants.SuspensionState)
GRANT_RESUME = Method("grant.resume", Params, grants.SuspensionState)

RULE_STATUS = Method("rule.status", Params, rules.RulesStatus)
RULE_LIST = Method("rule.list", rules.RulePaging, rules.Rules)
RULE_EXPLAIN = Method("rule.explain", rules.Explain, rules.Explanation)

SESSION_LINK = Method("session.link", sessions.LinkSession, sessions.Linked)
SESSION_LIST = Method("session.list", Params, sessions.Sessions)
SESSIONS_MESSAGES_SUBSCRIBE = Method("sessions.messages.subscribe", sessions.Subscribe, sessions.Subscription)
SESSIONS_MESSAGES_UNSUBSCRIBE = Method("sessions.messages.unsubscribe", sessions.SessionKey, sessions.Subscription)

DEVICE_PAIR_CODE = Method("device.pair.code", identity.NewCode, identity.PairingCode)
DEVICE_PAIR_CODES = Method("device.pair.codes", Params, identity.UnusedCodes)
DEVICE_PAIR_LIST = Method("device.pair.list", Params, identity.Devices)
DEVICE_PAIR_RENAME = Method("device.pair.rename", identity.RenameDevice, identity.RenamedDevice)
DEVICE_PAIR_REMOVE = Method("device.pair.remove", identity.ByDevice, identity.ByDevice)
TOKEN_CREATE = Method("token.create", identity.NewToken, identity.Token)
TOKEN_LIST = Method("token.list", Params, identity.Tokens)
TOKEN_REVOKE = Method("token.revoke", identity.ByToken, identity.ByToken)
ACCESS_LOSSES = Method("access.losses", Params, identity.Losses)

CHANNELS_LIST = Method("channels.list", Params, channels.ChannelList)
CHANNELS_TEST = Method("channels.test", channels.TryChannels, channels.Trials)
PUSH_STATUS = Method("push.status", Params, channels.PushStatus)
PUSH_SUBSCRIBE = Method("push.subscribe", channels.PushSubscription, channels.PushStatus)
PUSH_UNSUBSCRIBE = Method("push.unsubscribe", Params, channels.PushStatus)
PUSH_CONFIGURE = Method("push.configure", channels.PushChoices, channels.PushStatus)
PUSH_NOTIFICATION = Method("push.notification", ById, channels.Notification)
PUSH_ANSWER = Method("push.answer", channels.PushAnswer, channels.Notification)


class KindMethods(NamedTuple):
    """Protocol v4 has these four for each kind of request."""

    request: Method[Any, approvals.KindReply]
    wait_decision: Method[ById, approvals.KindReply]
    list_pending: Method[Params, list[dict[str, Any]]]
    resolve: Method[requests.Answer, Ok]


PER_KIND: dict[Kind, KindMethods] = {
    ask.kind: KindMethods(
        Method(f"{ask.kind}.approval.request", ask, approvals.KindReply),
        Method(f"{ask.kind}.approval.waitDecision", ById, approvals.KindReply),
        Method(f"{ask.kind}.approval.list", Params, list[dict[str, Any]]),
        Method(f"{ask.kind}.approval.resolve", requests.Answer, Ok),
    )
    for ask in requests.ASKS
}
EXEC_APPROVAL_GET = Method("exec.approval.get", ById, dict[str, Any])
OPENCLAW_APPROVAL_LIST = Method("openclaw.approval.list", Params, list[dict[str, Any]])
