"""A channel posts a message, returns a locator, and later updates it.

It is a subclass of `Channel` in the entry-point group `signoff.channels`. The gateway owns targets, pacing, retries
and wording.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

from msgspec import Meta, Struct

from signoff.plugin_sdk.message import ApprovalAction, Message

Text = Annotated[str, Meta(min_length=1)]
DeviceId = Annotated[str, Meta(pattern="^[0-9a-fA-F]{8,64}$")]

Cleanup = Literal["replaced", "retired", "unsupported"]
"""`replaced`: the message now shows the outcome. `retired`: it has lost its buttons. `unsupported`: it is unchanged.
After the last two, the gateway sends the outcome as a new message."""


class TargetSettings(Struct, kw_only=True, forbid_unknown_fields=True):
    to: Text | int
    agents: tuple[Text, ...] | None = None
    reviewer: DeviceId | None = None
    after: str | int | None = None
    """Without one, that of the channel."""


class ChannelSettings(Struct, kw_only=True, forbid_unknown_fields=True):
    """The keys that every channel's table has. Subclass it to add more."""

    type: str | None = None
    agents: tuple[Text, ...] | None = None
    reviewer: DeviceId | None = None
    targets: tuple[TargetSettings, ...] = ()
    show_text: bool = False
    after: str | int = 0
    """How long a request waits before its message is sent, such as `30s`."""


class DeliveryError(Exception):
    """A failure to deliver. It is retried unless it is `permanent`. Any other exception is also retried."""

    def __init__(self, message: str, *, permanent: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.permanent = permanent
        self.retry_after = retry_after


class GoneError(DeliveryError):
    """The address will never work again."""

    def __init__(self, message: str) -> None:
        super().__init__(message, permanent=True)


def raise_for_status(status: int, headers: Mapping[str, str], body: str) -> None:
    """Turn an HTTP service's refusal into the right kind of `DeliveryError`."""
    if 200 <= status < 300:
        return
    message = f"the service answered {status}: {body[:200]}"
    if status == 429:
        wait = headers.get("retry-after", "")
        raise DeliveryError(message, retry_after=int(wait) if wait.isdecimal() else 5)
    raise DeliveryError(message, permanent=status < 500 and status != 408)


class Sender(NamedTuple):
    """Someone whom the channel has checked to be an approver."""

    id: str
    name: str
    address: str
    """The chat in which they answered."""


class Reply(NamedTuple):
    text: str
    """What to tell the sender: at most 200 characters."""
    ended: Message | None = None
    """Set if the approval had already ended. Replace the message that was tapped with this one."""


class ChannelHost(Protocol):
    @property
    def public_url(self) -> str | None: ...

    def secret(self, purpose: str) -> bytes:
        """32 secret bytes for this channel and purpose. They stay the same after a restart."""

    def report(self, problem: str | None) -> None:
        """Tell admins why listening fails, or with `None` that it works."""

    async def answer(self, sender: Sender, action: ApprovalAction) -> Reply: ...

    async def command(self, sender: Sender, words: str) -> Reply:
        """Answer with the words that were typed after `/approve`."""


S = TypeVar("S", bound=ChannelSettings)


class Channel(ABC, Generic[S]):
    settings_type: ClassVar[type[ChannelSettings]] = ChannelSettings
    interactive: ClassVar[bool] = False
    """Whether it renders approval buttons, and checks who pressed them."""
    option_buttons: ClassVar[bool] = False
    """Whether it can have a button for each option of a question. It must show each `label`, and return `option`."""
    limit: ClassVar[int] = 1900
    """The largest `size` of a message's heading and text together."""
    burst: ClassVar[int] = 3
    """How many calls to one address may come together, before `interval` applies."""

    def __init__(self, settings: S, host: ChannelHost) -> None:
        """Raise `ValueError` for a bad setting. Make no network call."""
        self.settings = settings
        self.host = host

    @abstractmethod
    def addresses(self) -> Sequence[str]:
        """Where messages go, besides any `targets`. An address is never stored or shown."""

    @abstractmethod
    async def send(self, address: str, message: Message) -> str:
        """Returns a locator of up to 512 characters, which `finish` gets back, even after a restart."""

    async def finish(self, address: str, locator: str, outcome: Message) -> Cleanup:
        """Update a sent message to show its outcome. After a crash, this may be called twice for one message."""
        return "unsupported"

    async def listen(self) -> None:
        """Receive taps until cancelled. If this raises, it is called again after a pause."""

    async def close(self) -> None:
        """Release connections."""

    def interval(self, address: str) -> float:
        """Seconds between calls to one address."""
        return 1

    def size(self, text: str) -> int:
        return len(text.encode())
