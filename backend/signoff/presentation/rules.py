"""The words for rules and explanations, so that the app and the terminal say the same thing."""

from signoff.presentation import grants as grant_words
from signoff.presentation.kinds import listed
from signoff.presentation.wording import count
from signoff.protocol.rules import ExplainedPart, Explanation, Level, ListedRule, RulesProblem

EXAMPLE = '[[rule]]\naction = "allow"\nlevel = "read"'
WHILE_BROKEN = "Until it is fixed, no allow is automatic. The last good deny and ask rules still apply."
HEADLINES = {"allow": "It would be allowed", "deny": "It would be denied", "ask": "A person would be asked"}

_LEVELS: dict[Level, str] = {
    "none": "Needs no grant or rule",
    "read": "Needs the read level",
    "edit": "Needs the edit level",
    "run": "Needs the run level",
    "beyond": "No level covers it",
}


def problem(found: RulesProblem) -> str:
    if found.text:
        return f"rules.toml has an error: {found.text}{'' if found.text.endswith('?') else '.'}"
    return f"rules.toml has an error{f' at line {found.line}' if found.line else ''}. Tell an admin."


def differing(gateways: int) -> str:
    verb = "has" if gateways == 1 else "have"
    return f"{count(gateways, 'other gateway')} on this database {verb} different rules, or a broken file."


def hits(rule: ListedRule) -> str:
    return count(rule.hits, "hit") if rule.hits else "No hits"


def why(explained: Explanation) -> str:
    """The reason for the outcome."""
    shown, rule = explained.presentation, explained.rule
    if rule:
        place = f'rule "{rule.name}", at line {rule.line}' if rule.name else f"the rule at line {rule.line}"
        if rule.action == "deny" and explained.outcome == "ask":
            return f"Signoff cannot tell whether it matches {place}: {rule.text}."
        return f"It matches {place}: {rule.text}."
    if explained.allowed_by:
        return f"It is covered by: {explained.allowed_by}."
    if shown.flags:
        return "It has a flag, so only a grant for exactly this request can allow it."
    new = [part for part in explained.parts if part.level != "none" and not part.covered_by]
    if explained.parts and not new:
        return "Every part is covered, but no allow is automatic now."
    if any(part.covered_by for part in explained.parts):
        return f"{len(new)} of its {len(explained.parts)} parts {'is' if len(new) == 1 else 'are'} not covered."
    return "No grant or rule allows it."


def standing(explained: Explanation, part: ExplainedPart) -> str:
    """What a part needs, and what covers it."""
    if part.covered_by:
        return f"{_LEVELS[part.level]}. Covered by {part.covered_by}."
    is_new = explained.outcome == "ask" and not (explained.rule or explained.presentation.flags)
    return f"{_LEVELS[part.level]}.{' Not covered.' if is_new and part.level != 'none' else ''}"


def no_offers(explained: Explanation) -> str | None:
    if explained.outcome != "ask" or explained.presentation.offers:
        return None
    return grant_words.no_grant(explained.presentation) or "This can only be allowed once."


def cautions(explained: Explanation) -> list[str]:
    """What else bears on the outcome, or could make a real request end differently."""
    said = []
    if explained.suspension:
        said.append(f"Automatic allows are suspended, by {explained.suspension.by}.")
    if changed := explained.presentation.changed_variables:
        said.append(f"A grant would allow it, but was given with other values of {listed(changed)}.")
    if explained.unknown_variables:
        said.append(f"The outcome may depend on {listed([f'${name}' for name in explained.unknown_variables])}.")
    for grant in explained.lookalikes:
        said.append(
            f"A grant may still allow the real request: {grant_words.whole(grant)}. It is bound to something that "
            "differs in this test, such as a script, a program's path, the host or the session."
        )
    return said


def basis(explained: Explanation) -> str:
    """Who and where it was tested as, and what was assumed."""
    shown = explained.presentation
    tested = f"Tested as {explained.requester}, in {shown.cwd}{f' on {shown.host}' if shown.host else ''}."
    if not explained.is_assumed:
        return tested
    return (
        f"{tested} This assumes that the directory is the project, that paths are as written, "
        "and that variables are as they were when each grant was given."
    )
