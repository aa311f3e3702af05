"""The rules of one file, and their verdict on a request."""

from collections.abc import Sequence

from signoff.policy.rules.allowing import AllowRules
from signoff.policy.rules.conditions import Conditions
from signoff.policy.rules.model import Rule, Ruling, Subject
from signoff.policy.rules.stopping import StopRules


class RuleSet:
    """It never changes once it is made, so any thread may use it."""

    def __init__(self, rules: Sequence[tuple[Rule, Conditions]] = ()) -> None:
        self.rules = tuple(rule for rule, _ in rules)
        """In the order of the file."""
        ordered = sorted(rules, key=_precedence)
        self._stops = StopRules([each for each in ordered if each[0].action != "allow"])
        self._allows = AllowRules([each for each in ordered if each[0].action == "allow"])

    def judge(self, subject: Subject) -> Ruling:
        """It takes no account of flags."""
        stop, is_certain = self._stops.find(subject)
        if stop is None:
            return Ruling(None, False, self._allows.find(subject))
        return Ruling(stop, is_certain and stop.action == "deny", (None,) * len(subject.needs))


def _precedence(each: tuple[Rule, Conditions]) -> tuple[bool, int, bool, str, str]:
    """Deny first, then the rule with more conditions, then one with a message. Its place in the file plays no part."""
    rule, conditions = each
    return rule.action != "deny", -sum(map(bool, conditions)), rule.message is None, rule.id, rule.message or ""
