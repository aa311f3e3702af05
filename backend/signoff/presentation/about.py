"""The words for where a request comes from, and for what its requester says about it."""

import re
from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from signoff.protocol.approvals import Approval, ExecPresentation, Presentation
from signoff.protocol.claims import Claims
from signoff.protocol.sessions import short_session

REASON_CHARS = 300

_NOTHING = Claims()
_HALF_A_MARK = re.compile(r"(?:\[[:\w]{0,16}|\\u\{\w*(?:\}\{[×\d]*)?)$")


def shortened(text: str, most: int) -> str:
    """For text that is already masked. A cut is marked, and leaves no half of a mask or an escape."""
    return text if len(text) <= most else _HALF_A_MARK.sub("", text[: most - 1]).rstrip() + "…"


def claims_of(shown: Presentation) -> Claims:
    return shown.claims or _NOTHING


def reason(shown: Presentation) -> str | None:
    """Why the requester says that it asks. A command's summary serves where it gave no reason."""
    summary = shown.command_preview if isinstance(shown, ExecPresentation) else None
    return claims_of(shown).reason or (summary and shortened(summary, REASON_CHARS))


def place(shown: Presentation, width: int = 40) -> str:
    """As `shop-api · fix-tax`. `width` is that of each name."""
    return " · ".join(shortened(name, width) for name in (shown.project, claims_of(shown).branch) if name)


def stated_rows(shown: Presentation) -> list[tuple[str, str | None]]:
    """For a terminal or a chat, so with no prompt. A requester's label never begins a row, where it could fake one."""
    claims = claims_of(shown)
    rows = [("Reason", reason(shown)), ("Branch", claims.branch)]
    rows += (("Fact", _labelled(fact.label, fact.text)) for fact in claims.facts)
    rows += (("See also", _labelled(link.label, link.url)) for link in claims.links)
    return rows


def _labelled(label: str, text: str) -> str:
    return f"{label}: {text}" if label else text


def without_prompts(approval: Approval) -> Approval:
    if (claims := approval.presentation.claims) is None:
        return approval
    public = replace(claims, latest_prompt=None, first_prompt=None)
    return replace(approval, presentation=replace(approval.presentation, claims=public))


def session_name(shown: Presentation) -> str | None:
    """The project and the first prompt. It is for the pages only."""
    prompt = claims_of(shown).first_prompt
    return prompt and " · ".join(filter(None, (shown.project, prompt)))


def session_labels(names: Mapping[str, str | None]) -> dict[str, str]:
    """By key: each session's name, or its key if it has none. Sessions with one name get the end of their keys too."""
    # A sub-agent has the name of its conversation, which needs no ending on that account.
    sub_agents = {key for key, name in names.items() if names.get(key.rpartition(":")[0]) == name}
    uses, labels = Counter(name for key, name in names.items() if key not in sub_agents), {}
    for key, name in names.items():
        ending = f" ({key.rpartition(':')[2][-8:]})" if key in sub_agents or uses[name] > 1 else ""
        labels[key] = name + ending if name else short_session(key)
    return labels
