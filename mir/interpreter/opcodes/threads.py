"""A GPU thread's view of its wave: ids, structured control flow, other lanes, and buffers.

A control-flow mask holds only this thread's bit. A lane that is not being run is taken to hold what
this one holds, unless it may be inactive.
"""

from __future__ import annotations

from mir.abi.segments import SEGMENT_ALIGNMENTS, SEGMENT_POINTERS
from mir.abi.waves import runs_in_every_lane
from mir.abi.work_groups import ptx_bounds
from mir.interpreter import gpu, neighbours
from mir.interpreter.machine import Machine
from mir.interpreter.opcodes.memory import deposit, fetch
from mir.interpreter.opcodes.moves import copy, shaped
from mir.interpreter.operation import Operation
from mir.interpreter.registry import IGNORED, Kind, define, whole
from mir.interpreter.values import Lane, UndefinedBehaviour, Value, lanes_of, ones, pack, signed
from mir.llt import LLT

IGNORED.update(
    f"llvm.amdgcn.{name}"
    for name in [
        "s.barrier",
        "s.barrier.signal",
        "s.barrier.wait",
        "wave.barrier",
        "sched.barrier",
        "s.waitcnt",
        "s.sleep",
        "s.nop",
        "s.setprio",
        "unreachable",
    ]
)
IGNORED.update(("S_BARRIER", "S_WAITCNT", "llvm.nvvm.barrier0"))

_AMDGCN_IDS = [f"llvm.amdgcn.{of}.id.{axis}" for of in ("workitem", "workgroup") for axis in "xyz"]
# The input that each of PTX's special registers reads.
_PTX_IDS = {
    "tid": "workitem.id",
    "ntid": "workgroup.size",
    "ctaid": "workgroup.id",
    "nctaid": "grid.size",
}


@whole(*_AMDGCN_IDS)
def amdgcn_id(op: Operation) -> int:
    return gpu.thread_id(op.machine, op.name.removeprefix("llvm.amdgcn.")) & ones(op.width)


@whole(*(f"llvm.nvvm.read.ptx.sreg.{stem}.{axis}" for stem in _PTX_IDS for axis in "xyz"))
def ptx_id(op: Operation) -> int:
    stem, axis = op.name.split(".")[-2:]
    least, greatest = ptx_bounds(op.machine.entry.function, op.name)
    return op.machine.inputs.in_range(f"{_PTX_IDS[stem]}.{axis}", least, greatest + 1)


@whole("llvm.nvvm.read.ptx.sreg.laneid")
def ptx_lane(op: Operation) -> int:
    return op.machine.inputs.in_range("lane", 0, 32, op.machine.usual_lane)


@define(Kind.CONSTANT, "llvm.nvvm.read.ptx.sreg.warpsize")
def warp_size(op: Operation) -> int:
    return 32


@define(Kind.CONSTANT, "llvm.amdgcn.wavefrontsize")
def wave_size(op: Operation) -> int:
    return (op.function and op.function.target.wave_size) or 64


@whole("llvm.amdgcn.groupstaticsize")
def local_memory_size(op: Operation) -> int:
    return op.machine.inputs.in_range("groupstaticsize", 0, (32 << 10) + 1)


@whole(*SEGMENT_POINTERS)
def segment_pointer(op: Operation) -> int:
    segment = SEGMENT_POINTERS[op.name]
    address, alignment = gpu.segment(op.machine, segment), SEGMENT_ALIGNMENTS[segment]
    if address % alignment:
        raise UndefinedBehaviour(f"the {segment} segment is not aligned to {alignment} bytes")
    return address


def _truth(value: Lane) -> bool:
    if value is None:
        raise UndefinedBehaviour("a branch on poison")
    return value != 0


def _mask(op: Operation, is_set: bool) -> int:
    return int(is_set) << (op.machine.usual_lane or 0) % op.types[-1].width


