"""What may be built in a function that llc has legalized already.

We have no table of all that a target can select. But whatever the function holds can be selected,
and so can another instruction with the same operation, types and banks.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from mir import Function, Instruction, IntLiteral, Operand
from mir.internal import rewriting

_Kind = tuple[object, ...]

# Where a target can compute an integer, it can load one.
_ON_INTEGERS = ("G_ADD", "G_SUB", "G_AND", "G_OR", "G_XOR", "G_SHL", "G_LSHR", "G_ICMP", "G_FCMP")


class Legality:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._has_banks = function.header.get("regBankSelected") == "true"
        is_legalized = self._has_banks or function.header.get("legalized") == "true"
        self._allows_all = not is_legalized
        self._known: set[_Kind] = set()
        for each in function.instructions() if is_legalized else ():
            self._known.add(self._kind(each))
            type = function.types.get(each.defs[0]) if each.opcode in _ON_INTEGERS else None
            if type and not type.is_vector:
                self._known.add(("G_CONSTANT", IntLiteral, type, function.bank(each.defs[0])))

    def allows(
        self, original: Instruction, results: Sequence[str], built: Iterable[Instruction]
    ) -> bool:
        if self._allows_all:
            return True
        built = list(built)
        made = {register for each in built for register in each.defs}
        # A new result takes the old one's name, and so its bank.
        pairs = list(zip(results, original.defs, strict=False))
        names = {new: old for new, old in pairs if new in made}
        bank = self._function.bank
        if self._has_banks and any(bank(names.get(new, new)) != bank(old) for new, old in pairs):
            return False
        return all(self._kind(each, names) in self._known for each in built)

    def _kind(self, instruction: Instruction, names: Mapping[str, str] | None = None) -> _Kind:
        function = self._function
        registers = [(names or {}).get(each, each) for each in instruction.virtuals]
        # A target may take only a literal for some operand, as in a shift of a vector.
        literals = [rewriting.constant_bits(function, use) is None for use in instruction.uses]
        return (
            instruction.operation,
            *map(_without_value, instruction.immediates),
            *(function.types.get(each) for each in registers),
            *map(function.bank, registers),
            *literals,
            *instruction.memory,
        )


def _without_value(immediate: Operand) -> object:
    """Any integer can be made where one can. That is not so of floats, predicates or masks."""
    return IntLiteral if isinstance(immediate, IntLiteral) else immediate
