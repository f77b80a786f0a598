"""The two questions that the search puts to the solver. This module needs the `prove` extra."""

from __future__ import annotations

from collections.abc import Iterable

from gisel.audit.slicing import behind
from gisel.smt.witness import find_snan
from mir import Builder, Environment, Function, Instruction

_SECONDS = 2.0


def is_never_snan(
    function: Function, register: str, user: Instruction | None, env: Environment
) -> bool:
    """Whether it is proved that the register is no sNaN wherever `user` reads it.

    The solver models one thread, but others write memory too. So here a load gives any value.
    """
    twin, probe = _with_probe(function, register, user)
    _cut_down(twin, probe)
    builder = Builder(twin)
    for instruction in list(twin.instructions()):
        if _is_load(instruction):
            if not all(result in twin.types for result in instruction.defs):
                return False
            for result in instruction.defs:
                builder.replace_uses(result, _any_value(builder.before(instruction), result))
            builder.erase(instruction)
    return find_snan(twin, probe, env, _SECONDS).impossible


def _is_load(instruction: Instruction) -> bool:
    return any(access.is_load for access in instruction.memory) or "LOAD" in instruction.opcode


def _cut_down(function: Function, probe: str) -> None:
    """Erases the stores, and all else that neither the probe nor a branch rests on."""
    instructions = list(function.instructions())
    fixed = (each for each in instructions if not _only_gives_or_stores(function, each))
    needed = behind(function, [function.definitions[probe], *fixed], _is_load)
    builder = Builder(function)
    for instruction in reversed(instructions):
        if instruction not in needed:
            builder.erase(instruction)


def _only_gives_or_stores(function: Function, instruction: Instruction) -> bool:
    if not instruction.opcode.startswith("G_") or instruction.implicit_defs:
        return False
    if not instruction.defs:
        return bool(instruction.memory)
    return all(register in function.types for register in instruction.defs)


def with_any_values(function: Function, registers: Iterable[str]) -> Function:
    """A copy of the function in which each of these results may be anything."""
    twin = function.copy()
    builder = Builder(twin)
    for register in registers:
        source = twin.definitions[register]
        unused = builder.new_register(twin.types[register])
        builder.update(source, results=[unused if r == register else r for r in source.defs])
        builder.build("COPY", register, _any_value(builder.after(source), register))
    return twin


def _any_value(builder: Builder, like: str) -> str:
    type = builder.function.types[like]
    return builder.build("G_FREEZE", type, builder.build("G_IMPLICIT_DEF", type))


def snan_inputs(
    function: Function, register: str, user: Instruction | None, env: Environment
) -> dict[str, int] | None:
    """Inputs that make it one under some choices, which need not be the default ones."""
    return find_snan(*_with_probe(function, register, user), env, _SECONDS).inputs


def _with_probe(
    function: Function, register: str, user: Instruction | None
) -> tuple[Function, str]:
    """A copy of the function, in which a new register takes the value at the place in question."""
    twin = function.copy()
    place = twin.definitions[user.defs[0] if user else register]
    return twin, Builder(twin).after(place).build("COPY", twin.types[register], register)
