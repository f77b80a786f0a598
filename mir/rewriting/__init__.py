"""What any pass needs in order to edit: matching, replacing, removing code and edges."""

from mir.rewriting.dead_code import is_removable, remove_dead_code, remove_unused
from mir.rewriting.flow import (
    at_exit,
    can_edit_flow,
    is_landing_pad,
    jump,
    phis,
    redirect,
    remove_unreachable_blocks,
    set_incoming,
    start_of_invoke,
)
from mir.rewriting.matching import (
    Constant,
    Op,
    constant_bits,
    is_matchable,
    readers,
    spelling_fault,
)
from mir.rewriting.replacing import Replacements, fault_in

__all__ = [
    "Constant",
    "Op",
    "Replacements",
    "at_exit",
    "can_edit_flow",
    "constant_bits",
    "fault_in",
    "is_landing_pad",
    "is_matchable",
    "is_removable",
    "jump",
    "phis",
    "readers",
    "redirect",
    "remove_dead_code",
    "remove_unreachable_blocks",
    "remove_unused",
    "set_incoming",
    "spelling_fault",
    "start_of_invoke",
]
