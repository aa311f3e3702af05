"""The warnings that come before a device or a token is revoked."""

from signoff.presentation import grants as grant_words
from signoff.presentation import wording
from signoff.protocol.grants import Grant
from signoff.protocol.identity import Loss

_GRANT_CHARS = 80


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
    reach = " ".join(grant_words.reach(grant).split())
    if len(reach) > _GRANT_CHARS:
        reach = f"{reach[:_GRANT_CHARS]}… (cut)"
    return f"• {reach}, for {grant.requester}"
