"""What is known of every value in a function: its bits, sign bits, classes and ranges."""

import types

from analysis import idioms, rules, targets  # noqa: F401  (importing them registers their rules)
from analysis.derivations import Derivation, Use
from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.domains.lanes import Lanes
from analysis.engine.guards import Condition
from analysis.queries import Facts, analyze
from analysis.rulebook.context import Context
from analysis.rulebook.deviations import Deviation
from analysis.rulebook.registry import RulesInForce, inverse, override, recognizer, rule, transfer
from analysis.rulebook.rule import Equivalent, Recognizer, Rule

RULES = types.MappingProxyType(RulesInForce())

__all__ = [
    "RULES",
    "Condition",
    "Context",
    "Derivation",
    "Deviation",
    "Equivalent",
    "Fact",
    "Facts",
    "KnownBits",
    "Lanes",
    "Recognizer",
    "Rule",
    "Use",
    "analyze",
    "inverse",
    "override",
    "recognizer",
    "rule",
    "transfer",
]
