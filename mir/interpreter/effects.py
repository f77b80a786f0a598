"""What can be observed of a function, and which instructions are matched rather than computed.

The interpreter and the SMT encoding both follow this. A run shows:

1. A sequence of events. Each has a label and operands, which AFTER must refine one by one. Every
   event but a KEEP also shows the memory that has been stored, so no store may cross it.
2. At a return: the physical registers written, less those that a call took or gave and the stack
   pointer; the virtual registers that the return names; and memory, less the stack.

A stack object shows at a call or an unknown effect once its address has been handed out, and a
stack argument shows at its call. Incoming stack arguments are told apart by offset, not by number.

AFTER may access only bytes that BEFORE does, but may widen a load within its alignment. An access
that is less aligned than it claims, or that wraps around memory, is undefined behaviour. Strict
operations share one rounding mode, the input `rounding`.
"""

from __future__ import annotations

import enum
import re

from mir.abi import calls
from mir.block import is_return
from mir.floats import HALF
from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter import modes
from mir.interpreter.libcalls import Libcall, libcalls_of
from mir.interpreter.registry import IGNORED, SEMANTICS
from mir.memory import MemoryOperand
from mir.operands import GlobalRef, Opaque


class Role(enum.Enum):
    KNOWN = "its semantics say all, or it is ignored; this includes a call of a known function"
    KEEP = "an event: it names values only to keep them alive, as `S_NOP 0, implicit %y` does"
    RETURN = "leaves the function"
    TRAP = "an event that ends the run, and is not undefined behaviour"
    ACCESS = "an event, and then its semantics: a volatile or atomic access"
    CALL = "an event with unknown results, after which memory may hold anything"
    EFFECT = "likewise: a fence, a barrier, or an unknown instruction with side effects"
    READ = "no event: an unknown function of its operands and of memory, such as an image load"
    FUNCTION = "no event: an unknown function of its operands"


# Where the hardware's behaviour is not settled. A difference that rests on the choices of one of
# these is our own doubt, and no fault of the code.
UNSETTLED = {
    "G_FMAD": "whether {} flushes subnormals in a mode that keeps them",
    "G_AMDGPU_CLAMP": "what {} makes of -0, and on gfx12 of a NaN",
    "G_AMDGPU_FMAX_LEGACY": "which of two equal operands {} gives",
    "G_AMDGPU_FMED3": "what {} makes of -0 beside +0, or of a signaling NaN on gfx12",
    "llvm.amdgcn.fmed3": "what {} makes of -0 beside +0, or of a signaling NaN on gfx12",
    "llvm.amdgcn.fract": "what {} gives on gfx6 and gfx7 for an infinity, or just below 1",
    "llvm.amdgcn.frexp.mant": "what {} makes of an infinity on gfx6",
}
# One thread's semantics cannot tell these from a copy, so a proof takes them as a FUNCTION.
CROSS_LANE = frozenset(
    f"llvm.amdgcn.{name}"
    for name in (
        *("readfirstlane", "readlane", "ds.bpermute", "ds.permute", "ds.swizzle", "set.inactive"),
        *("update.dpp", "mov.dpp", "mov.dpp8", "permlane64", "ballot", "icmp", "fcmp", "wqm.vote"),
        *("permlane16", "permlanex16", "permlane16.var", "permlanex16.var"),
    )
)
STACK_POINTERS = {
    "aarch64": ("$sp", "$wsp"),
    "amdgcn": ("$sgpr32", "$sp_reg"),
    "arm": ("$sp",),
    "riscv": ("$x2",),
    "x86": ("$rsp", "$esp"),
}
ORDERINGS = ("unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst")

