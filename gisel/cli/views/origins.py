"""Follows a possible signaling NaN back to where it enters a function."""

from __future__ import annotations

import collections
from collections.abc import Collection

from analysis import Facts
from mir import Instruction


def path_to_source(
    facts: Facts, register: str, floats: Collection[str], seen_signaling: Collection[str]
) -> list[str]:
    """A shortest chain of registers, from a source to this one, that the sNaN may pass through."""
    user_of: dict[str, str | None] = {register: None}
    queue = collections.deque([register])
    while queue:
        source = queue.popleft()
        carriers = _carriers(facts, source, floats, seen_signaling)
        if not carriers:
            break
        for carrier in carriers:
            if carrier not in user_of:
                user_of[carrier] = source
                queue.append(carrier)
    path = [source]
    while user := user_of[path[-1]]:
        path.append(user)
    return path


def _carriers(
    facts: Facts, register: str, floats: Collection[str], seen_signaling: Collection[str]
) -> list[str]:
    """The operands that an sNaN in the register may be made of, by the best evidence there is."""
    derivation = facts.derivation(register)
    if derivation.rule is None or _reads_memory(derivation.instruction):
        return []
    operands = {use.register: use.lanes.common for use in derivation.operands}
    signaling = [name for name, fact in operands.items() if fact.format and not fact.never_snan]
    return (
        [name for name in signaling if name in seen_signaling]
        or [name for name in signaling if name in floats]
        # It is put together from other bits, such as the halves of a double.
        or [
            name
            for name, fact in operands.items()
            if fact.width > 1 and fact.value is None and not (name in floats and fact.never_snan)
        ]
    )


def _reads_memory(instruction: Instruction | None) -> bool:
    return instruction is not None and (bool(instruction.memory) or "LOAD" in instruction.opcode)


def source_in_words(facts: Facts, register: str) -> str:
    derivation = facts.derivation(register)
    instruction, premise = derivation.instruction, derivation.premise
    if instruction is None:
        return f"{register}, which has no single definition"
    if _reads_memory(instruction):
        return "a load"
    if premise and instruction.uses and instruction.uses[0].startswith("$"):
        return f"{instruction.uses[0]} ({premise})"
    return f"{instruction.operation}{'' if derivation.rule else ', which has no rule'}"
