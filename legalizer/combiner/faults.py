"""What a combine may get wrong in the shape of its code. Whether it is right is for `verify`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence

from legalizer.combiner.match import Match
from mir import Block, Function, Instruction
from mir.internal import rewriting, type_fault

_FEW = 32  # operands


def faults(match: Match, results: Sequence[str], built: Sequence[Instruction]) -> Iterator[str]:
    """Each finishes the sentence "the combine ..."."""
    original, types = match.instruction, match.function.types
    if original in built:
        yield "edits it: return new code, or use `afterwards`"
    for result in results:
        if not isinstance(result, str) or result not in types:
            yield f"gave {result!r}, which is no register's name"
    if results and (fault := rewriting.fault_in(original, results)):
        yield fault
    for each in built:
        if cause := rewriting.spelling_fault(each.operation):
            yield f"builds {cause}"
        ill_typed = type_fault(each.form, tuple(map(types.get, each.virtuals)))
        if ill_typed and ill_typed.is_fatal:
            yield f"builds `{each}`: {ill_typed.cause}"
    # What replaces a phi is also built at the ends of other blocks.
    read = () if original.is_phi else (use for each in built for use in each.reads)
    known = {*original.uses, *(register for each in built for register in each.writes)}
    known.update(_behind(match, original.uses))
    for register in (*results, *read):
        if register not in known and not _is_available(match, register):
            yield f"uses {register}, which is not computed before this instruction"


def _is_available(match: Match, register: str) -> bool:
    here, source = match.instruction, match.function.definitions.get(register)
    if source is None or source is here:
        return False
    dominators = match.function.dominators
    if source.block is not here.block or not dominators.is_reachable(here.block.number):
        return dominators.dominates(source.block.number, here.block.number)
    if source.is_phi:
        return True
    positions = match.once_a_round(_positions)(here.block)
    return positions.get(source, -1) < positions[here]


def _behind(match: Match, registers: Sequence[str]) -> Iterator[str]:
    """What their definitions read. Most combines look no further, and no block is then numbered."""
    for source in map(match.function.definitions.get, registers):
        if source and not source.is_phi and len(source.uses) <= _FEW:
            yield from source.uses


def _positions(function: Function) -> Callable[[Block], dict[Instruction, int]]:
    return functools.cache(lambda block: {each: at for at, each in enumerate(block)})
