"""One configured channel: built from its table in config.toml, with its targets and its health."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any, NamedTuple

import msgspec

from signoff import sanitize
from signoff.model import access
from signoff.model.record import Record
from signoff.plugin_sdk import Channel, ChannelHost, DeliveryError, TargetSettings
from signoff.presentation.wording import MASK
from signoff.protocol import limits
from signoff.protocol.durations import parse_seconds
from signoff.protocol.identity import ADMIN
from signoff.state.folder import StartError
from signoff.store.models import DeviceRow

PUSH = "push"

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_KEYS = ("token", "secret", "password", "key", "topic", "urls", "to")


class Target(NamedTuple):
    """One chat, topic or device that a channel sends to."""

    address: str
    label: str
    """The name that people see, because an address can be a secret."""
    agents: frozenset[str] | None
    device_id: str | None
    """The paired device whose right to review this target shares."""
    is_admin: bool = False
    after_ms: int = 0
    """How long a request waits before this target is told of it."""
    offers_allow: bool = False
    """Whether a push device has chosen to have Allow once on its notifications."""

    def receives(self, record: Record) -> bool:
        names = (record.requester_name, (record.source_agent_id or "").lower())
        return (self.agents is None or not self.agents.isdisjoint(names)) and self.may_see(record)

    def may_see(self, record: Record) -> bool:
        """An admin may review everything, but gets no message for a request whose reviewer list leaves them out."""
        return access.is_open_to(self.device_id, record) or (self.is_admin and record.reviewers is None)


class ConfiguredChannel:
    def __init__(self, name: str, table: Mapping[str, Any], host: Callable[["ConfiguredChannel"], ChannelHost]) -> None:
        self.name, self.type = name, str(table.get("type", name))
        self._secrets: list[str] = []
        self.listen_problem: str | None = None
        self.send_problem: str | None = None
        self.last_sent_at_ms: int | None = None
        self.leadership: object | None = None
        """Set while this gateway is the one that runs the channel. It is a new object at each takeover."""
        self.announced: dict[str, set[str]] = {}
        """For each pending approval, the addresses to which this run sent its message."""
        if (self.type == PUSH) != (name == PUSH):
            raise StartError(
                f"bad setting in [channels.{name}]: there is one push channel, and `type` cannot rename it"
            )
        try:
            table = self._expanded(table, f"channels.{name}")
            channel_type = _load(name, self.type)
            settings = msgspec.convert(table, channel_type.settings_type, strict=False)
            self.plugin: Channel[Any] = channel_type(settings, host(self))
            addresses = self.plugin.addresses()
            defaults = [TargetSettings(to=to, agents=settings.agents, reviewer=settings.reviewer) for to in addresses]
            self._targets: list[TargetSettings] = [*defaults, *settings.targets]
            self.after_ms = _after_ms(settings.after, "after")
            self._waits_ms = [self.after_ms] * len(defaults) + [
                self.after_ms if target.after is None else _after_ms(target.after, f"targets[{index}].after")
                for index, target in enumerate(settings.targets)
            ]
        except ValueError as error:
            raise StartError(f"bad setting in [channels.{name}]: {self.explain(error)}") from None

    def targets(self, devices: Sequence[DeviceRow]) -> Iterator[Target]:
        """The targets, given the paired devices. A `reviewer` setting counts only if it matches exactly one."""
        for number, wanted in enumerate(self._targets, 1):
            tied = [d.device_id for d in devices if wanted.reviewer and d.device_id.startswith(wanted.reviewer.lower())]
            label = f"target {number}" if len(self._targets) > 1 else ""
            device_id = tied[0] if len(tied) == 1 else None
            yield Target(str(wanted.to), label, _names(wanted.agents), device_id, after_ms=self._waits_ms[number - 1])
        for device in devices if self.name == PUSH else ():
            if device.push_subscription:
                yield Target(
                    device.push_subscription,
                    device.name,
                    _names(self.plugin.settings.agents),
                    device.device_id,
                    is_admin=ADMIN in device.scopes,
                    after_ms=self.after_ms if device.push_after_ms is None else device.push_after_ms,
                    offers_allow=bool(device.push_offers_allow),
                )

    async def listen(self) -> None:
        """Run the plugin's `listen`, and after each failure run it again, with backoff."""
        pause = 1.0
        while True:
            try:
                return await self.plugin.listen()
            except Exception as error:
                pause = 1 if self.listen_problem is None else min(60, pause * 2)
                self.plugin.host.report(self.explain(error))
                await asyncio.sleep(getattr(error, "retry_after", None) or pause)

    def explain(self, error: BaseException) -> str:
        """Describe a failure with the secrets masked. A library's error can quote a URL that holds a token."""
        if isinstance(error, TimeoutError):
            return "the service did not answer in time"
        text = str(error) if isinstance(error, DeliveryError | ValueError) else f"{type(error).__name__}: {error}"
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return sanitize.line(" ".join(text.split())[:300])

    def _expanded(self, value: Any, key: str) -> Any:
        """Replace each `${NAME}` from the environment, trim each string, and remember the secrets among them."""

        def variable(found: re.Match[str]) -> str:
            if not os.environ.get(found[1]):
                raise StartError(f"{key} needs the environment variable {found[1]}, which is not set")
            return os.environ[found[1]]

        if isinstance(value, Mapping):
            return {name: self._expanded(item, f"{key}.{name}") for name, item in value.items()}
        if isinstance(value, list):
            return [self._expanded(item, key) for item in value]
        if isinstance(value, str):
            value = _VARIABLE.sub(variable, value).strip()
            if len(value) >= 8 and key.endswith(_SECRET_KEYS):
                self._secrets.append(value)
        return value


def _names(agents: tuple[str, ...] | None) -> frozenset[str] | None:
    return None if agents is None else frozenset(name.lower() for name in agents)


def _after_ms(typed: str | int, key: str) -> int:
    seconds = parse_seconds(str(typed))
    if seconds is None or seconds * 1000 > limits.LONGEST_WAIT_MS:
        raise ValueError(f'`{key}` must be a duration of at most 7 days, such as "30s" or "5m"')
    return round(seconds * 1000)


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
