"""Channels' health and deliveries, and a browser's push subscription and notifications."""

from msgspec.structs import replace

from signoff.channels.builtin import push
from signoff.gateway.rpc.call import ADMINS, REVIEWERS, Call, Gate, Handler
from signoff.model.record import Record
from signoff.plugin_sdk import ApprovalAction
from signoff.protocol import errors, methods
from signoff.protocol.channels import (
    ChannelList,
    Deliveries,
    Notification,
    PushAnswer,
    PushChoices,
    PushStatus,
    PushSubscription,
    Trials,
    TryChannels,
)
from signoff.protocol.frames import Params
from signoff.protocol.identity import APPROVALS
from signoff.protocol.requests import ById, Resolve

_DEVICES = Gate(lambda who: who.is_reviewer and who.device_id is not None, APPROVALS, "push is for paired devices")


async def list_channels(call: Call, _: Params) -> ChannelList:
    return ChannelList(channels=await call.gateway.presence.channel_health())


async def try_channels(call: Call, params: TryChannels) -> Trials:
    return Trials(trials=await call.gateway.channels.test(params.name))


async def deliveries(call: Call, params: ById) -> Deliveries:
    record = await call.gateway.approvals.get(call.who, params.id)
    return Deliveries(deliveries=await call.gateway.channels.deliveries(record.approval_id))


async def push_status(call: Call, _: Params) -> PushStatus:
    channels = call.gateway.channels
    key = channels.push.public_key if channels.push else None
    if (target := await channels.push_target(call.who.credential)) is None:
        return PushStatus(public_key=key, subscribed=False)
    return PushStatus(public_key=key, subscribed=True, after_ms=target.after_ms, offers_allow=target.offers_allow)


async def set_push(call: Call, params: Params) -> PushStatus:
    await call.gateway.channels.subscribe(call.who.credential, params if isinstance(params, PushSubscription) else None)
    return await push_status(call, params)


async def configure_push(call: Call, params: PushChoices) -> PushStatus:
    await call.gateway.channels.configure_push(call.who.credential, params)
    return await push_status(call, params)


async def notification(call: Call, params: ById) -> Notification:
    return await _notification(call, await _read(call, params.id))


async def answer_notification(call: Call, params: PushAnswer) -> Notification:
    """Take only an answer that the device's notification may have as a button, whatever it did have."""
    record = await _read(call, params.id)
    if record.pending:
        message = await call.gateway.channels.notification(call.who.credential, record)
        offered = [action.decision for action in message.actions if isinstance(action, ApprovalAction)]
        if params.decision not in offered:
            raise errors.bad_answer("a notification cannot give that answer to this request")
        answer = Resolve(id=record.approval_id, decision=params.decision, answered_at_ms=params.answered_at_ms)
        _, record = await call.gateway.approvals.resolve(replace(call.who, surface="push"), answer, lambda _: offered)
    return await _notification(call, record)


async def _read(call: Call, key: str) -> Record:
    """By id or reference. A notification's tag is the reference."""
    found = await call.gateway.approvals.find(key)
    return await call.gateway.approvals.get(call.who, found.approval_id if found else key)


async def _notification(call: Call, record: Record) -> Notification:
    message = await call.gateway.channels.notification(call.who.credential, record)
    return Notification(content=push.content(message), now_ms=call.gateway.clock())


HANDLERS = (
    Handler(methods.CHANNELS_LIST, ADMINS, list_channels),
    Handler(methods.CHANNELS_TEST, ADMINS, try_channels, waits=True),
    Handler(methods.APPROVAL_DELIVERIES, REVIEWERS, deliveries),
    Handler(methods.PUSH_STATUS, _DEVICES, push_status),
    Handler(methods.PUSH_SUBSCRIBE, _DEVICES, set_push),
    Handler(methods.PUSH_UNSUBSCRIBE, _DEVICES, set_push),
    Handler(methods.PUSH_CONFIGURE, _DEVICES, configure_push),
    Handler(methods.PUSH_NOTIFICATION, _DEVICES, notification),
    Handler(methods.PUSH_ANSWER, _DEVICES, answer_notification),
)
