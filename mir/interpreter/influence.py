"""Which registers' choices can bear on what a run shows. This looks at the code, not at a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter import effects
from mir.interpreter.registers import overlap
from mir.interpreter.registry import SEMANTICS, Kind, Nans

MEMORY = "memory"  # in place of a register: whatever is stored

_DECISIVE = {f"G_{sign}{stem}" for sign in "SU" for stem in ("DIV", "REM", "DIVREM", "DIVFIX")}
_DECISIVE |= {"G_SDIVFIXSAT", "G_UDIVFIXSAT", "G_BRJT", "G_BRINDIRECT"}
_PASSING = ("COPY", "G_PHI", "G_SELECT", "G_FREEZE")  # these hand a float on as it is


def is_float_operation(instruction: Instruction) -> bool:
    semantics = SEMANTICS.get(instruction.operation)
    return semantics is not None and semantics.floats is not None


def _ignores_payloads(instruction: Instruction) -> bool:
    """Whether it cannot tell two quiet NaNs apart, nor two signaling ones."""
    semantics = SEMANTICS.get(instruction.operation)
    rules = semantics.floats if semantics else None
    if rules is None or "i" in rules.signature.partition("->")[0]:
        return False
    return rules.nans is not Nans.KERNEL


class Influence:
    def __init__(self, function: Function) -> None:
        self._function, self._arch = function, function.target.arch
        self._control: list[str] = []  # what decides the path, an address, or undefined behaviour
        self._stored: list[str] = []
        self._writers: list[tuple[str, Instruction]] = []  # of physical registers
        self._cones: dict[tuple[str, ...], dict[str, bool]] = {}
        for instruction in function.instructions():
            self._study(instruction)

    def _study(self, instruction: Instruction) -> None:
        written = (*instruction.defs, *instruction.implicit_defs)
        self._writers += [(name, instruction) for name in written if name[0] == "$"]
        semantics, types = SEMANTICS.get(instruction.operation), self._function.types
        if effects.is_call(self._function, instruction):
            self._control += [*self._operands(instruction), MEMORY]
        elif instruction.opcode == "G_STORE":
            self._stored.append(instruction.uses[0])
            self._control.append(instruction.uses[1])
        elif instruction.form.targets or instruction.operation in _DECISIVE:
            self._control += instruction.reads
        elif semantics and semantics.kind is Kind.EFFECT and instruction.opcode != "G_FREEZE":
            self._control += instruction.reads
            if not instruction.opcode.endswith("LOAD"):  # an atomic makes choices as it stores
                self._stored += [name for name in instruction.writes if name in types]

    def _operands(self, instruction: Instruction) -> Iterator[str]:
        yield from instruction.uses
        yield from instruction.implicit_uses
        if instruction.memory or effects.is_call(self._function, instruction):
            yield MEMORY

    def cone(self, roots: tuple[str, ...]) -> dict[str, bool]:
        """The sites of the choices that may matter, each with whether a NaN's payload does."""
        if roots not in self._cones:
            found = {"": True}  # the site of an instruction that has no result
            pending = [(name, True) for name in (*roots, *self._control)]
            while pending:
                name, needs_bits = pending.pop()
                if name not in found or (needs_bits and not found[name]):
                    found[name] = needs_bits
                    pending += self._sources(name, needs_bits)
            self._cones[roots] = found
        return self._cones[roots]

    def _sources(self, name: str, needs_bits: bool) -> Iterator[tuple[str, bool]]:
        if name == MEMORY:
            yield from ((stored, True) for stored in self._stored)
            return
        for source in self._definitions(name):
            if source.defs and source.defs[0] != name:  # a choice is filed under the first result
                yield source.defs[0], True
            is_passed = source.opcode in _PASSING or (
                is_float_operation(source) and source.opcode != "G_FCOPYSIGN"
            )
            wanted = (needs_bits or not is_passed) and not _ignores_payloads(source)
            for index, operand in enumerate(self._operands(source)):
                yield operand, wanted or (source.opcode == "G_SELECT" and not index)

    def _definitions(self, name: str) -> Iterable[Instruction]:
        if name[0] == "$":
            return [each for written, each in self._writers if overlap(self._arch, written, name)]
        source = self._function.definitions.get(name)
        return [source] if source else []

    def downstream(self, sites: Iterable[str]) -> Iterator[Instruction]:
        """The instructions that read something computed at these sites."""
        wanted, reached = set(sites), set[Instruction]()
        pending = [
            name
            for site in wanted
            for each in self._definitions(site or "%")
            for name in each.writes
        ]
        is_everywhere = any(site[:1] != "%" for site in wanted)
        while pending and not is_everywhere:
            for user in self._function.users(pending.pop()):
                if user not in reached:
                    reached.add(user)
                    pending += user.writes
        # A value may also travel through memory or a physical register.
        carriers = [user for user in reached if not user.writes]
        readers = [
            each
            for each in self._function.instructions()
            if each.writes and (each.memory or any(use[0] == "$" for use in each.uses))
        ]
        if is_everywhere or any(
            self._may_feed(carrier, reader) for carrier in carriers for reader in readers
        ):
            yield from self._function.instructions()
        else:
            yield from reached

    def _may_feed(self, carrier: Instruction, reader: Instruction) -> bool:
        is_earlier = carrier.line <= reader.line or len(self._function.blocks) > 1
        if carrier.memory:
            return is_earlier and bool(reader.memory)
        is_argument = reader.block is self._function.blocks[0] and reader.line < carrier.line
        return bool(carrier.defs) and not reader.memory and not is_argument
