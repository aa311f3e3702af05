"""Where a request comes from, and what its requester says about it."""

import re

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.presentation import about
from signoff.presentation.wording import MASK_PATTERN
from signoff.protocol.approvals import Presentation
from signoff.protocol.claims import StatedLink, link_host
from signoff_ui.text import inline, prose


def place(shown: Presentation, lead: str = "") -> VdomDict | None:
    """The project and the branch, to follow what happens."""
    text = about.place(shown)
    return html.span({"class": "place", "translate": "no"}, inline(lead + text, "name")) if text else None


def reason(shown: Presentation) -> VdomDict | None:
    text = about.reason(shown)
    return html.span({"class": "reason"}, html.span("Stated reason: "), prose(text)) if text else None


def stated_rows(shown: Presentation) -> list[tuple[VdomChild, VdomChild]]:
    """Labels with their values. The reason is not among them."""
    claims = about.claims_of(shown)
    texts = [("Latest prompt", claims.latest_prompt), ("Branch", claims.branch)]
    texts += ((fact.label or "Fact", fact.text) for fact in claims.facts)
    rows: list[tuple[VdomChild, VdomChild]] = [(inline(label), prose(text)) for label, text in texts if text]
    return rows + [(inline(link.label or "Link"), _link(link)) for link in claims.links]


def _link(link: StatedLink) -> VdomChild:
    """Its text is its host, which a label cannot disguise. An address that was masked or cut leads nowhere."""
    host = link_host(link.url)
    if host is None or re.search(MASK_PATTERN, link.url) or link.url.endswith("…"):
        return inline(link.url, "name")
    return html.a({"href": link.url, "target": "_blank", "rel": "noopener noreferrer", "translate": "no"}, host)