def _part(op: Operation, waits: bool) -> None:
    """An `else` wakes the lanes that sat out the first arm."""
    is_else = op.name.lower().endswith("else")
    op.machine.is_parted = waits or (op.machine.is_parted and not is_else)


@whole("llvm.amdgcn.end.cf", "SI_END_CF")
def rejoin(op: Operation, mask: Lane) -> None:
    if mask != 0:
        op.machine.is_parted = False


@whole("llvm.amdgcn.if", "llvm.amdgcn.else")
def enter_arm(op: Operation, condition: Lane) -> tuple[int, int]:
    """Whether this lane runs the arm, and the mask of the lanes that sit it out."""
    runs = _truth(condition)
    _part(op, not runs)
    return int(runs), _mask(op, not runs)


@whole("SI_IF", "SI_ELSE")
def enter_arm_or_skip(op: Operation, condition: Lane) -> int:
    skips = not _truth(condition)
    _part(op, skips)
    if skips:
        op.machine.jump(op.block)
    return _mask(op, skips)


@whole("llvm.amdgcn.if.break", "SI_IF_BREAK")
def note_break(op: Operation, condition: Lane, finished: Lane) -> Lane:
    if condition is None or finished is None:
        return None
    return finished | _mask(op, condition != 0)


@whole("llvm.amdgcn.loop")
def leaves_loop(op: Operation, finished: Lane) -> int:
    leaves = _truth(finished)
    _part(op, leaves)
    return int(leaves)


@define(Kind.BRANCH, "SI_LOOP")
def loop_again(op: Operation, finished: Lane) -> int | None:
    return None if leaves_loop(op, finished) else op.block


def _seen_by(op: Operation, peer: Machine | None, operand: int, own: Value) -> Value:
    """An operand of this instruction, as another lane holds it."""
    if peer is None or peer is op.machine or op.instruction is None:
        return own
    poison = shaped(op.type, [None] * op.type.lanes)
    return peer.values.get(op.instruction.uses[operand], poison)


def _peer(op: Operation, lane: int) -> Machine | None:
    wave = op.machine.wave
    return next((m for m in wave if m.lane == lane % wave_size(op)), None) if wave[1:] else None


@whole("llvm.amdgcn.readfirstlane", "G_AMDGPU_READANYLANE")
def read_first_lane(op: Operation, value: Value) -> Value:
    active = [machine for machine in op.machine.wave if machine.is_active]
    return _seen_by(op, min(active, key=lambda m: m.lane) if active[1:] else None, 0, value)


@whole("llvm.amdgcn.readlane")
def read_lane(op: Operation, value: Value, lane: Lane) -> Value:
    if lane is None:
        return shaped(op.type, [None] * op.type.lanes)
    peer = _peer(op, lane)
    held = _seen_by(op, peer, 0, value)
    if peer.is_active if peer else _runs_in_every_lane(op):
        return held
    # An inactive lane's register holds what it held before. That may be set.inactive's value.
    return shaped(op.type, [op.any_of(op.width, int, each or 0) for each in lanes_of(held)])


def _runs_in_every_lane(op: Operation) -> bool:
    function, instruction = op.function, op.instruction
    return function is None or instruction is None or runs_in_every_lane(function, instruction)


@whole("llvm.amdgcn.writelane")
def write_lane(op: Operation, value: Value, lane: Lane, old: Value) -> Value:
    if lane is None:
        return shaped(op.type, [None] * op.type.lanes)
    return value if lane % wave_size(op) == op.machine.lane else old


@whole("llvm.amdgcn.ds.bpermute")
def permute(op: Operation, address: Lane, value: Lane) -> Value:
    if address is None:
        return None
    peer = _peer(op, address >> 2)
    if peer is None:  # it may be inactive, and then gives zero
        return value if value is None or op.pick(1, 0) else 0
    return _seen_by(op, peer, 1, value) if peer.is_active else 0


