"""The questions that the search puts to the solver. This module needs the `prove` extra."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from analysis import Facts
from gisel.audit.slicing import behind, nearest_steps
from gisel.smt.witness import find_snan
from mir import Builder, Environment, Function, Instruction
from mir.interpreter.internal import undefined_registers

_SECONDS = 2.0
_MOST_UNDEFINED = 16
_WINDOW = 40  # instructions


def is_made_quiet(facts: Facts, register: str) -> bool:
    """Whether it is proved that the last few steps to a value give no sNaN, whatever they are fed.

    This knows of no branch, so it works in a loop, and in a function of any size.
    """
    function = facts.function
    steps = nearest_steps(function, register, _WINDOW)
    names = dict.fromkeys(name for step in steps for name in step.virtuals)
    if not steps or any(facts.fact(name).may_be_undef for name in names):
        return False  # each use of an undefined value may see another
    window = Function(
        function.name,
        function.header,
        function.target,
        function.mode,
        function.ir,
        function.module_ir,
    )
    window.types = {name: function.types[name] for name in names}
    window.next_register = function.next_register
    block = window.append_block(0, ["  bb.0:"], 0)
    for step in steps:
        twin = attrs.evolve(step, block=block)
        block.link(twin, block.last)
        window.definitions.update(dict.fromkeys(twin.writes, twin))
    builder = Builder(window)
    for name in names:
        if name not in window.definitions:
            builder.build("COPY", name, _any_value(builder.at_start(block), name))
    return find_snan(window, register, facts.env, _SECONDS).impossible


def is_never_snan(facts: Facts, register: str, user: Instruction | None) -> bool:
    """Whether it is proved that the register is no sNaN wherever `user` reads it.

    The solver models one thread, but others write memory too. So here a load gives any value.
    """
    if is_made_quiet(facts, register):
        return True
    twin, probe = _with_probe(facts.function, register, user)
    _cut_down(twin, probe)
    if _has_much_undefined(twin):
        return False
    builder = Builder(twin)
    for instruction in list(twin.instructions()):
        if _is_load(instruction):
            if not all(result in twin.types for result in instruction.defs):
                return False
            for result in instruction.defs:
                builder.replace_uses(result, _any_value(builder.before(instruction), result))
            builder.erase(instruction)
    return find_snan(twin, probe, facts.env, _SECONDS).impossible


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
    twin, probe = _with_probe(function, register, user)
    return None if _has_much_undefined(twin) else find_snan(twin, probe, env, _SECONDS).inputs


def _has_much_undefined(function: Function) -> bool:
    """Each use of such a value is encoded afresh. Just stating the question can take minutes."""
    return len(undefined_registers(function)) > _MOST_UNDEFINED


def _with_probe(
    function: Function, register: str, user: Instruction | None
) -> tuple[Function, str]:
    """A copy of the function, in which a new register takes the value at the place in question."""
    twin = function.copy()
    place = twin.definitions[user.defs[0] if user else register]
    return twin, Builder(twin).after(place).build("COPY", twin.types[register], register)
