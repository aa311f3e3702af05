"""The words for offers and grants, so that every surface says the same thing."""

from collections.abc import Sequence

from signoff.presentation.kinds import listed, words_for
from signoff.protocol.approvals import Approval, ExecPresentation, Offer, Presentation
from signoff.protocol.grants import Grant, Reach

TERMS = {"forever": "until revoked", "hour": "for an hour", "session": "for this session and its sub-sessions"}
EXACT = "exact"
RUN_LEVEL = "level:run"
"""The id of the offer that no surface may choose for the reviewer."""

_ANY_ARGUMENTS = " with any arguments, "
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
            return f"Run {what}{_ANY_ARGUMENTS}{where}"
        case "tool":
            return f"Use {what} {f'for {listed(hosts)}' if hosts else 'with any arguments'}, {where}"
        case "server":
            return f"Use every tool of the MCP server {what}, {where}"
        case "level":
            return _LEVEL_OFFERS[what].format(where=where)


def find_offer(shown: Presentation, offer_id: str) -> Offer | None:
    """One of `offers`, or the offer for one of `prefixes`, whose id is `prefix:WORDS`."""
    offers = {each.id: each for each in shown.offers}
    kind, _, prefix = offer_id.partition(":")
    if kind == "prefix" and isinstance(shown, ExecPresentation) and prefix in shown.prefixes and "commands" in offers:
        where = offers["commands"].text.partition(_ANY_ARGUMENTS)[2]
        return Offer(id=offer_id, text=f"Run {prefix}{_ANY_ARGUMENTS}{where}")
    return offers.get(offer_id)


def page_offer(shown: Presentation) -> Offer | None:
    """What one press of "Always allow" gives on a page."""
    return next((each for each in shown.offers if each.id != RUN_LEVEL), None)


def chat_offer(shown: Presentation) -> Offer | None:
    """What "Always allow" gives in a chat, which has room for one offer: the narrowest that is not exact."""
    wider = (each for each in shown.offers if each.id not in (EXACT, "variables", RUN_LEVEL))
    return next(wider, find_offer(shown, EXACT))


def permission(approval: Approval, chosen: Offer) -> str:
    return f"Let {approval.requester} {chosen.text[:1].lower()}{chosen.text[1:]}"


def always_covers(approval: Approval, chosen: Offer | None = None) -> str:
    """What "Always allow" does, unless the reviewer sets a term. A plain v4 client's request has no offer."""
    if chosen is None:
        return "The requester will stop asking about this. Only it can undo that."
    return f"{permission(approval, chosen)}. It will not ask again until you revoke the grant."


def parts_by_cover(shown: Presentation) -> dict[str | None, list[str]]:
    """The labels of a chain's parts, by what covers them. The new parts are under `None`, and come first."""
    groups: dict[str | None, list[str]] = {}
    for part in sorted(shown.parts, key=lambda part: part.covered_by is not None):
        labels = groups.setdefault(part.covered_by, [])
        if part.label not in labels:
            labels.append(part.label)
    return groups


def part_rows(shown: Presentation) -> list[tuple[str, str]]:
    """A label and a line for each group of `parts_by_cover`, for a surface that has only text."""
    return [
        ("Covered", f"{listed(labels)}, by {cover}") if cover else ("New", listed(labels))
        for cover, labels in parts_by_cover(shown).items()
    ]


def grounds(approval: Approval) -> tuple[str, str] | None:
    """A label and the words for `grant_text`: the grants that an answer made, or the grants and rules that decided."""
    if not approval.grant_text:
        return None
    if not (approval.is_automatic and approval.resolver):
        return "Granted", approval.grant_text
    if approval.status == "allowed":
        return "Covered by", approval.grant_text
    return "The rule", approval.grant_text.removesuffix(f" ({approval.resolver.name})")  # The outcome names it.


def grounds_sentence(approval: Approval) -> str | None:
    found = grounds(approval)
    return f"{found[0]}: {found[1]}." if found else None


def no_grant(shown: Presentation) -> str | None:
    return shown.once_because and f"This can only be allowed once, because {shown.once_because}."


def whole(grant: Grant) -> str:
    return f"{reach(grant)}, {limits(grant)}"


def together(grants: Sequence[Grant]) -> str:
    """The grants that one answer made. Limits that they share are said once."""
    reaches: dict[str, list[str]] = {}
    for grant in grants:
        reaches.setdefault(limits(grant), []).append(reach(grant))
    return "; ".join(f"{listed(each)}, {shared}" for shared, each in reaches.items())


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
