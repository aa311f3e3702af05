"""One configured channel: built from its table in config.toml, with its targets and its health."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any, NamedTuple

import msgspec

from signoff import sanitize
from signoff.model.record import Record
from signoff.plugin_sdk import Channel, ChannelHost, DeliveryError, TargetSettings
from signoff.presentation.wording import MASK
from signoff.protocol.identity import ADMIN
from signoff.state.folder import StartError
from signoff.store.models import DeviceRow

PUSH = "push"

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_KEYS = ("token", "secret", "password", "key", "topic", "urls", "to")


class Target(NamedTuple):
    address: str
    label: str
    """What it is called where people see it, since an address can be a secret."""
    agents: frozenset[str] | None
    device_id: str | None
    """The paired device that it is tied to."""
    is_admin: bool = False

    def gets(self, record: Record) -> bool:
        names = (record.requester_name, (record.source_agent_id or "").lower())
        return (self.agents is None or not self.agents.isdisjoint(names)) and self.may_see(record)

    def may_see(self, record: Record) -> bool:
        if record.reviewers is not None:
            return self.device_id in record.reviewers
        return self.is_admin or record.requester_device_id in (None, self.device_id)


class Account:
    def __init__(self, name: str, table: Mapping[str, Any], host: Callable[["Account"], ChannelHost]) -> None:
        self.name, self.type = name, str(table.get("type", name))
        self.listening: str | None = None
        self.sending: str | None = None
        """What last went wrong in each direction, unless it has worked since."""
        self.last_sent_at_ms: int | None = None
        self.shift: object | None = None
        """Set while this gateway is the one that sends and listens for it, and new each time that begins."""
        if (self.type == PUSH) != (name == PUSH):
            raise StartError(
                f"bad setting in [channels.{name}]: there is one push channel, and `type` cannot rename it"
            )
        try:
            table = _expanded(table, f"channels.{name}")
            self._secrets = sorted(_secrets(table), key=len, reverse=True)
            channel_type = _load(name, self.type)
            settings = msgspec.convert(table, channel_type.settings_type, strict=False)
            self.channel: Channel[Any] = channel_type(settings, host(self))
            usual = (
                TargetSettings(to=a, agents=settings.agents, reviewer=settings.reviewer)
                for a in self.channel.addresses()
            )
            self._targets: list[TargetSettings] = [*usual, *settings.targets]
        except ValueError as error:
            raise StartError(f"bad setting in [channels.{name}]: {self.explain(error)}") from None

    def targets_among(self, devices: Sequence[DeviceRow]) -> Iterator[Target]:
        """A tie to a device holds only while that device is paired."""
        for number, wanted in enumerate(self._targets, 1):
            tied = [d.device_id for d in devices if wanted.reviewer and d.device_id.startswith(wanted.reviewer.lower())]
            label = f"target {number}" if len(self._targets) > 1 else ""
            yield Target(str(wanted.to), label, _names(wanted.agents), tied[0] if len(tied) == 1 else None)
        for device in devices if self.name == PUSH else ():
            if device.push_subscription:
                agents = _names(self.channel.settings.agents)
                yield Target(device.push_subscription, device.name, agents, device.device_id, ADMIN in device.scopes)

    def explain(self, error: BaseException) -> str:
        """A failure in words that are safe to store and show. Libraries quote URLs, and tokens with them."""
        if isinstance(error, TimeoutError):
            return "the service did not answer in time"
        text = str(error) if isinstance(error, DeliveryError | ValueError) else f"{type(error).__name__}: {error}"
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return sanitize.line(" ".join(text.split())[:300])


def _names(agents: tuple[str, ...] | None) -> frozenset[str] | None:
    return None if agents is None else frozenset(name.lower() for name in agents)


def _load(name: str, kind: str) -> type[Channel[Any]]:
    installed = entry_points(group="signoff.channels")
    if kind not in installed.names:
        raise StartError(
            f"[channels.{name}] is not a channel; set its `type` to one of {', '.join(sorted(installed.names))}"
        )
    try:
        loaded: type[Channel[Any]] = installed[kind].load()
    except ImportError as error:
        raise StartError(
            f"[channels.{name}] needs {error.name}; in a clone of Signoff, run: pip install '.[{kind}]'"
        ) from None
    return loaded


def _expanded(value: Any, key: str) -> Any:
    """Every string trimmed, and each `${NAME}` in it replaced from the environment."""

    def variable(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise StartError(f"{key} needs the environment variable {found[1]}, which is not set")
        return os.environ[found[1]]

    if isinstance(value, Mapping):
        return {name: _expanded(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, key) for item in value]
    return _VARIABLE.sub(variable, value).strip() if isinstance(value, str) else value


def _secrets(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _secrets(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets(item, key)
    elif isinstance(value, str) and len(value) >= 8 and key.endswith(_SECRET_KEYS):
        yield value
