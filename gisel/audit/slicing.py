"""Finds the part of a function that a few values rest on. Most of a kernel is not in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from mir import Function, Instruction
from mir.internal import ssa_graph
from mir.interpreter.internal import SEMANTICS, Kind, Role, role_of

_MAY_FAULT = ("G_SDIV", "G_UDIV", "G_SREM", "G_UREM", "G_SDIVREM", "G_UDIVREM")


def behind(
    function: Function,
    roots: Iterable[Instruction],
    is_source: Callable[[Instruction], bool] = lambda _: False,
) -> set[Instruction]:
    """The roots and all that they are computed from, as far back as any source."""
    found = set(roots)
    pending = list(found)
    while pending:
        instruction = pending.pop()
        for register in () if is_source(instruction) else instruction.reads:
            definition = function.definition(register)
            if definition is not None and definition not in found:
                found.add(definition)
                pending.append(definition)
    return found


def nearest_steps(function: Function, register: str, most: int) -> list[Instruction]:
    """The last instructions on the way to a value, each after those that it reads.

    None is a phi, so all of them speak of one trip through any loop.
    """
    import networkx as nx

    steps: dict[Instruction, None] = {}
    names = [register]
    for name in names:
        source = function.definition(name)
        if source is None or source in steps or not _is_arithmetic(function, source):
            continue
        if len(steps) < most or not source.reads:
            steps[source] = None
            names += source.reads
    ordered = map(function.definition, nx.topological_sort(ssa_graph(steps)))
    return list(dict.fromkeys(each for each in ordered if each and each in steps))


def _is_arithmetic(function: Function, instruction: Instruction) -> bool:
    """Whether it rests on its operands' values alone. A freeze also sees if they are poison."""
    semantics = SEMANTICS.get(instruction.operation)
    return (
        semantics is not None
        and semantics.kind is not Kind.EFFECT
        and not (instruction.is_phi or instruction.opcode == "G_FREEZE")
        and "CONVERGENT" not in instruction.opcode
        and all(name in function.types for name in instruction.defs + instruction.uses)
    )


def to_run(function: Function, wanted: Iterable[Instruction]) -> set[Instruction]:
    """What must be run to give these their values, and to end as a whole run does."""
    effects = (each for each in function.instructions() if _affects_the_run(function, each))
    return behind(function, [*wanted, *effects])


def _affects_the_run(function: Function, instruction: Instruction) -> bool:
    if any(register[0] == "$" for register in instruction.defs) or instruction.implicit_defs:
        return True
    if semantics := SEMANTICS.get(instruction.operation):
        return semantics.kind in (Kind.EFFECT, Kind.BRANCH) or instruction.opcode in _MAY_FAULT
    # What an unknown store writes is never read back.
    return role_of(function, instruction) not in (Role.READ, Role.FUNCTION, Role.EFFECT)
