"""A stored grant, and what a request carries so that grants can be matched to it and made from it."""

from msgspec import Struct

from signoff.protocol.grants import Grant, Reach


class Choice(Struct, frozen=True):
    """One grant that an offer would make. An offer of several commands makes several."""

    offer: str
    key: str
    reach: Reach
    what: str
    place: str | None


class GrantBasis(Struct, frozen=True):
    """What is needed to make a grant from a request."""

    choices: tuple[Choice, ...]
    keys: tuple[str, ...]
    """Of every grant that could cover it."""
    hosts: tuple[str, ...]
    environment: dict[str, str] | None
    """A keyed digest of each variable that counts, or `None` if the requester sent no environment."""

    def __hash__(self) -> int:
        return hash(self.keys)


class GrantRecord(Struct, frozen=True):
    """One row of `grants`. It can be seen by those who could review the request that it was made from."""

    reviewers: tuple[str, ...] | None
    hosts: tuple[str, ...]
    environment: dict[str, str] | None
    """As in `GrantBasis`. A grant from before these were kept has `None`, until its first use gives it that use's."""
    grant_id: str
    match_key: str
    requester_id: str
    requester_name: str
    requester_device_id: str | None
    reach: Reach
    what: str
    cwd: str | None
    host: str | None
    session_key: str | None
    expires_at_ms: int | None
    grantor_id: str
    grantor_name: str
    grantor_device_id: str | None
    approval_id: str
    created_at_ms: int
    uses: int = 0
    last_used_at_ms: int | None = None

    @property
    def position(self) -> tuple[int, str]:
        return self.created_at_ms, self.grant_id

    def snapshot(self) -> Grant:
        return Grant(
            id=self.grant_id,
            requester=self.requester_name,
            reach=self.reach,
            what=self.what,
            cwd=self.cwd,
            host=self.host,
            hosts=self.hosts,
            session_key=self.session_key,
            expires_at_ms=self.expires_at_ms,
            granted_by=self.grantor_name,
            approval_id=self.approval_id,
            created_at_ms=self.created_at_ms,
            uses=self.uses,
            last_used_at_ms=self.last_used_at_ms,
        )
