"""One instruction as a predicate or a lowering sees it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import attrs

from legalizer.report import Report, Saving, Step
from mir import (
    LLT,
    Builder,
    Environment,
    FPClass,
    Function,
    Instruction,
    MirError,
    OperandLike,
    Target,
)
from mir.internal import SIGNATURES, Edit, Signature, register_slots

if TYPE_CHECKING:
    from analysis import Fact, Facts

MathMode = Literal["native", "library"]


@attrs.define(eq=False)
class Job:
    """What all the sites of one function share."""

    function: Function
    facts: Facts
    math: MathMode
    report: Report
    builder: Builder
    wants_quiet: dict[Instruction, None] = attrs.Factory(dict)
    steps: dict[Instruction, Step] = attrs.Factory(dict)
    renamed: dict[Instruction, str] = attrs.Factory(dict)
    postponed: list[Callable[[], None]] = attrs.Factory(list)  # by the lowering that is running
    edits: int = 0
    operations: set[str] = attrs.Factory(set)  # all that the function has had
    # Of one application of the rules: what it has built, and what it has learnt of the rest.
    new: set[Instruction] = attrs.Factory(set)
    free_extensions: dict[int, dict[str, frozenset[str]]] = attrs.Factory(dict)  # by wide width
    float_carriers: dict[str, bool] = attrs.Factory(dict)

    def observe(self, edit: Edit) -> None:
        self.edits += 1
        if edit.instruction is not None:
            self.operations.add(edit.instruction.operation)


@attrs.define(eq=False)
class Site:
    """The instruction, its surroundings, and the means to replace it.

    Replacements take effect together, once every instruction has been lowered. So the facts of
    an operand are always those that the input gave it, in whatever order the rules run.
    """

    instruction: Instruction
    _job: Job

    @property
    def function(self) -> Function:
        return self._job.function

    @property
    def target(self) -> Target:
        return self._job.function.target

    @property
    def facts(self) -> Facts:
        return self._job.facts

    @property
    def env(self) -> Environment:
        return self._job.facts.env

    @property
    def math(self) -> MathMode:
        return self._job.math

    @property
    def builder(self) -> Builder:
        """When a lowering starts, its cursor is just before the instruction."""
        return self._job.builder

    @property
    def operation(self) -> str:
        return self.instruction.operation

    @property
    def uses(self) -> tuple[str, ...]:
        return self.instruction.uses

    @property
    def flags(self) -> tuple[str, ...]:
        return self.instruction.flags

    @property
    def type(self) -> LLT:
        """That of the first result or, if there is none, of the first operand."""
        registers = self.instruction.defs or self.uses
        if not registers:
            raise self.error("it has no register to take a type from")
        return self.type_of(registers[0])

    @property
    def types(self) -> tuple[LLT, ...]:
        """By LLVM's type indices: a shift has that of its value, and then that of its amount."""
        registers = zip(
            type_indices(self.instruction), self.instruction.defs + self.uses, strict=True
        )
        return tuple(map(self.type_of, dict(registers).values()))

    def type_of(self, register: str) -> LLT:
        if register not in self.function.types:
            raise self.error(f"{register} has no generic type")
        return self.function.types[register]

    def fact(self, register: str) -> Fact:
        """What holds here of an operand's lanes, less what this instruction's flags rule out."""
        fact = self.facts.at(self.instruction, register)
        if "nnan" in self.flags:
            fact = fact.without(FPClass.NAN)
        return fact.without(FPClass.INF) if "ninf" in self.flags else fact

    def build(
        self, operation: str, type: LLT, *operands: OperandLike, flags: Iterable[str] = ()
    ) -> str:
        """A new instruction with one result, which is legalized in its turn."""
        return self.builder.build(operation, type, *operands, flags=flags)

    def fixed(self, register: str) -> str:
        """An operand, made to hold the same value at each of several uses."""
        is_undef = self.fact(register).may_be_undef or register in self.instruction.undef_uses
        return self.build("G_FREEZE", self.type_of(register), register) if is_undef else register

    def become(self, operation: str) -> None:
        """Changes only the instruction's operation, to one that is taken to be legal."""
        self._job.renamed[self.instruction] = operation

    def require_quiet(self, result: str | None = None) -> None:
        """No operand of this instruction, or of the new one with this result, may be an sNaN.

        That instruction is taken to be legal. Canonicalizes are placed when all are known.
        """
        instruction = self.instruction if result is None else self.function.definition(result)
        if instruction is None:
            raise ValueError(f"no instruction defines {result}")
        self._job.wants_quiet[instruction] = None

    def afterwards(self, edit: Callable[[], None]) -> None:
        """Has an edit made when the other instructions have had their turn, the latest first.

        This is for new blocks, since each edit of control flow starts the analysis afresh. What the
        lowering builds is legalized only then, and may read registers that the edit defines.
        """
        self._job.postponed.append(edit)

    def saved(self, what: str, because: str) -> None:
        """Tells the report, as in `site.saved("the NaN select", "%3 is never NaN")`."""
        self._job.report.savings.append(Saving(self.instruction.line, what, because))

    def error(self, cause: str) -> MirError:
        """An error to raise, which names the instruction."""
        types = self.function.types
        typed = [types[register] for register in self.instruction.virtuals if register in types]
        of_types = " of " + " and ".join(map(str, dict.fromkeys(typed))) if typed else ""
        return self.function.error(
            self.instruction, f"cannot legalize {self.operation}{of_types}: {cause}"
        )


def type_indices(instruction: Instruction) -> tuple[int, ...]:
    """For each def and then each use. Those that must have one type share an index."""
    counts = len(instruction.defs), len(instruction.uses)
    if instruction.is_phi:
        return (0,) * sum(counts)
    return _type_indices(SIGNATURES.get(instruction.operation), *counts)


@functools.lru_cache(maxsize=1024)
def _type_indices(signature: Signature | None, defs: int, uses: int) -> tuple[int, ...]:
    results, operands = (
        register_slots(signature, defs, uses) if signature else ([""] * defs, [""] * uses)
    )
    names = [slot if slot.isupper() else place for place, slot in enumerate(results + operands)]
    return tuple(map(list(dict.fromkeys(names)).index, names))


Predicate = Callable[[Site], bool]

Results = str | Sequence[str] | None

# A lowering returns the registers that now hold the results. One that returns None has called
# `become` or has edited the function itself; if it did neither, the next rule is tried.
Lowering = Callable[[Site], Results]
