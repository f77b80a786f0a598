"""AMDGPU's integer opcodes and intrinsics, and those that move values between lanes."""

from __future__ import annotations

from analysis.algebra.bounds import by_sign, nonzero, union, within
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.rulebook.composing import apply, resized
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule
from mir import Function, Instruction
from mir.internal import LARGEST_GROUP, group_size, runs_in_every_lane

_FIELD_BITS = 5  # offsets and widths of bit fields count modulo 32
_SCALAR_WIDTH_BITS = 7


def _count_or_minus_one(count: str, width: int, x: Fact) -> Fact:
    found = apply(f"{count}_ZERO_UNDEF", nonzero(x), width=width)
    return found.join(Fact.constant(width, -1)) if 0 in x else found


@rule("G_AMDGPU_FFBH_U32", "G_AMDGPU_FFBL_B32")
def first_set_bit(op: Context, x: Fact) -> Fact:
    """The zeros before the first set bit from the top or bottom, but -1 if there is none."""
    return _count_or_minus_one("G_CTLZ" if "FFBH" in op.operation else "G_CTTZ", op.width, x)


def _complement(x: Fact) -> Fact:
    return apply("G_SUB", Fact.constant(x.width, -1), x).meet(~x.bits)


@rule("llvm.amdgcn.sffbh")
def first_bit_unlike_sign(op: Context, x: Fact) -> Fact:
    """The number of sign bits, but -1 if all are."""
    magnitudes = (_complement(part) if part.smin < 0 else part for part in by_sign(x))
    return union(op.width, (_count_or_minus_one("G_CTLZ", op.width, m) for m in magnitudes))


@rule(*(f"llvm.amdgcn.{half}.{sign}24" for half in ("mul", "mulhi") for sign in "iu"))
def multiply_24(op: Context, x: Fact, y: Fact) -> Fact:
    extension = "G_SEXT" if op.operation.endswith("i24") else "G_ZEXT"
    product = apply("G_MUL", *(resized(resized(v, 24), 64, extension) for v in (x, y)))
    if "mulhi" in op.operation:
        product = apply("G_ASHR", product, Fact.constant(64, 32))
    return resized(product, op.width)


@rule("G_AMDGPU_MAD_U64_U32", "G_AMDGPU_MAD_I64_I32")
def multiply_add_wide(op: Context, x: Fact, y: Fact, addend: Fact) -> Fact:
    """Nothing is claimed of the carry."""
    extension = "G_SEXT" if op.operation.endswith("I32") else "G_ZEXT"
    product = apply("G_MUL", *(resized(v, op.width, extension) for v in (x, y)))
    return apply("G_ADD", product, addend)


@rule("G_AMDGPU_SMED3", "G_AMDGPU_UMED3")
def median(op: Context, a: Fact, b: Fact, c: Fact) -> Fact:
    signed = "SMED" in op.operation
    lesser, greater = ("G_SMIN", "G_SMAX") if signed else ("G_UMIN", "G_UMAX")
    # The median rises with each operand, so it lies between the medians of their ends.
    ends = zip(*(Interval.of(x, signed) for x in (a, b, c)), strict=True)
    result = within(a.join(b).join(c), Interval(*(sorted(end)[1] for end in ends)), signed)
    # Each way of writing the median can show other known bits.
    for x, y, z in ((a, b, c), (b, c, a), (c, a, b)):
        low, high = apply(lesser, x, y), apply(greater, x, y)
        result = result.meet(apply(greater, low, apply(lesser, high, z)))
        result = result.meet(apply(lesser, high, apply(greater, low, z)))
    return result


_NARROW_LOADS = {
    f"G_AMDGPU_{unit}BUFFER_LOAD_{sign}{size}": (width, extension)
    for unit in ("", "S_")
    for sign, extension in (("U", "G_ZEXT"), ("S", "G_SEXT"))
    for size, width in (("BYTE", 8), ("SHORT", 16))
}


@rule(*_NARROW_LOADS, lanewise=False, poison=True)
def narrow_buffer_load(op: Context, *address: object) -> Fact:
    width, extension = _NARROW_LOADS[op.operation]
    return resized(Fact.top(width), op.width, extension)


def _group_extent(function: Function, instruction: Instruction) -> int:
    return group_size(function, instruction.operation[-1])


