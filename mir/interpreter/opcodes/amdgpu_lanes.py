"""AMDGPU's votes, and its shuffles of a value among the lanes of a wave.

A lane that is not being run may be inactive. If it is not, it holds what this one holds, unless
`neighbours` imagines it.
"""

from __future__ import annotations

from collections.abc import Callable

from mir.abi.waves import COMPARE_CODES, runs_in_every_lane
from mir.interpreter import neighbours
from mir.interpreter.machine import Machine
from mir.interpreter.opcodes.moves import shaped
from mir.interpreter.operation import Operation
from mir.interpreter.registry import whole
from mir.interpreter.values import Lane, Value, lanes_of, ones
from mir.llt import LLT
from mir.operands import Predicate

_ROW, _HALF_WAVE = 16, 32


def _wave_size(op: Operation) -> int:
    return op.machine.entry.function.target.wave_size or 64


def _filled(op: Operation, lane: Lane) -> Value:
    return shaped(op.type, [lane] * op.type.lanes)


def _garbage(op: Operation, likely: Value) -> Value:
    return shaped(op.type, [op.any_of(op.width, int, each or 0) for each in lanes_of(likely)])


def _operand_in(op: Operation, peer: Machine, index: int, own: Value) -> Value:
    if peer is op.machine or op.instruction is None:
        return own
    return peer.values.get(op.instruction.uses[index])


def _read(op: Operation, lane: int | None, index: int, own: Value, otherwise: Value) -> Value:
    """An operand as a lane holds it; `otherwise` if there is no such lane or it is inactive."""
    if lane is None or not 0 <= lane < _wave_size(op):
        return otherwise
    if peer := next((each for each in op.machine.wave if each.lane == lane), None):
        return _operand_in(op, peer, index, own) if peer.is_active else otherwise
    if op.instruction and neighbours.has_neighbours(op.machine):
        theirs = neighbours.values_of(op.machine, lane)
        return theirs.get(op.instruction.uses[index], own) if op.site in theirs else otherwise
    return otherwise if neighbours.is_inactive(op, lane) else own


def _read_even_if_inactive(op: Operation, lane: int, index: int, own: Value) -> Value:
    function, instruction = op.function, op.instruction
    is_whole = function and instruction and runs_in_every_lane(function, instruction)
    return _read(op, lane, index, own, own if is_whole else _garbage(op, own))


def _in_row(lane: int, position: int) -> int | None:
    return lane - lane % _ROW + position if 0 <= position < _ROW else None


# By all of the control but its last four bits, `n`: the lane that a lane reads.
_ROW_CONTROLS: dict[int, Callable[[int, int], int | None]] = {
    0x10: lambda lane, n: _in_row(lane, lane % _ROW + n),
    0x11: lambda lane, n: _in_row(lane, lane % _ROW - n),
    0x12: lambda lane, n: _in_row(lane, (lane - n) % _ROW),
    0x15: _in_row,
    0x16: lambda lane, n: lane ^ n,
}
_OTHER_CONTROLS: dict[int, Callable[[int], int | None]] = {
    0x130: lambda lane: lane + 1,
    0x134: lambda lane: (lane + 1) % 64,
    0x138: lambda lane: lane - 1,
    0x13C: lambda lane: (lane - 1) % 64,
    0x140: lambda lane: lane ^ 15,
    0x141: lambda lane: lane ^ 7,
    0x142: lambda lane: lane - lane % _ROW - 1,
    0x143: lambda lane: 31 if lane >= _HALF_WAVE else None,
}
_BROADCASTS = (0x142, 0x143)


def _in_quad(lane: int, selectors: int) -> int:
    return lane - lane % 4 + (selectors >> 2 * (lane % 4)) % 4


def _dpp_source(op: Operation, lane: int, control: int) -> int | None:
    if 0 <= control <= 0xFF:
        return _in_quad(lane, control)
    if control >> 4 in _ROW_CONTROLS:
        return _ROW_CONTROLS[control >> 4](lane, control % 16)
    if control not in _OTHER_CONTROLS:
        op.unsupported(f"{control:#x} is not a DPP control")
    source = _OTHER_CONTROLS[control](lane)
    # AMD does not say what the rows before a broadcast read.
    if control in _BROADCASTS and (source is None or source < 0) and op.pick(0, 1):
        return lane
    return source


