"""A requester's claims as they are stored and shown: masked first, and only then shortened."""

from signoff import sanitize
from signoff.presentation.about import REASON_CHARS, shortened
from signoff.protocol import errors, limits
from signoff.protocol.claims import LINK_RULE, Claims, StatedFact, StatedLink, link_host
from signoff.sanitize import Tag

_LATEST_PROMPT_CHARS = 400
_NAME_CHARS = 80
_LABEL_CHARS = 40
_FACT_CHARS = 200


def present(stated: Claims | None, tag: Tag) -> Claims | None:
    """Raises `GatewayError` for a link that is not https."""
    if stated is None:
        return None

    def clean(raw: str | None, most: int) -> str:
        # A secret may be known by its lines or by the words beside it, so it is looked for before and after joining.
        joined = " ".join(sanitize.mask(raw, tag).split()) if raw else ""
        return shortened(sanitize.line(joined, tag), most)

    facts = (StatedFact(label=clean(f.label, _LABEL_CHARS), text=clean(f.text, _FACT_CHARS)) for f in stated.facts)
    shown = Claims(
        reason=clean(stated.reason, REASON_CHARS) or None,
        branch=clean(stated.branch, _NAME_CHARS) or None,
        latest_prompt=clean(stated.latest_prompt, _LATEST_PROMPT_CHARS) or None,
        first_prompt=clean(stated.first_prompt, _NAME_CHARS) or None,
        facts=tuple(fact for fact in facts if fact.text),
        links=tuple(StatedLink(label=clean(k.label, _LABEL_CHARS), url=_url(k.url, tag)) for k in stated.links),
    )
    return None if shown == Claims() else shown


def _url(raw: str, tag: Tag) -> str:
    if link_host(raw) is None:
        raise errors.invalid(f"a link in claims {LINK_RULE}")
    return shortened(sanitize.line(raw, tag), limits.LINK_CHARS)
