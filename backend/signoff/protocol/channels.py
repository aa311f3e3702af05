"""Channels, their deliveries, and push subscriptions."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from signoff.protocol import limits
from signoff.protocol.frames import Name, Params, Payload

DeliveryState = Literal["held", "retrying", "failed", "summarized", "sent"]
CleanupState = Literal["replaced", "retired", "unsupported", "failed"]


class Delivery(Payload, frozen=True, kw_only=True):
    channel: str
    target: str
    state: DeliveryState
    after_ms: int | None = None
    """For a held message, how long the request must have waited before it is sent."""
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
    after_ms: int = 0
    offers_allow: bool = False


class PushChoices(Params, frozen=True, kw_only=True):
    after_ms: Annotated[int, Meta(ge=0, le=limits.LONGEST_WAIT_MS)]
    """How long a request waits before this device is told of it."""
    offers_allow: bool
    """Whether a notification that holds all of a request with no warning has Allow once."""


class PushAnswer(Params, frozen=True, kw_only=True):
    id: Name
    decision: Name
    answered_at_ms: int
    """The gateway's time when the button was pressed."""


class Notification(Payload, frozen=True, kw_only=True):
    """What a device should now show for a request."""

    content: dict[str, Any]
    """As in a push."""
    now_ms: int
