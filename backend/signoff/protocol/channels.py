"""Channels, their deliveries, and push subscriptions."""

from typing import Annotated, Literal

from msgspec import Meta

from signoff.protocol.frames import Name, Params, Payload

DeliveryState = Literal["retrying", "failed", "summarized", "sent"]
CleanupState = Literal["replaced", "retired", "unsupported", "failed"]


class Delivery(Payload, frozen=True, kw_only=True):
    channel: str
    target: str
    state: DeliveryState
    cleanup: CleanupState | None = None
    problem: str | None = None
    updated_at_ms: int


class Deliveries(Payload, frozen=True, kw_only=True):
    deliveries: tuple[Delivery, ...]


class ChannelHealth(Payload, frozen=True, kw_only=True):
    name: str
    type: str
    targets: int
    problem: str | None = None
    last_sent_at_ms: int | None = None


class ChannelList(Payload, frozen=True, kw_only=True):
    channels: list[ChannelHealth]


class TryChannels(Params, frozen=True, kw_only=True):
    name: Name | None = None


class Trial(Payload, frozen=True, kw_only=True):
    channel: str
    target: str
    problem: str | None = None


class Trials(Payload, frozen=True, kw_only=True):
    trials: list[Trial]


class PushKeys(Params, frozen=True, kw_only=True):
    p256dh: Name
    auth: Name


class PushSubscription(Params, frozen=True, kw_only=True):
    endpoint: Annotated[str, Meta(max_length=2048)]
    keys: PushKeys


class PushStatus(Payload, frozen=True, kw_only=True):
    public_key: str | None
    subscribed: bool