_NEARLY_EXACT_ON_HALVES = {f"llvm.amdgcn.{name}" for name in ("rcp", "rsq", "sqrt")}
_TRAPS = frozenset(["G_TRAP", "G_UBSANTRAP", "llvm.trap", "llvm.ubsantrap", "SIMULATED_TRAP"])
_FENCES = re.compile(
    r"G_FENCE|G_DEBUGTRAP|G_RESET_FP(ENV|MODE)|S_BARRIER|S_WAITCNT|llvm\.nvvm\.barrier0"
    r"|llvm\.amdgcn\.((s|wave)\.barrier.*|s\.(waitcnt|sleep)|exp|exp\.compr)"
)
_SETS_ROUNDING = re.compile(r"G_(RE)?SET_(ROUNDING|FPENV|FPMODE)")
_SYNONYMS = {
    "llvm.trap": "G_TRAP",
    "SIMULATED_TRAP": "G_TRAP",
    "S_TRAP 2": "G_TRAP",
    "llvm.ubsantrap": "G_UBSANTRAP",
    "llvm.debugtrap": "G_DEBUGTRAP",
    "S_TRAP 3": "G_DEBUGTRAP",
    "S_BARRIER": "llvm.amdgcn.s.barrier",
}
_TAIL_CALL = re.compile(r"_TC|TCRETURN|TAIL")
_CALL = re.compile(r"BL|(G_)?SI_CALL\w*|PseudoCALL\w*|CALL\w*|t?BLX\w*|tBL")
_REGISTER_MASK = re.compile(r"csr_\w+|CustomRegMask\(.*")
_SYMBOL = re.compile(r'(?:target-flags\([^)]*\) )?[@&]"?(?P<name>[^"]+)"?')
_SCOPE = re.compile(r'syncscope\("[^"]*"\)')
# State that instructions name by habit. It carries no argument.
_AMBIENT = re.compile(r"\$(noreg|exec(_lo|_hi)?|mode|ssp|fpcr|fpcw|mxcsr|frm|vl|vtype|lr)")


def doubt_about(function: Function, instruction: Instruction) -> str:
    """What is not known of the hardware that runs an instruction, if anything."""
    operation = instruction.operation
    if operation in _NEARLY_EXACT_ON_HALVES and instruction.uses:
        source = function.definition(instruction.uses[0])  # old GPUs work on a half as a float
        operand = source.uses[0] if source and source.opcode == "G_FPEXT" else instruction.uses[0]
        if function.float_format(operand) == HALF:
            return f"it is not known whether {operation} ever misrounds a half"
    return (
        f"it is not known {UNSETTLED[operation].format(operation)}"
        if operation in UNSETTLED
        else ""
    )


def role_of(function: Function, instruction: Instruction) -> Role:
    operation, form = instruction.operation, instruction.form
    if operation == "G_GET_ROUNDING" and _sets_rounding(function):
        return Role.READ
    if form.results and form.is_plain and not form.memory and operation in SEMANTICS:
        return Role.KNOWN  # nearly all are
    if operation in _TRAPS or (operation == "S_TRAP" and label_of(instruction) == "G_TRAP"):
        return Role.TRAP
    if is_call(function, instruction):
        return Role.KNOWN if _is_known_call(function, instruction) else Role.CALL
    if _FENCES.fullmatch(operation):
        return Role.EFFECT
    if operation in IGNORED:
        is_keep = not instruction.form.is_plain and not operation.startswith(("DBG_", "ADJCALL"))
        return Role.KEEP if is_keep and observed(function, instruction) else Role.KNOWN
    if operation in SEMANTICS:
        return Role.ACCESS if any(map(ordering_of, instruction.memory)) else Role.KNOWN
    if is_return(operation):
        return Role.RETURN
    return Role.KNOWN if modes.is_switch(instruction) else _unknown_role(instruction)


def _sets_rounding(function: Function) -> bool:
    return any(_SETS_ROUNDING.fullmatch(each.opcode) for each in function.instructions())


def _unknown_role(instruction: Instruction) -> Role:
    memory = instruction.memory
    if not instruction.defs or any(each.is_store or ordering_of(each) for each in memory):
        return Role.EFFECT
    if memory:
        return Role.READ
    # Of a selected instruction we cannot tell; a generic one says if it has side effects.
    is_pure = instruction.opcode.startswith("G_") and "SIDE_EFFECTS" not in instruction.opcode
    return Role.FUNCTION if is_pure else Role.EFFECT


