"""What is known of every value in a function: its bits, sign bits and floating-point classes."""

import types

import analysis.registry
import analysis.rules
import analysis.targets
from analysis.context import Context
from analysis.deviations import Deviation
from analysis.evaluation import transfer
from analysis.fact import Fact
from analysis.known_bits import KnownBits
from analysis.lanes import Lanes
from analysis.queries import Derivation, Facts, analyze
from analysis.registry import Equivalent, Rule, inverse, override, recognizer, rule

# A view: memos must be cleared when a rule changes, which `rule` and `override` see to.
RULES = types.MappingProxyType(analysis.registry.RULES)

__all__ = [
    "RULES",
    "Context",
    "Derivation",
    "Deviation",
    "Equivalent",
    "Fact",
    "Facts",
    "KnownBits",
    "Lanes",
    "Rule",
    "analyze",
    "inverse",
    "override",
    "recognizer",
    "rule",
    "transfer",
]
