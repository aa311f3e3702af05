"""The words for how grants stand: their conditions, their uses, and whether they are suspended."""

from collections.abc import Mapping

from signoff.presentation.wording import count
from signoff.protocol.grants import UNUSED_DAYS, EnvironmentBinding, Grant

UNUSED = (
    f"A grant is unused if it has never been used, or not in the last {UNUSED_DAYS} days. "
    "Grants given in the last day are kept, and so are those that only ignore variables."
)
WHILE_SUSPENDED = "No grant or rule allows anything. Rules that deny still apply."
RESUME_QUESTION = "Resume automatic allows, so that grants and rules allow requests without asking?"

_ENVIRONMENTS: dict[EnvironmentBinding, str] = {
    "same": "Only with the same environment variables",
    "none": "Only for requests that report no environment",
    "next-use": "Only with the environment variables of its next use",
    "any": "In any environment",
}
_SHORT_ID = 8


def environment(grant: Grant) -> str:
    return _ENVIRONMENTS[grant.environment]


def reviewers(grant: Grant, names: Mapping[str, str]) -> str | None:
    """`names` is by device id. A device that is not in it is named by the start of its id."""
    if grant.reviewers is None:
        return None
    devices = [names.get(device_id) or f"device {device_id[:_SHORT_ID]}" for device_id in grant.reviewers]
    return f"Also covers requests that only these may answer: {', '.join(devices) or 'admins'}"


def uses(grant: Grant) -> str:
    if grant.reach == "variables":
        return "Its uses are not counted"
    return f"Used {count(grant.uses, 'time')}" if grant.uses else "Never used"


def clear_question(unused: int, *, is_filtered: bool = False) -> str:
    return f"Revoke {count(unused, 'unused grant')}{' in this filtered list' if is_filtered else ''}?"


def cleared(number: int) -> str:
    return f"Revoked {count(number, 'unused grant')}." if number else "There are no unused grants."
