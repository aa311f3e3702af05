"""What a requester says about its request. Nothing here is checked or bound, and no grant or rule reads it."""

import re
from typing import Annotated

from msgspec import Meta

from signoff.protocol import limits
from signoff.protocol.frames import Params

_Text = Annotated[str, Meta(max_length=limits.CLAIM_CHARS)]
_Label = Annotated[str, Meta(max_length=limits.CLAIM_LABEL_CHARS)]

# Browsers and libraries disagree on the host of an address with a user name, a backslash or an unusual letter.
_LINK = re.compile(r"https://([a-z0-9-]+(?:\.[a-z0-9-]+)*(?::[0-9]{1,5})?)(?:[/?#][^ \\]*)?", re.IGNORECASE | re.ASCII)
LINK_RULE = f"must be an https address of at most {limits.LINK_CHARS:,} characters, with a plain host and no user name"


class StatedFact(Params, frozen=True, kw_only=True):
    label: _Label
    text: _Text


class StatedLink(Params, frozen=True, kw_only=True):
    label: _Label = ""
    url: Annotated[str, Meta(max_length=limits.LINK_CHARS)]


class Claims(Params, frozen=True, kw_only=True):
    """In a presentation, each text is masked, and then shortened to one line."""

    reason: _Text | None = None
    branch: _Text | None = None
    latest_prompt: _Text | None = None
    """What a person last told the agent. Prompts are private, so only the pages show them."""
    first_prompt: _Text | None = None
    facts: Annotated[tuple[StatedFact, ...], Meta(max_length=limits.STATED_FACTS)] = ()
    links: Annotated[tuple[StatedLink, ...], Meta(max_length=limits.STATED_LINKS)] = ()

    @property
    def size(self) -> int:
        texts = [self.reason, self.branch, self.latest_prompt, self.first_prompt]
        texts += [*(fact.text for fact in self.facts), *(link.url for link in self.links)]
        return sum(len(text or "") for text in texts)


def link_host(url: str) -> str | None:
    """The host of a link, or `None` if the link breaks `LINK_RULE`."""
    found = _LINK.fullmatch(url) if len(url) <= limits.LINK_CHARS and url.isprintable() else None
    return found[1].lower() if found else None
