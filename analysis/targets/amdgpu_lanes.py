"""AMDGPU's launch, its votes, and its shuffles of a value among the lanes of a wave.

A fact holds in every active lane, so it holds of what a shuffle reads from one.
"""

from __future__ import annotations

import attrs

from analysis.algebra.bounds import nonzero
from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.rulebook.bound import anything
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule, transfer
from analysis.rules.moves import aligned
from mir import LLT, Function, Instruction, Predicate
from mir.internal import (
    AXES,
    COMPARE_CODES,
    SEGMENT_ALIGNMENTS,
    SEGMENT_POINTERS,
    group_count,
    runs_in_every_lane,
)

_ALL_ROWS = _ALL_BANKS = 0xF


def _group_count(function: Function, instruction: Instruction) -> int:
    return group_count(function, instruction.operation[-1])


@rule(*(f"llvm.amdgcn.workgroup.id.{axis}" for axis in AXES), inspect=_group_count)
def workgroup_id(op: Context) -> Fact | None:
    return Fact.between(op.width, 0, op.detail - 1) if op.detail else None


@rule(*SEGMENT_POINTERS)
def segment_pointer(op: Context) -> KnownBits:
    return aligned(op.width, SEGMENT_ALIGNMENTS[SEGMENT_POINTERS[op.operation]])


def _or_zero(x: Fact) -> Fact:
    return x.join(Fact.constant(x.width, 0, x.format))


@rule("llvm.amdgcn.ds.swizzle", "llvm.amdgcn.mov.dpp8", strict=False)
def swizzle(op: Context, x: Fact) -> Fact:
    """An inactive lane gives 0."""
    return _or_zero(x)


@rule("llvm.amdgcn.ds.permute", strict=False)
def push_to_lane(op: Context, address: Fact, x: Fact) -> Fact:
    """A lane that none writes to gets 0."""
    return _or_zero(x).tainted(poison=address.may_be_poison, undef=address.may_be_undef)


@rule("llvm.amdgcn.update.dpp", strict=False)
def update_from_lane(op: Context, old: Fact, x: Fact) -> Fact:
    """A lane keeps its old value if it is masked out. If its source is inactive or does not exist,
    it does too, unless the last immediate asks for 0."""
    _, rows, banks, gives_zero = (each.value for each in op.immediates)
    rows, banks = rows & _ALL_ROWS, banks & _ALL_BANKS
    if not rows or not banks:
        return old
    is_always_written = gives_zero and rows == _ALL_ROWS and banks == _ALL_BANKS
    read = _or_zero(x) if gives_zero else x
    return read if is_always_written else read.join(old)


@rule("llvm.amdgcn.mov.dpp", strict=False)
def move_from_lane(op: Context, x: Fact) -> Fact:
    return update_from_lane(op, anything(x.width, x.format), x)


_ROW_PERMUTES = [f"llvm.amdgcn.permlane{kind}16{var}" for kind in ("", "x") for var in ("", ".var")]


@rule(*_ROW_PERMUTES, strict=False, inspect=runs_in_every_lane)
def permute_in_rows(op: Context, old: Fact, x: Fact, *selectors: Fact) -> Fact:
    """The immediates say whether an inactive lane is read anyway, or else whether it gives 0."""
    reads_inactive, gives_zero = (each.value for each in op.immediates)
    if reads_inactive:
        result = x if op.detail else anything(x.width, x.format)
    else:
        result = _or_zero(x) if gives_zero else x.join(old)
    poison = any(each.may_be_poison for each in selectors)
    return result.tainted(poison=poison, undef=any(each.may_be_undef for each in selectors))


def _is_whole_wave_of_64(function: Function, instruction: Instruction) -> bool:
    return function.target.wave_size == 64 and runs_in_every_lane(function, instruction)


@rule("llvm.amdgcn.permlane64", strict=False, inspect=_is_whole_wave_of_64)
def swap_halves(op: Context, x: Fact) -> Fact:
    """It reads inactive lanes, and in a wave of 32 it writes nothing."""
    return x if op.detail else anything(x.width, x.format)


def _most_lanes(function: Function, instruction: Instruction) -> int:
    """A processor's default of 32 is not enough: llc may yet be told otherwise."""
    target = function.target
    return 32 if target.wave_size == 32 and target.has_feature("wavefrontsize32") else 64


@rule("llvm.amdgcn.ballot", inspect=_most_lanes)
def ballot(op: Context, vote: Fact) -> Fact:
    """A bit for each active lane that votes true. At least one lane is active."""
    lanes = op.detail or 64
    if vote.value == 0:
        return Fact.constant(op.width, 0)
    mask = Fact.between(op.width, 0, (1 << lanes) - 1)
    return nonzero(mask) if 0 not in vote and op.width >= lanes else mask


@rule("llvm.amdgcn.icmp", "llvm.amdgcn.fcmp", inspect=_most_lanes, poison=True)
def ballot_of_compare(op: Context, x: Fact, y: Fact) -> Fact | None:
    is_float = op.operation.endswith("fcmp")
    name = COMPARE_CODES[is_float].get(op.immediates[0].value)
    if name is None or "nsz" in op.flags:  # which might speak of the mask, as of any s32 or s64
        return None
    compare = attrs.evolve(
        op,
        operation="G_FCMP" if is_float else "G_ICMP",
        types=(LLT(1),),
        formats=(None,),
        immediates=(Predicate(is_float=is_float, name=name),),
        detail=None,
    )
    return ballot(op, transfer(compare, x, y)[0].common)


@rule("llvm.amdgcn.wqm.vote")
def vote_in_quad(op: Context, vote: Fact) -> Fact | None:
    """Whether any of four lanes votes true. An inactive one may."""
    return vote if vote.value == 1 else None