def _is_known_call(function: Function, call: Instruction) -> bool:
    is_math = call.operation in SEMANTICS and calls.library_callee(function, call) is not None
    return is_math or libcall_of(function, call) is not None


def libcall_of(function: Function, call: Instruction) -> Libcall | None:
    """What a call does, if llc made it in place of an operation."""
    name = callee_of(call) if names_symbol(call) else None
    return libcalls_of(function.target.triple).get(name) if name else None


def names_symbol(call: Instruction) -> bool:
    """Whether its callee is an external symbol, which no source names."""
    return any(isinstance(each, Opaque) and "&" in each.text for each in call.immediates)


def is_call(function: Function, instruction: Instruction) -> bool:
    opcode = instruction.opcode
    if instruction.form.is_plain and opcode.startswith("G_"):
        return False
    if is_tail_call(instruction) or _CALL.fullmatch(opcode):
        return True
    if opcode == "BLR":  # PowerPC's return
        return function.target.arch == "aarch64"
    return any(_REGISTER_MASK.fullmatch(str(each)) for each in instruction.immediates)


def is_tail_call(instruction: Instruction) -> bool:
    """Whether the function is left after the call, and the callee's results are its own."""
    return is_return(instruction.opcode) and bool(_TAIL_CALL.search(instruction.opcode))


def callee_of(call: Instruction) -> str | None:
    """The global or the external symbol that a direct call names."""
    for operand in call.immediates:
        if isinstance(operand, GlobalRef) and not operand.offset:
            return operand.name
        if isinstance(operand, Opaque) and (match := _SYMBOL.fullmatch(operand.text)):
            return match["name"]
    return None


def label_of(instruction: Instruction) -> str:
    """What must be the same on both sides of an instruction that is not a call or an access."""
    immediates = instruction.immediates
    if instruction.opcode.startswith("G_AMDGPU_INTRIN_IMAGE"):
        immediates = immediates[:-1]  # llc's note of how it has packed the operands
    label = " ".join([instruction.operation, *map(str, immediates)])
    return _SYNONYMS.get(label) or label.replace(
        instruction.operation, _SYNONYMS.get(instruction.operation, instruction.operation), 1
    )


def call_label(call: Instruction) -> str:
    """The callee. That of an indirect call is its first observed operand."""
    for operand in call.immediates:
        if isinstance(operand, GlobalRef) and operand.offset:
            return f"@{operand.name}{operand.offset:+}"
    name = callee_of(call)
    return f"@{name}" if name else "@indirect"


def ordering_of(memory: MemoryOperand) -> str:
    """Such as `volatile` or `syncscope("agent") acquire`; empty for a plain access."""
    words = [word for word in memory.flags if word == "volatile" or word in ORDERINGS]
    return " ".join(_SCOPE.findall(memory.text) + words) if words else ""


def observed(function: Function, instruction: Instruction) -> list[str]:
    """The registers, virtual or physical, that an event or an unknown function depends on.

    Their bits are laid end to end, so that it does not matter how they are grouped.
    """
    explicit = instruction.uses
    if is_call(function, instruction) and callee_of(instruction):
        explicit = ()  # AMDGPU names the callee and passes its address too
    stack = STACK_POINTERS.get(function.target.arch, ())
    return [
        name
        for name in (*explicit, *instruction.implicit_uses)
        if name not in stack and not _AMBIENT.fullmatch(name)
    ]


def unknown_results(function: Function, instruction: Instruction) -> list[str]:
    """The registers that a call or an unknown instruction gives. A link register is not one."""
    arch, explicit = function.target.arch, instruction.defs
    ignored = STACK_POINTERS.get(arch, ())
    if is_call(function, instruction):
        explicit = tuple(name for name in explicit if name[0] == "%")
        ignored += ("$x1",) if arch == "riscv" else ("$scc", "$eflags")
    return [
        name
        for name in (*explicit, *instruction.implicit_defs)
        if name not in ignored and not _AMBIENT.fullmatch(name)
    ]
