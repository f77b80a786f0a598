"""AArch64's target generic opcodes."""

from __future__ import annotations

from collections.abc import Callable

from analysis.algebra.bounds import union
from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.domains.lanes import Lanes
from analysis.idioms.unpacking import constant_in
from analysis.rulebook.composing import apply, reduced, resized
from analysis.rulebook.context import Context
from analysis.rulebook.registry import recognizer, rule
from analysis.rulebook.rule import Equivalent
from analysis.rules.fp_compare import decide_fcmp
from mir import Function, Instruction, ShuffleMask

_PREDICATES = {"G_FCMEQ": "oeq", "G_FCMGE": "oge", "G_FCMGT": "ogt"}


@rule("G_DUP")
def duplicate(op: Context, scalar: Fact) -> Fact | None:
    """The scalar may be wider than a lane."""
    return resized(scalar, op.width) if scalar.width >= op.width else None


@rule(*(f"G_DUPLANE{width}" for width in (8, 16, 32, 64)), lanewise=False, poison=True)
def duplicate_lane(op: Context, vector: Lanes, index: Lanes) -> Fact | None:
    lane = index.common.value
    if vector.common.width != op.width:
        return None
    return vector[lane] if lane is not None and lane < len(vector) else vector.common


@rule("G_UMULL", "G_SMULL")
def multiply_long(op: Context, x: Fact, y: Fact) -> Fact:
    extension = "G_SEXT" if op.operation == "G_SMULL" else "G_ZEXT"
    return apply("G_MUL", resized(x, op.width, extension), resized(y, op.width, extension))


@rule("G_BSP")
def bitwise_select(op: Context, mask: Fact, x: Fact, y: Fact) -> KnownBits:
    """Where x and y agree the mask does not matter."""
    return (mask.bits & x.bits | ~mask.bits & y.bits).meet(x.bits.join(y.bits))


def _amount(op: Context, *register: Fact) -> Fact:
    """An immediate, or in older MIR a constant register."""
    return register[0] if register else Fact.constant(64, op.immediates[0].value)


def _may_overshift(op: Context, x: Fact, *register: Fact) -> bool:
    return _amount(op, *register).umax > op.width


@rule("G_VASHR", "G_VLSHR", poison=_may_overshift)
def shift_by_immediate(op: Context, x: Fact, *register: Fact) -> Fact:
    """Unlike the generic shifts, these can shift by the whole width."""
    amount = _amount(op, *register)
    shift, extension = ("G_ASHR", "G_SEXT") if op.operation == "G_VASHR" else ("G_LSHR", "G_ZEXT")
    return resized(apply(shift, resized(x, op.width + 1, extension), amount), op.width)


def _long_sum(vector: Lanes, width: int, *, signed: bool) -> Fact:
    extension = "G_SEXT" if signed else "G_ZEXT"
    return reduced("G_VECREDUCE_ADD", vector.map(lambda lane: resized(lane, width, extension)))


@rule("G_UADDLV", "G_SADDLV", lanewise=False)
def long_sum(op: Context, vector: Lanes) -> Lanes:
    """The sum of the lanes at twice their width, in a register that is otherwise cleared."""
    total = _long_sum(vector, 2 * vector.common.width, signed=op.operation == "G_SADDLV")
    cleared = [Fact.constant(op.width, 0, op.format)] * (op.type.lanes - 1)
    return Lanes.of([resized(total, op.width).as_format(op.format), *cleared])


@rule("llvm.aarch64.neon.uaddlv", "llvm.aarch64.neon.saddlv", lanewise=False)
def long_sum_to_scalar(op: Context, vector: Lanes) -> Fact:
    """llc leaves zeros above a signed sum of bytes, where older versions extended its sign."""
    is_signed, doubled = op.operation.endswith("saddlv"), 2 * vector.common.width
    total = _long_sum(vector, op.width, signed=is_signed)
    if is_signed and doubled < op.width:
        return total.join(resized(resized(total, doubled), op.width))
    return total


@rule("llvm.aarch64.neon.umaxv", "llvm.aarch64.neon.uminv", lanewise=False)
def extreme_lane(op: Context, vector: Lanes) -> Fact:
    reduction = "G_VECREDUCE_UMAX" if op.operation.endswith("umaxv") else "G_VECREDUCE_UMIN"
    return resized(reduced(reduction, vector), op.width)


@rule(*_PREDICATES)
def compare_to_mask(op: Context, x: Fact, y: Fact) -> Fact:
    outcome = decide_fcmp(op, _PREDICATES[op.operation], x, y)
    masks = [0, -1] if outcome is None else [-outcome]
    return union(op.width, (Fact.constant(op.width, mask, op.format) for mask in masks))


def _interleaved(first: range, second: range) -> list[int]:
    return [lane for pair in zip(first, second, strict=True) for lane in pair]


# The lanes that each takes from its two operands laid end to end, each with n lanes.
_TWO_SOURCES: dict[str, Callable[[int], list[int]]] = {
    "G_ZIP1": lambda n: _interleaved(range(n // 2), range(n, n + n // 2)),
    "G_ZIP2": lambda n: _interleaved(range(n // 2, n), range(n + n // 2, 2 * n)),
    "G_UZP1": lambda n: list(range(0, 2 * n, 2)),
    "G_UZP2": lambda n: list(range(1, 2 * n, 2)),
    "G_TRN1": lambda n: _interleaved(range(0, n, 2), range(n, 2 * n, 2)),
    "G_TRN2": lambda n: _interleaved(range(1, n, 2), range(n + 1, 2 * n, 2)),
}
_REVERSED_GROUPS = {"G_REV16": 16, "G_REV32": 32, "G_REV64": 64}


@recognizer(*_TWO_SOURCES, *_REVERSED_GROUPS, "G_EXT")
def lowered_shuffle(function: Function, instruction: Instruction) -> Equivalent | None:
    """After the legalizer, llc gives the shuffles that are one instruction their own opcodes."""
    opcode, uses, via = instruction.opcode, instruction.uses, list[str]()
    types = {function.types.get(name) for name in (*instruction.defs, *uses[:2])}
    type = types.pop() if len(types) == len(instruction.defs) == 1 else None
    if not type or not instruction.form.is_whole or type.is_scalable:
        return None
    if type.size not in (64, 128) or type.lanes < 2:
        return None
    if opcode in _TWO_SOURCES and len(uses) == 2:
        lanes = _TWO_SOURCES[opcode](type.lanes)
    elif len(uses) == 1 and (group := _REVERSED_GROUPS.get(opcode, 0) // type.width):
        lanes = [lane ^ group - 1 for lane in range(type.lanes)]
    elif opcode == "G_EXT" and len(uses) == 3:
        byte = constant_in(function, uses[2], via)
        if byte is None or 8 * byte % type.width or 8 * byte >= type.size:
            return None
        lanes = [8 * byte // type.width + lane for lane in range(type.lanes)]
    else:
        return None
    sources, mask = (uses * 2)[:2], ShuffleMask(tuple(lanes))
    return Equivalent("G_SHUFFLE_VECTOR", sources, immediates=(mask,), via=tuple(via))