@rule(*(f"llvm.amdgcn.workitem.id.{axis}" for axis in "xyz"), inspect=_group_extent)
def workitem_id(op: Context) -> Fact:
    return Fact.between(op.width, 0, (op.detail or LARGEST_GROUP) - 1)


def _local_memory(function: Function, instruction: Instruction) -> int | None:
    """The bytes of local memory that a group can address, where the processor is known."""
    cpu, generation = function.target.cpu, function.target.generation
    if generation is None or generation > 12:
        return None
    if generation == 6 or cpu in ("", "generic", "generic-hsa"):
        return 32 << 10
    return (320 if cpu.startswith(("gfx125", "gfx12-5")) else 160 if cpu == "gfx950" else 64) << 10


@rule("llvm.amdgcn.groupstaticsize", inspect=_local_memory)
def group_static_size(op: Context) -> Fact | None:
    return Fact.between(op.width, 0, op.detail) if op.detail else None


def _wave_size(function: Function, instruction: Instruction) -> int | None:
    return function.target.wave_size


@rule("llvm.amdgcn.wavefrontsize")
def wavefront_size(op: Context) -> Fact:
    """Either, since a function's target may leave it open until it is compiled."""
    return Fact.constant(op.width, 32).join(Fact.constant(op.width, 64))


@rule("llvm.amdgcn.mbcnt.lo", "llvm.amdgcn.mbcnt.hi", inspect=_wave_size)
def masked_bit_count(op: Context, mask: Fact, base: Fact) -> Fact:
    """The base, plus the bits of one half of a lane mask that belong to lower lanes.

    Only from the upper half of a wave of 64 are all 32 bits of the low half below.
    """
    sees_all = op.operation.endswith("lo") and op.detail != 32
    counted = mask.bits.umax if sees_all else mask.bits.umax & (mask.bits.mask >> 1)
    counts = (Fact.constant(op.width, count) for count in range(counted.bit_count() + 1))
    return union(op.width, (apply("G_ADD", base, count) for count in counts))


@rule("llvm.amdgcn.ubfe", "llvm.amdgcn.sbfe")
def bit_field(op: Context, x: Fact, offset: Fact, size: Fact) -> Fact | None:
    """A field that runs past the top is just x shifted down.

    The vector instruction and LLVM's folder count the width modulo 32, so 32 gives 0. The scalar
    instruction reads seven bits of it, and from 32 up keeps all that is left.
    """
    if op.width != 1 << _FIELD_BITS:
        return None
    is_signed = op.operation.endswith("sbfe")
    shift, extension = ("G_ASHR", "G_SEXT") if is_signed else ("G_LSHR", "G_ZEXT")
    shifted = apply(shift, x, resized(resized(offset, _FIELD_BITS), op.width))
    sizes = resized(size, _FIELD_BITS)
    fields = (
        resized(resized(shifted, kept), op.width, extension) if kept else Fact.constant(op.width, 0)
        for kept in range(op.width)
        if kept in sizes
    )
    result = union(op.width, fields)
    return result.join(shifted) if resized(size, _SCALAR_WIDTH_BITS).umax >= op.width else result


@rule("llvm.amdgcn.readfirstlane", "G_AMDGPU_READANYLANE")
@rule(*(f"llvm.amdgcn.{mode}" for mode in ("wwm", "strict.wwm", "wqm", "strict.wqm", "softwqm")))
def from_an_active_lane(op: Context, x: Fact) -> Fact:
    """What holds of a value in every active lane holds of its value in any one."""
    return x


@rule("llvm.amdgcn.readlane", inspect=runs_in_every_lane)
def from_a_given_lane(op: Context, x: Fact, lane: Fact) -> Fact | None:
    """A lane that is inactive never computed x, and holds whatever its register held before."""
    return x if op.detail else None


@rule("llvm.amdgcn.ds.bpermute")
def permute(op: Context, address: Fact, x: Fact) -> Fact:
    """x from any lane, or 0 from one that is inactive."""
    return x.join(Fact.constant(x.width, 0, x.format))


@rule("llvm.amdgcn.writelane", strict=False)
def write_lane(op: Context, value: Fact, lane: Fact, old: Fact) -> Fact:
    return value.join(old).tainted(poison=lane.may_be_poison, undef=lane.may_be_undef)


@rule("llvm.amdgcn.set.inactive", strict=False)
def set_inactive(op: Context, active: Fact, inactive: Fact) -> Fact:
    return active.join(inactive)
