"""Who may do what to a record. Every check reads only fields that never change."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from signoff.model.principal import Principal
from signoff.model.record import Record
from signoff.protocol import errors
from signoff.protocol.identity import APPROVALS

Permission = Callable[[Principal, Record], bool]


class Restricted(Protocol):
    """Anything that says who may review it: a record, a grant, or a count of records with the same reviewers."""

    @property
    def reviewers(self) -> tuple[str, ...] | None: ...
    @property
    def requester_device_id(self) -> str | None: ...


T = TypeVar("T", bound=Restricted)


def may_review(who: Principal, record: Restricted) -> bool:
    """Whether `who` may list, watch, read and answer it."""
    if _cannot_be_shown(who, record):
        return False
    if who.is_admin:
        return True
    return who.is_reviewer and is_open_to(who.device_id, record)


def is_open_to(device_id: str | None, record: Restricted) -> bool:
    """A reviewer list decides. Without one, a request made by a paired device is open to that device only."""
    if record.reviewers is not None:
        return device_id in record.reviewers
    return record.requester_device_id in (None, device_id)


def reviewable(who: Principal, items: Iterable[T]) -> list[T]:
    return [item for item in items if may_review(who, item)]


def may_read(who: Principal, record: Record) -> bool:
    """Whether `who` may get it and wait on it."""
    return _is_asking_connection(who, record) or (who.role == "agent" and owns(who, record)) or may_review(who, record)


def may_answer(who: Principal, record: Record) -> bool:
    if _cannot_be_shown(who, record):
        return False
    # A reviewer list can name a runtime only through the device that a channel's target is tied to.
    unrestricted_or_listed = record.reviewers is None or who.device_id in record.reviewers
    return may_review(who, record) or (who.role == "runtime" and unrestricted_or_listed)


def may_answer_per_kind(who: Principal, record: Record) -> bool:
    return may_answer(who, record) or (
        _is_asking_connection(who, record) and who.has(APPROVALS) and record.reviewers is None
    )


def may_cancel(who: Principal, record: Record) -> bool:
    return who.is_admin or owns(who, record)


def owns(who: Principal, record: Record) -> bool:
    """Whether `who` holds the credential that asked, and so may consume it and reattach to it."""
    return who.credential == record.requester_id


def reviewers_for(who: Principal, asked: list[str] | None) -> tuple[str, ...] | None:
    """A new request's reviewer list. It can narrow the list that its token carries, and never widen it."""
    if asked is None:
        return who.reviewers
    ids = dict.fromkeys(device_id.strip().lower() for device_id in asked)
    listed = tuple(device_id for device_id in ids if device_id and device_id in (who.reviewers or ids))
    if not listed:
        raise errors.invalid("approvalReviewerDeviceIds names no device that may review this token's requests")
    return listed


def _is_asking_connection(who: Principal, record: Record) -> bool:
    return who.connection == record.requester_connection


def _cannot_be_shown(who: Principal, record: Restricted) -> bool:
    return who.is_plain_v4 and isinstance(record, Record) and bool(record.presentation.questions)
