"""Channels' health and deliveries, and a browser's push subscription."""

from signoff.gateway.methods.call import ADMINS, REVIEWERS, Call, Gate, Method
from signoff.protocol.channels import ChannelList, Deliveries, PushStatus, PushSubscription, Trials, TryChannels
from signoff.protocol.frames import Params
from signoff.protocol.identity import APPROVALS
from signoff.protocol.requests import ById

_DEVICES = Gate(lambda who: who.is_reviewer and who.device_id is not None, APPROVALS, "push is for paired devices")


async def list_channels(call: Call, _: Params) -> object:
    return ChannelList(channels=await call.gateway.cluster.channel_health())


async def try_channels(call: Call, params: TryChannels) -> object:
    return Trials(trials=await call.gateway.channels.test(params.name))


async def deliveries(call: Call, params: ById) -> object:
    record = await call.gateway.approvals.get(call.who, params.id)
    return Deliveries(deliveries=await call.gateway.channels.store.of(record.approval_id))


async def push_status(call: Call, _: Params) -> object:
    channels = call.gateway.channels
    key = channels.push.public_key if channels.push else None
    return PushStatus(public_key=key, subscribed=await channels.is_subscribed(call.who.credential))


async def set_push(call: Call, params: Params) -> object:
    await call.gateway.channels.subscribe(call.who.credential, params if isinstance(params, PushSubscription) else None)
    return await push_status(call, params)


METHODS = (
    Method("channels.list", ADMINS, Params, list_channels),
    Method("channels.test", ADMINS, TryChannels, try_channels, waits=True),
    Method("approval.deliveries", REVIEWERS, ById, deliveries),
    Method("push.status", _DEVICES, Params, push_status),
    Method("push.subscribe", _DEVICES, PushSubscription, set_push),
    Method("push.unsubscribe", _DEVICES, Params, set_push),
)
