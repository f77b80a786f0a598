"""Keeps a phi at which lanes meet in a vector register.

llc gives a phi of scalar registers a scalar register, even where the lanes have come by different
ways. All of them then get the value of the way that ran last. A program can meet this by itself,
and a combine can bring it about by making a value constant, or by taking a vector apart.
"""

from __future__ import annotations

import itertools

from legalizer import reshape
from legalizer.llc.backend import Backend
from legalizer.llc.divergence import LANE_BRANCHES, divergent_registers
from legalizer.llc.units import Unit, forecast_units
from legalizer.site import Job
from mir import LLT, S1, S32, Builder, Function, Instruction
from mir.internal import rewriting

_PART_LANES = frozenset({"llvm.amdgcn.if", "llvm.amdgcn.loop", *LANE_BRANCHES})
_TAKE_A_MASK = (
    *(f"llvm.amdgcn.{name}" for name in ("else", "if.break", "loop", "end.cf")),
    *("SI_ELSE", "SI_LOOP"),
)


def hold_divergent_phis(job: Job, backend: Backend) -> None:
    if "G_PHI" not in job.operations or _PART_LANES.isdisjoint(job.operations):
        return
    function, builder = job.function, job.builder
    for endangered in _endangered(function):
        is_kept = _is_kept(function.types[endangered.defs[0]])
        for phi in [endangered] if is_kept else _in_words(builder, endangered):
            _hold(builder, phi)


def _hold(builder: Builder, phi: Instruction) -> None:
    function, (old,) = builder.function, phi.defs
    type = function.types[old]
    new = builder.new_register(type, "vgpr")  # the header may declare the old one, with no bank
    builder.update(phi, results=[new])
    # llc moves an extension of a phi to its inputs, and the phi that it makes then has no bank.
    # It cannot do that through a copy to a class.
    if type == S32:
        new = builder.after(phi).build("COPY", builder.new_register(S32, "vgpr_32"), new)
    builder.replace_uses(old, new)


def _endangered(function: Function) -> list[Instruction]:
    phis = [
        each
        for block in function.blocks
        for each in rewriting.phis(block)
        if each.opcode == "G_PHI" and function.bank(each.defs[0]) == "_"
        if function.types[each.defs[0]] != S1
    ]
    if not phis:
        return []
    divergent, masks = divergent_registers(function), masks_of_lanes(function)
    phis = [each for each in phis if each.defs[0] in divergent and each.defs[0] not in masks]
    # Some of the parts into which llc breaks a value may be scalar, though the whole is not.
    broken = {each for each in phis if _is_broken_up(function.types[each.defs[0]])}
    phis = [each for each in phis if each in broken or divergent.isdisjoint(each.uses)]
    units = forecast_units(function) if phis else {}
    return [each for each in phis if each in broken or units.get(each.defs[0]) is not Unit.VECTOR]


def _is_kept(type: LLT) -> bool:
    """For a phi of any other type, llc's legalizer makes new registers, without the bank."""
    if not type.is_vector:
        return type.is_pointer or type.width in (32, 64, 128, 256)
    if type.width == 16:
        return type.lanes in (2, 4)
    return type.width in (32, 64) and type.lanes in (*range(2, 9), 16) and not type.is_pointer


def _is_broken_up(type: LLT) -> bool:
    is_padded = type.lanes == 3 and type.width == 16 if type.is_vector else type.width < 256
    return not _is_kept(type) and not is_padded


def _in_words(builder: Builder, phi: Instruction) -> list[Instruction]:
    """Replaces it by a phi for each word of each lane."""
    function, (result,) = builder.function, phi.defs
    type = function.types[result]
    arrivals = {
        number: _words(builder.at_end(function.block(number)), value)
        for value, number in phi.incoming
    }
    builder.before(phi)
    phis = []
    for column in zip(*(arrivals[number] for _, number in phi.incoming), strict=True):
        operands = itertools.chain(*zip(column, phi.immediates, strict=True))
        phis.append(builder.insert("G_PHI", [function.types[column[0]]], operands))
    builder.after(phi)
    words, count = [each.defs[0] for each in phis], len(phis) // type.lanes
    lanes = [_lane(builder, type, words[at : at + count]) for at in range(0, len(words), count)]
    whole = reshape.join(builder, type, lanes)
    builder.erase(phi)
    builder.replace_uses(result, whole)
    return phis


def _words(builder: Builder, value: str) -> list[str]:
    element = builder.function.types[value].element
    count, words = -(-element.width // 32), []
    for lane in reshape.pieces(builder, value):
        if _is_kept(element):
            words.append(lane)
            continue
        wide = builder.build("G_ANYEXT", LLT(32 * count), lane) if element.width % 32 else lane
        parts = [S32] * count
        words += builder.insert("G_UNMERGE_VALUES", parts, [wide]).defs if count > 1 else [wide]
    return words


def _lane(builder: Builder, type: LLT, words: list[str]) -> str:
    if _is_kept(type.element):
        return words[0]
    wide = builder.build("G_MERGE_VALUES", LLT(32 * len(words)), *words) if words[1:] else words[0]
    return builder.build("G_TRUNC", type.element, wide) if type.width % 32 else wide


def masks_of_lanes(function: Function) -> set[str]:
    """The registers that carry the lanes which a structured branch has parked."""
    takers = (each for each in function.instructions() if each.operation in _TAKE_A_MASK)
    found, pending = set(), [each.uses[-1] for each in takers if each.uses]
    while pending:
        if (register := pending.pop()) not in found:
            found.add(register)
            source = function.definition(register)
            pending += source.uses if source and source.is_phi else ()
    return found
