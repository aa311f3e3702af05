"""What the gateway may know of its channels, and what channels may use of the gateway."""

from asyncio import Future
from collections.abc import Callable
from dataclasses import dataclass, field

from signoff.approvals.service import ApprovalService
from signoff.channels.configured import ConfiguredChannel, Target
from signoff.model.keys import Keys
from signoff.model.record import Clock, Record
from signoff.protocol.approvals import Approval
from signoff.protocol.channels import ChannelHealth
from signoff.store.deliveries import DeliveryStore, Route
from signoff.store.identity import IdentityStore


@dataclass
class ChannelRegistry:
    """The channels and targets that exist now. It starts empty, and only this package changes it."""

    channels: dict[str, ConfiguredChannel] = field(default_factory=dict)
    targets: dict[Route, Target] = field(default_factory=dict)
    routes_left: dict[str, set[Route]] = field(default_factory=dict)
    """For each pending approval that requires a route: the routes that have not given up on it."""

    def has_route(self, record: Record) -> bool:
        """Whether any target can still be told of this request."""
        if record.approval_id in self.routes_left:
            return not self.routes_left[record.approval_id].isdisjoint(self.targets)
        return any(target.receives(record) for target in self.targets.values())

    def targets_of(self, channel_name: str) -> list[Target]:
        return [target for route, target in self.targets.items() if route.account == channel_name]

    def health(self, *, leader_only: bool = False) -> list[ChannelHealth]:
        """With `leader_only`, leave out the channels that another gateway runs."""
        return [
            ChannelHealth(
                name=channel.name,
                type=channel.type,
                targets=len(self.targets_of(channel.name)),
                problem=channel.listen_problem or channel.send_problem,
                last_sent_at_ms=channel.last_sent_at_ms,
            )
            for channel in self.channels.values()
            if channel.leadership or not leader_only
        ]


@dataclass(frozen=True)
class ChannelContext:
    registry: ChannelRegistry
    approvals: ApprovalService
    deliveries: DeliveryStore
    identities: IdentityStore
    keys: Keys
    clock: Clock
    snapshot: Callable[[Record], Approval]
    queue_path: str
    queue_url: Callable[[], str | None]
    """Returns `None` while the gateway has no public address."""
    task_died: Future[str]
    """Gets the reason when a background task dies. From then on, every answer must be refused."""
