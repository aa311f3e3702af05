"""The portable message. The gateway decides what it says and offers, and a channel only renders it."""

import re
from typing import Self

from msgspec import Struct

from signoff.protocol.approvals import KINDS, Decision, Kind

_KINDS: dict[str, Kind] = {kind[0]: kind for kind in KINDS}
_DECISIONS: dict[str, Decision] = {"o": "allow-once", "a": "allow-always", "d": "deny"}
_LETTERS = {value: letter for letters in (_KINDS, _DECISIONS) for letter, value in letters.items()}
_PACKED = re.compile(r"1(?P<kind>[a-z])(?P<decision>[a-z])(?P<position>[0-9])?:(?P<key>.+)", re.DOTALL)


class ApprovalAction(Struct, frozen=True):
    id: str
    kind: Kind
    decision: Decision
    label: str = ""
    reference: str = ""
    """43 characters that identify the approval where its id is too long."""
    offer: int | None = None
    """For `allow-always`, the position of the offer that the message names. Without one, the grant is the exact one."""
    option: int | None = None
    """For `allow-once` on a question, the position of the option that this button chooses."""

    def pack(self, most_bytes: int) -> str:
        """Encode this as a button's callback data, for `unpack`. It holds none of the request's text."""
        position = self.option if self.decision == "allow-once" else self.offer
        lead = f"1{_LETTERS[self.kind]}{_LETTERS[self.decision]}{'' if position is None else position}:"
        return lead + (self.id if len(lead + self.id) <= most_bytes else self.reference)

    @classmethod
    def unpack(cls, data: str) -> Self | None:
        """Returns `None` for data that `pack` did not make. A chat client can send any data."""
        found = _PACKED.fullmatch(data)
        if not (found and found["kind"] in _KINDS and found["decision"] in _DECISIONS):
            return None
        kind, decision = _KINDS[found["kind"]], _DECISIONS[found["decision"]]
        position = int(found["position"]) if found["position"] else None
        if decision == "allow-once":
            return cls(found["key"], kind, decision, option=position)
        return cls(found["key"], kind, decision, offer=position)


class UrlAction(Struct, frozen=True):
    label: str
    url: str


class WebAppAction(Struct, frozen=True):
    """Opens inside the chat app where that is possible, and is a plain link elsewhere."""

    label: str
    url: str


class CommandAction(Struct, frozen=True):
    """Something for the reader to type."""

    label: str
    command: str


class CallbackAction(Struct, frozen=True):
    """A button whose data means something to the channel alone. It never answers an approval."""

    label: str
    data: str


Action = ApprovalAction | UrlAction | WebAppAction | CommandAction | CallbackAction


class Message(Struct, frozen=True, kw_only=True):
    key: str
    """The same for a request and its outcome: up to 43 of A-Z a-z 0-9 - _."""
    heading: str
    body: str = ""
    """The requester's words. They are sanitized, and a channel must still keep them from being read as markup."""
    footer: str = ""
    actions: tuple[Action, ...] = ()
    path: str
    """The page that it is about, for a channel that lives inside the app."""
    urgent: bool = False
    quiet: bool = False
    """Set for an outcome, which should arrive with no sound."""
    lifetime_seconds: int = 3600

    @property
    def links(self) -> list[UrlAction | WebAppAction]:
        return [action for action in self.actions if isinstance(action, UrlAction | WebAppAction)]

    @property
    def hints(self) -> list[str]:
        return [f"{action.label}: {action.command}" for action in self.actions if isinstance(action, CommandAction)]

    @property
    def text(self) -> str:
        """All but the heading, for a channel with no buttons."""
        links = (f"{link.label}: {link.url}" for link in self.links)
        return "\n\n".join(filter(None, (self.body, self.footer, *self.hints, *links)))
