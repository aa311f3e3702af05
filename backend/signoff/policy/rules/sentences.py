"""A rule in plain words."""

from collections.abc import Mapping, Sequence

from signoff.policy.rules.model import Action

_VERBS = {"deny": "Deny", "ask": "Ask about", "allow": "Allow"}
_MOST_ENTRIES = 5


def sentence(action: Action, lists: Mapping[str, Sequence[str]], level: str | None) -> str:
    said = {key: _any_of(entries) for key, entries in lists.items()}
    what = said.get("commands")
    if "tools" in said:
        what = f"calls of {said['tools']}"
    clauses = []
    if level and action == "allow":
        clauses.append(f"within the {level} level")
    elif level:
        clauses.append(f"at the {level} level or above")
    if "paths" in said:
        clauses.append(f"on {said['paths']}")
    if "hosts" in said:
        clauses.append(f"reaching {said['hosts']}")
    if what is None and clauses:
        what = "anything"
    elif what is None:
        what = "anything that Signoff understands" if action == "allow" else "everything"
    scope = [f"{word} {said[key]}" for word, key in (("for", "agents"), ("in", "projects")) if key in said]
    return ", ".join([" ".join([_VERBS[action], what, *clauses]), *scope])


def _any_of(entries: Sequence[str]) -> str:
    shown = [*entries]
    if len(shown) > _MOST_ENTRIES + 1:
        shown[_MOST_ENTRIES:] = [f"{len(shown) - _MOST_ENTRIES:,} others"]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} or {shown[-1]}"
