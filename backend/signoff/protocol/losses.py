"""What ends with a device or a token, and the words that warn of it on every surface."""

from signoff.protocol import wording
from signoff.protocol.frames import Payload
from signoff.protocol.grants import Grant

GRANTS_NAMED = 5
_GRANT_CHARS = 80


class Loss(Payload, frozen=True, kw_only=True):
    grant_count: int = 0
    grants: tuple[Grant, ...] = ()
    """The newest few."""
    narrowed_tokens: tuple[str, ...] = ()
    """Tokens that list the device as a reviewer, and have another."""
    stranded_tokens: tuple[str, ...] = ()
    """Tokens that have no other paired reviewer."""
    last_admin: bool = False


class Losses(Payload, frozen=True, kw_only=True):
    devices: dict[str, Loss]
    """By id."""
    tokens: dict[str, Loss]
    """By name."""


def warnings(loss: Loss) -> list[str]:
    """A paragraph for each thing that is lost."""
    paragraphs = []
    if loss.last_admin:
        paragraphs.append(
            "This is the last admin device. To pair another, run `signoff pair --admin` where the gateway runs."
        )
    if loss.grant_count:
        lines = [f"This also revokes {wording.count(loss.grant_count, 'grant')}:", *map(_grant_line, loss.grants)]
        if loss.grant_count > len(loss.grants):
            lines.append(f"• and {loss.grant_count - len(loss.grants):,} more")
        paragraphs.append("\n".join(lines))
    if loss.stranded_tokens:
        names = ", ".join(loss.stranded_tokens)
        paragraphs.append(f"These tokens lose their only reviewer, so only admins can answer them: {names}.")
    if loss.narrowed_tokens:
        paragraphs.append(f"These tokens lose one of their reviewers: {', '.join(loss.narrowed_tokens)}.")
    return paragraphs


def question(opening: str, loss: Loss) -> str:
    return "\n\n".join([opening, *warnings(loss)])


def _grant_line(grant: Grant) -> str:
    reach = " ".join(wording.grant_reach(grant).split())
    if len(reach) > _GRANT_CHARS:
        reach = f"{reach[:_GRANT_CHARS]}… (cut)"
    return f"• {reach}, for {grant.requester}"