@whole("llvm.amdgcn.set.inactive")
def set_inactive(op: Operation, active: Value, inactive: Value) -> Value:
    wave = op.machine.wave
    if not wave[1:]:  # the one thread stands for every lane, the inactive ones too
        return inactive if neighbours.is_inactive(op, 0) else active
    for machine in wave:
        if not machine.is_active:
            machine.values[op.site] = inactive
    return active


define(
    Kind.MOVE, *(f"llvm.amdgcn.{m}" for m in ["wwm", "strict.wwm", "wqm", "strict.wqm", "softwqm"])
)(copy)


@whole("llvm.amdgcn.ballot")
def ballot(op: Operation, vote: Lane) -> Lane:
    votes = {m.lane: _seen_by(op, m, 0, vote) for m in op.machine.wave if m.is_active}
    if None in votes.values():
        return None
    return sum(1 << lane for lane, cast in votes.items() if cast) & ones(op.width)


@whole("llvm.amdgcn.mbcnt.lo", "llvm.amdgcn.mbcnt.hi")
def count_lanes_below(op: Operation, mask: Lane, base: Lane) -> Lane:
    if mask is None or base is None:
        return None
    below = ones(op.machine.lane) >> 32 * op.name.endswith("hi")
    return base + (mask & below).bit_count() & ones(op.width)


def _buffer_location(op: Operation, resource: Value, offsets: tuple[Lane, ...]) -> int:
    """A descriptor has a 48-bit base and then a 14-bit stride. Its bounds are not modelled."""
    descriptor, poison = pack(resource, op.operand_types[-1 - len(offsets)].width)
    known = [offset for offset in offsets if offset is not None]
    if poison or len(known) < len(offsets):
        raise UndefinedBehaviour("an access through a poison pointer")
    row = known.pop(0) * (descriptor >> 48 & ones(14)) if len(known) == 3 else 0  # by an index
    fixed = op.immediate(0) if op.name.startswith("G_AMDGPU_BUFFER") else 0
    # llc moves constants between the offsets as if their sum wrapped.
    return (descriptor & ones(48)) + row + (sum(known) + fixed & ones(32))


_BUFFER_INTRINSICS = [f"llvm.amdgcn.{k}.buffer" for k in ("raw", "struct", "raw.ptr", "struct.ptr")]
_BUFFER_LOADS = ("G_AMDGPU_BUFFER_LOAD", "G_AMDGPU_S_BUFFER_LOAD")


@whole(*_BUFFER_LOADS, "llvm.amdgcn.s.buffer.load", *(f"{k}.load" for k in _BUFFER_INTRINSICS))
def load_from_buffer(op: Operation, resource: Value, *offsets: Lane) -> Value:
    return fetch(op, _buffer_location(op, resource, offsets), op.type)


@whole(*(f"{k}_{sign}{size}" for k in _BUFFER_LOADS for sign in "US" for size in ("BYTE", "SHORT")))
def load_small_from_buffer(op: Operation, resource: Value, *offsets: Lane) -> Lane:
    suffix = op.name.rpartition("_")[2]
    width = 8 if suffix.endswith("BYTE") else 16
    (bits,) = lanes_of(fetch(op, _buffer_location(op, resource, offsets), LLT(width)))
    return bits if bits is None or suffix[0] == "U" else signed(bits, width) & ones(op.width)


@whole(
    *(f"G_AMDGPU_BUFFER_STORE{size}" for size in ("", "_BYTE", "_SHORT")),
    *(f"{kind}.store" for kind in _BUFFER_INTRINSICS),
)
def store_to_buffer(op: Operation, value: Value, resource: Value, *offsets: Lane) -> None:
    narrow = {"BYTE": LLT(8), "SHORT": LLT(16)}.get(op.name.rpartition("_")[2])
    deposit(op, _buffer_location(op, resource, offsets), narrow or op.operand_types[0], value)


@whole("llvm.amdgcn.exp", "llvm.amdgcn.exp.compr")
def export(op: Operation, *channels: Value) -> None:
    op.machine.returned += zip(channels, op.operand_types, strict=True)
