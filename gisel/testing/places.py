"""Runs a function with a watch on every place that the analysis has a fact for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import attrs

from analysis import Facts, Lanes
from mir import Block, Instruction
from mir.interpreter import Program, UndefinedBehaviour, Value
from mir.interpreter.internal import Code, can_part


@attrs.frozen(eq=False)
class Place:
    """A register where it is defined, or where an instruction reads it under some guard."""

    register: str
    lanes: Lanes
    reader: Instruction | None = None
    source: int | None = None  # for a phi's operand, the block that it comes from

    @property
    def where(self) -> str:
        if self.reader is None:
            return ""
        edge = "" if self.source is None else f", coming from bb.{self.source}"
        return f" where `{self.reader}` reads it in bb.{self.reader.block.number}{edge}"


class Watched(Program):
    """Notes in `seen` each value at each place, and in `entered` each block that is run."""

    def __init__(self, facts: Facts) -> None:
        function, env = facts.function, facts.env
        super().__init__(function, nan_model=env.nan_model, minnum=env.minnum)
        self.seen: dict[tuple[Place, Value], None] = {}
        self.entered: dict[int, None] = {}
        self._watched: dict[int, Code] = {}
        facts.all()
        self.definitions = {name: Place(name, facts.lanes(name)) for name in function.types}
        self.unreached = {each.number for each in function.blocks if not facts.is_reached(each)}
        self.readings: dict[Instruction, list[Place]] = {}
        for block in function.blocks[1:]:
            if block.number not in self.unreached:
                for place in self._narrowed_in(block, facts):
                    assert place.reader
                    self.readings.setdefault(place.reader, []).append(place)

    def _narrowed_in(self, block: Block, facts: Facts) -> Iterator[Place]:
        """Only the facts that differ from the definition's need a watch of their own."""
        for instruction in block:
            places: list[Place] = []
            if not instruction.is_phi:
                registers = [each for each in instruction.uses if each in self.definitions]
                for register in dict.fromkeys(registers):
                    places.append(
                        Place(register, facts.lanes_at(instruction, register), instruction)
                    )
            elif instruction.defs[0] in self.definitions:
                uses = facts.derivation(instruction.defs[0]).operands
                for use, (_, source) in zip(uses, instruction.incoming, strict=False):
                    places.append(Place(use.register, use.lanes, instruction, source))
            for place in places:
                is_read = place.register not in instruction.undef_uses
                if is_read and place.lanes is not self.definitions[place.register].lanes:
                    yield place

    def observe(self, instruction: Instruction, register: str, value: Value) -> None:
        if register in self.definitions:
            self.seen[self.definitions[register], value] = None

    def code(self, block: int) -> Code:
        if block not in self._watched:
            code = super().code(block)
            phis = {
                source: [(phi, self._watching(phi, read, source)) for phi, read in readers]
                for source, readers in code.phis.items()
            }
            steps = [(each, self._watching(each, step, None)) for each, step in code.steps]
            self._watched[block] = attrs.evolve(code, phis=phis, steps=steps)
        self.entered[block] = None
        return self._watched[block]

    def _watching(
        self, instruction: Instruction, step: Callable[..., Any], source: int | None
    ) -> Any:
        places = [each for each in self.readings.get(instruction, ()) if each.source == source]
        is_uniform = instruction.opcode in ("G_BRCOND", "G_BRJT")
        is_uniform = is_uniform and not can_part(self.function, instruction)
        if not places and not is_uniform:
            return step

        def watched(values: dict[str, Value]) -> Any:
            for place in places:
                self.seen[place, values[place.register]] = None
            if is_uniform:
                self._require_agreement(instruction.uses[-1])
            return step(values)

        return watched

    def _require_agreement(self, register: str) -> None:
        """Only a structured branch may depend on the lane, so no real wave has such inputs."""
        wave = self.running.machine.wave if self.running.machine else []
        if wave[1:] and len({each.values.get(register) for each in wave if each.is_active}) > 1:
            raise UndefinedBehaviour("the lanes of a wave disagree on a uniform branch")
