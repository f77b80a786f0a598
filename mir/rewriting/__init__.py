"""What any pass needs in order to edit: matching, replacing, and removing dead code."""

from mir.rewriting.dead_code import remove_dead_code, remove_unused
from mir.rewriting.matching import Constant, Op, constant_bits, is_matchable, readers
from mir.rewriting.replacing import Replacements, fault_in

__all__ = [
    "Constant",
    "Op",
    "Replacements",
    "constant_bits",
    "fault_in",
    "is_matchable",
    "readers",
    "remove_dead_code",
    "remove_unused",
]
