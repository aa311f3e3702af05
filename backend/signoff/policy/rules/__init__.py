"""`rules.toml`, and what its rules say about a request.

`document` reads the TOML, `parsing` makes a rule of each table, and `entries` refuses what could never match. What is
left is each rule's `conditions`. To judge a request, the `index` picks the few rules that could match it, and
`allowing` or `stopping` checks each of those. `commands` finds a command for `stopping`, however it is written.
"""

from collections.abc import Sequence
from typing import NamedTuple

from signoff.policy.rules import parsing
from signoff.policy.rules.allowing import AllowRules
from signoff.policy.rules.conditions import Conditions, Rule, Subject
from signoff.policy.rules.document import MOST_BYTES, RulesError
from signoff.policy.rules.stopping import StopRules

__all__ = ["MOST_BYTES", "Rule", "RuleSet", "RulesError", "Ruling", "Subject", "parse"]


class Ruling(NamedTuple):
    stop: Rule | None
    """The deny or ask rule that keeps every grant and allow rule from applying."""
    denies: bool
    """If not, a person is asked. That is also so for a deny rule that the request only might match."""
    allows: tuple[Rule | None, ...]
    """The allow rule that covers each need. There are none under a `stop`."""


class RuleSet:
    """It never changes once it is made, so any thread may use it."""

    def __init__(self, rules: Sequence[tuple[Rule, Conditions]] = ()) -> None:
        self.rules = tuple(rule for rule, _ in rules)
        """In the order of the file."""
        ordered = sorted(rules, key=lambda each: _precedence(*each))
        self._stops = StopRules([(rule, conditions) for rule, conditions in ordered if rule.action != "allow"])
        self._allows = AllowRules([(rule, conditions) for rule, conditions in ordered if rule.action == "allow"])

    def judge(self, subject: Subject) -> Ruling:
        """It takes no account of flags."""
        stop, is_certain = self._stops.find(subject)
        if stop is None:
            return Ruling(None, False, self._allows.find(subject))
        return Ruling(stop, is_certain and stop.action == "deny", (None,) * len(subject.needs))


def parse(data: bytes) -> RuleSet:
    """Raises `RulesError`."""
    return RuleSet(parsing.rules_in(data))


def _precedence(rule: Rule, conditions: Conditions) -> tuple[bool, int, bool, str, str]:
    """Deny first, then the rule with more conditions, then one with a message. Its place in the file plays no part."""
    return rule.action != "deny", -sum(map(bool, conditions)), rule.message is None, rule.id, rule.message or ""
