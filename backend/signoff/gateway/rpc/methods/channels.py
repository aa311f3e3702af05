"""Channels' health and deliveries, and a browser's push subscription."""

from signoff.gateway.rpc.call import ADMINS, REVIEWERS, Call, Gate, Handler
from signoff.protocol import methods
from signoff.protocol.channels import ChannelList, Deliveries, PushStatus, PushSubscription, Trials, TryChannels
from signoff.protocol.frames import Params
from signoff.protocol.identity import APPROVALS
from signoff.protocol.requests import ById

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
    return PushStatus(public_key=key, subscribed=await channels.is_subscribed(call.who.credential))


async def set_push(call: Call, params: Params) -> PushStatus:
    await call.gateway.channels.subscribe(call.who.credential, params if isinstance(params, PushSubscription) else None)
    return await push_status(call, params)


HANDLERS = (
    Handler(methods.CHANNELS_LIST, ADMINS, list_channels),
    Handler(methods.CHANNELS_TEST, ADMINS, try_channels, waits=True),
    Handler(methods.APPROVAL_DELIVERIES, REVIEWERS, deliveries),
    Handler(methods.PUSH_STATUS, _DEVICES, push_status),
    Handler(methods.PUSH_SUBSCRIBE, _DEVICES, set_push),
    Handler(methods.PUSH_UNSUBSCRIBE, _DEVICES, set_push),
)
