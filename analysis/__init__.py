"""What is known of every value in a function: its bits, sign bits and floating-point classes."""

import analysis.rules
import analysis.targets  # noqa: F401
from analysis.context import Context
from analysis.evaluation import transfer
from analysis.fact import Fact
from analysis.known_bits import KnownBits
from analysis.lanes import Lanes
from analysis.queries import Derivation, Facts, analyze
from analysis.registry import RULES, Equivalent, Rule, inverse, override, recognizer, rule

__all__ = [
    "RULES",
    "Context",
    "Derivation",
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
