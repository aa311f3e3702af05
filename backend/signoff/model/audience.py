"""Who hears of a request: its own session, and every session above it."""

from collections.abc import Mapping, Sequence

from signoff.protocol import limits


def owners(controller: str, requester: str, parent: str, spawned_by: str) -> list[str]:
    """A session's owners in order. The last two count only where neither of the first two is known."""
    return [*dict.fromkeys(filter(None, (controller, requester)))] or [*filter(None, [parent or spawned_by])]


def walk(source: str, links: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Breadth first, so that the limit drops the most distant. A cycle ends where it began."""
    audience = [source]
    for key in audience:
        for owner in links.get(key, ()):
            if owner not in audience and len(audience) < limits.AUDIENCE:
                audience.append(owner)
    return tuple(audience)
