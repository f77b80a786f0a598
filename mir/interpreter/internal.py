"""What gisel's other packages may take from `mir.interpreter`, besides its public names.

This is no promise to users: any of it may change in any release.
"""

from mir.interpreter import effects, gpu, registry
from mir.interpreter.addresses import AddressMap
from mir.interpreter.choices import HARDWARE
from mir.interpreter.comparison import differences
from mir.interpreter.decoding import MISSHAPEN, Code, undefined_registers
from mir.interpreter.difference import Difference
from mir.interpreter.effects import (
    CROSS_LANE,
    STACK_POINTERS,
    Role,
    call_label,
    callee_of,
    doubt_about,
    is_call,
    label_of,
    role_of,
    unknown_results,
)
from mir.interpreter.floating import WIDE_FORMATS, X87, to_x87
from mir.interpreter.gpu import shared_homes
from mir.interpreter.inputs import MEMORY_NAME, THREAD_NAMES, is_result
from mir.interpreter.lockstep import can_part
from mir.interpreter.opcodes.approximate import LIBRARY_ULPS
from mir.interpreter.program import STEP_LIMIT
from mir.interpreter.refinement import Finding, search, zero
from mir.interpreter.registers import overlap, slices_of, type_of, width_of
from mir.interpreter.registry import SEMANTICS, Kind, define
from mir.interpreter.undef import Undef
from mir.interpreter.values import Lane, lanes_of, ones, pack, signed, spell, split, unpack

__all__ = [
    "CROSS_LANE",
    "HARDWARE",
    "LIBRARY_ULPS",
    "MEMORY_NAME",
    "MISSHAPEN",
    "SEMANTICS",
    "STACK_POINTERS",
    "STEP_LIMIT",
    "THREAD_NAMES",
    "WIDE_FORMATS",
    "X87",
    "AddressMap",
    "Code",
    "Difference",
    "Finding",
    "Kind",
    "Lane",
    "Role",
    "Undef",
    "call_label",
    "callee_of",
    "can_part",
    "define",
    "differences",
    "doubt_about",
    "effects",
    "gpu",
    "is_call",
    "is_result",
    "label_of",
    "lanes_of",
    "ones",
    "overlap",
    "pack",
    "registry",
    "role_of",
    "search",
    "shared_homes",
    "signed",
    "slices_of",
    "spell",
    "split",
    "to_x87",
    "type_of",
    "undefined_registers",
    "unknown_results",
    "unpack",
    "width_of",
    "zero",
]