@whole("llvm.amdgcn.update.dpp", "llvm.amdgcn.mov.dpp")
def update_from_lane(op: Operation, *operands: Value) -> Value:
    control, rows, banks, gives_zero = map(op.immediate, range(4))
    lane, value = op.machine.lane, operands[-1]
    old = operands[0] if operands[1:] else _garbage(op, value)
    if not (rows >> lane // _ROW) & (banks >> lane % _ROW // 4) & 1:
        return old
    missing = _filled(op, 0) if gives_zero else old
    return _read(op, _dpp_source(op, lane, control), len(operands) - 1, value, missing)


@whole("llvm.amdgcn.mov.dpp8")
def move_in_eights(op: Operation, value: Value) -> Value:
    lane = op.machine.lane
    source = lane - lane % 8 + (op.immediate(0) >> 3 * (lane % 8)) % 8
    return _read(op, source, 0, value, _filled(op, 0))


@whole("llvm.amdgcn.ds.swizzle")
def swizzle(op: Operation, value: Value) -> Value:
    """The rotations and the patterns for FFTs are not followed: they read some lane of the 32."""
    lane, pattern = op.machine.lane, op.immediate(0) & ones(16)
    first = lane - lane % _HALF_WAVE
    if pattern >= 0xC000:
        source = first + op.any_of(5, int, lane - first)
    elif pattern >= 0x8000:
        source = _in_quad(lane, pattern)
    else:
        keep, put, flip = ((pattern >> shift) % _HALF_WAVE for shift in (0, 5, 10))
        source = first + (((lane & keep) | put) ^ flip)
    return _read(op, source, 0, value, _filled(op, 0))


@whole("llvm.amdgcn.ds.permute")
def push_to_lane(op: Operation, address: Lane, value: Value) -> Value:
    """Of several lanes that write to this one, the highest wins."""
    wave, result = op.machine.wave, _filled(op, 0)
    if len(wave) < _wave_size(op) and op.pick(0, 1):
        return value
    for peer in sorted((each for each in wave if each.is_active), key=lambda each: each.lane):
        (target,) = lanes_of(_operand_in(op, peer, 0, address))
        if target is None:
            return _filled(op, None)
        if target // 4 % _wave_size(op) == op.machine.lane:
            result = _operand_in(op, peer, 1, value)
    return result


@whole(*(f"llvm.amdgcn.permlane{kind}16{var}" for kind in ("", "x") for var in ("", ".var")))
def permute_in_rows(op: Operation, old: Value, value: Value, *selectors: Lane) -> Value:
    """Two words hold a selector for each lane of a row; the `var` forms have one of their own."""
    lane = op.machine.lane
    word = selectors[lane % _ROW // 8] if selectors[1:] else selectors[0]
    if word is None:
        return _filled(op, None)
    position = (word >> 4 * (lane % 8) if selectors[1:] else word) % _ROW
    source = lane - lane % _ROW + position
    if "permlanex" in op.name:
        source ^= _ROW
    if op.immediate(0):
        return _read_even_if_inactive(op, source, 1, value)
    return _read(op, source, 1, value, _filled(op, 0) if op.immediate(1) else old)


@whole("llvm.amdgcn.permlane64")
def swap_halves(op: Operation, value: Value) -> Value:
    if _wave_size(op) != 64:
        return _garbage(op, value)
    return _read_even_if_inactive(op, op.machine.lane ^ _HALF_WAVE, 0, value)


@whole("llvm.amdgcn.icmp", "llvm.amdgcn.fcmp")
def ballot_of_compare(op: Operation, *operands: Value) -> Lane:
    is_float = op.name.endswith("fcmp")
    name = COMPARE_CODES[is_float].get(op.immediate(0))
    if name is None:
        return None
    opcode, predicate = "G_FCMP" if is_float else "G_ICMP", Predicate(is_float=is_float, name=name)
    compare = Operation(opcode, [LLT(1)], op.operand_types, op.env, [predicate], op.flags)
    mask = 0
    for peer in (each for each in op.machine.wave if each.is_active):
        seen = (_operand_in(op, peer, index, own) for index, own in enumerate(operands))
        (vote,) = compare.evaluate(*seen, chooser=op.chooser)
        if vote is None:
            return None
        mask |= 1 << peer.lane if vote else 0
    return mask & ones(op.width)


@whole("llvm.amdgcn.wqm.vote")
def vote_in_quad(op: Operation, vote: Lane) -> Lane:
    first = op.machine.lane - op.machine.lane % 4
    quad = [each for each in op.machine.wave if each.is_active and 0 <= each.lane - first < 4]
    votes = [_operand_in(op, peer, 0, vote) for peer in quad]
    if None in votes:
        return None
    return 1 if any(votes) else op.pick(0, 1) if len(quad) < 4 else 0
