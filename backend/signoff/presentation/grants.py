"""The words for offers and grants, so that every surface says the same thing."""

from collections.abc import Sequence

from signoff.presentation.kinds import listed, words_for
from signoff.protocol.approvals import Approval, Offer, Presentation
from signoff.protocol.grants import Grant, Reach

TERMS = {"forever": "until revoked", "hour": "for an hour", "session": "for this session and its sub-sessions"}
RUN_LEVEL = "level:run"
"""The id of the offer that no surface may choose for the reviewer."""

_LEVEL_OFFERS = {
    "read": "Read files {where}",
    "edit": "Read and edit files {where} and in the temporary folder",
    "run": "Edit files and run code {where}, which lets it run any code that it writes",
}
_LEVELS = {"read": "Read files", "edit": "Read and edit files", "run": "Edit files and run any code"}


def offer(reach: Reach, names: Sequence[str], place: str | None, hosts: Sequence[str], shown: Presentation) -> str:
    """What a grant would cover, as a sentence without its full stop."""
    what = listed(names)
    where = f"in {place.rpartition('/')[2] or place}" if place and reach != "prefix" else "here"
    match reach:
        case "exact":
            return f"{words_for(shown).exactly}, here"
        case "variables":
            return f"Use its grants even if {what} changed"
        case "prefix" | "commands":
            return f"Run {what} with any arguments, {where}"
        case "tool":
            return f"Use {what} {f'for {listed(hosts)}' if hosts else 'with any arguments'}, {where}"
        case "server":
            return f"Use every tool of the MCP server {what}, {where}"
        case "level":
            return _LEVEL_OFFERS[what].format(where=where)


def permission(approval: Approval, chosen: Offer) -> str:
    return f"Let {approval.requester} {chosen.text[:1].lower()}{chosen.text[1:]}"


def always_covers(approval: Approval, chosen: Offer | None = None) -> str:
    """What "Always allow" does with an offer, by default the first, unless the reviewer sets a term."""
    if not approval.consumable:
        return "The requester will stop asking about this. Only it can undo that."
    offered = chosen or approval.presentation.offers[0]
    return f"{permission(approval, offered)}. It will not ask again until you revoke the grant."


def no_grant(shown: Presentation) -> str | None:
    return shown.once_because and f"This can only be allowed once, because {shown.once_because}."


def whole(grant: Grant) -> str:
    return f"{reach(grant)}, {limits(grant)}"


def reach(grant: Grant) -> str:
    match grant.reach:
        case "exact":
            return grant.what
        case "variables":
            return f"Other grants hold even if {grant.what} changed"
        case "prefix" | "commands":
            return f"{grant.what} … (any arguments)"
        case "tool":
            return f"{grant.what} (any call{f' for {listed(grant.hosts)}' if grant.hosts else ''})"
        case "server":
            return f"Every tool of the MCP server {grant.what}"
        case "level":
            return f"{_LEVELS[grant.what]} (the {grant.what} level)"


def limits(grant: Grant) -> str:
    term = TERMS["hour" if grant.expires_at_ms else "forever"]
    if grant.session_key:
        term = f"in {grant.session_key} and its sub-sessions"
    preposition = "anywhere in" if grant.reach == "commands" else "in"
    place = " ".join(filter(None, (grant.cwd and f"{preposition} {grant.cwd}", grant.host and f"on {grant.host}")))
    return f"{place}, {term}" if place else term


def short(grant: Grant) -> str:
    """Names the grant that covers one part, after "covered by"."""
    return f"the {grant.what} level" if grant.reach == "level" else f"the grant for {grant.what}"


def rule(label: str, text: str) -> str:
    return f"{text} ({label})"
