"""`rules.toml`: reading it, and what its rules say about a request."""

from signoff.policy.rules.document import MOST_BYTES
from signoff.policy.rules.model import Rule, RulesError, Ruling, Subject
from signoff.policy.rules.parsing import parse
from signoff.policy.rules.ruleset import RuleSet

__all__ = ["MOST_BYTES", "Rule", "RuleSet", "RulesError", "Ruling", "Subject", "parse"]
