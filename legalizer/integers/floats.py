"""Tells the registers that carry floats, which a type such as `s32` does not say."""

from __future__ import annotations

from collections.abc import Iterator

from legalizer import reshape
from legalizer.site import Site
from mir import Instruction
from mir.internal import SIGNATURES

_MOVES = ("COPY", "G_PHI", "G_SELECT", "G_FREEZE")


def carries_a_float(site: Site) -> bool:
    """Whether the value that the site moves, loads or stores is made or read as a float."""
    function, known = site.function, site._job.float_carriers
    first = (site.instruction.defs or site.uses)[0]
    if first not in known:
        web, is_float = {first: None}, False
        pending = [first]
        while pending:
            register = pending.pop()
            source = function.definition(register)
            for each in (*([source] if source else []), *function.users(register)):
                is_float |= _takes_as_float(each, register)
                fresh = [other for other in _moved_with(each, register) if other not in web]
                web.update(dict.fromkeys(fresh))
                pending += fresh
        known.update(dict.fromkeys(web, is_float))
    return known[first]


def _moved_with(instruction: Instruction, register: str) -> Iterator[str]:
    if instruction.opcode in _MOVES:
        moved = (*instruction.defs, *instruction.uses[instruction.opcode == "G_SELECT" :])
        yield from (each for each in moved if each[0] == "%" and register in moved)


def _takes_as_float(instruction: Instruction, register: str) -> bool:
    if instruction.opcode == "COPY":
        return any(name.startswith("$f") for name in instruction.defs + instruction.uses)
    if instruction.operation not in SIGNATURES:
        return False
    defs, uses = reshape.float_positions(instruction)
    return register in (*(instruction.defs[p] for p in defs), *(instruction.uses[p] for p in uses))
