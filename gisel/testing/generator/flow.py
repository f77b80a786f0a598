"""What the writers of branches and of loops share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from gisel.testing.generator import conditions
from gisel.testing.generator.conditions import Guard, Number
from gisel.testing.generator.operands import Operands
from gisel.testing.generator.recipes import RECIPES, architecture, is_float_operation, write
from mir import LLT
from mir.internal import SIGNATURES

STRUCTURED = "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.{}), {}"


class Flow:
    """`fill` writes a few operations, or nested regions, at the end of the listing."""

    def __init__(
        self, at: Operands, operations: Sequence[str], fill: Callable[[], None], *, is_wave: bool
    ) -> None:
        self.at, self.draws, self.listing = at, at.draws, at.listing
        self.operations, self.fill = operations, fill
        self.is_wave = is_wave  # then its branches are AMDGPU's structured ones
        self.mask_type = LLT(at.listing.target.wave_size or 64)

    def variable(self, *, is_tested: bool = True) -> Number:
        at = self.at
        is_float = is_float_operation(self.draws.pick(self.operations))
        type = (at.float_type() if is_float else at.int_type()).with_lanes(at.lanes())
        return Number((at.varying if is_tested else at.value)(type, is_float), is_float)

    def updated(self, number: Number) -> str:
        """Another value of its type, which is most often made of it."""
        register, is_float = number
        fitting = [name for name in self.operations if _keeps_type(name, is_float)]
        if not fitting or self.draws.chance(15):
            return self.at.value(self.at.types[register], is_float)
        return write(self.at, self.draws.pick(fitting), like=register)[0]

    def guard(self, number: Number) -> Guard:
        """A branch's test of the value, or if that is a vector, of some scalar.

        It also lists values that were made of the subject beforehand, which the test may bear on.
        """
        at, draws = self.at, self.draws
        if at.types[number.register].is_vector:
            return conditions.condition(at, None, number.is_float)
        subject, related = number, number
        if self.is_wave and draws.chance(40):
            related = conditions.read_across_lanes(at, number)
            if draws.chance(40):
                subject, related = related, number
        elif draws.chance(25):
            related = conditions.detour(at, number)
        guard = conditions.condition(at, *subject)
        guard.tested += [related, related]
        return guard

    def use(self, guard: Guard) -> None:
        conditions.use(self.at, guard)
        if self.is_wave and self.draws.chance(20):
            conditions.read_across_lanes(self.at, guard.tested[0])

    def branch(self, block: int, condition: str, if_true: int, if_false: int) -> None:
        self.listing.write(f"G_BRCOND {condition}, %bb.{if_true}", block)
        if if_false != block + 1 or not self.draws.chance(30):
            self.jump(block, if_false)

    def jump(self, block: int, target: int) -> None:
        self.listing.write(f"G_BR %bb.{target}", block)

    def phi(self, register: str, incoming: Sequence[tuple[str, int]], block: int) -> None:
        pairs = ", ".join(f"{value}, %bb.{source}" for value, source in incoming)
        self.listing.blocks[block].insert(0, f"{self.listing.definition(register)} = G_PHI {pairs}")

    def merge(self, incoming: Sequence[tuple[str, int]]) -> str:
        """A phi in the latest block."""
        merged = self.listing.register(self.at.types[incoming[0][0]])
        self.phi(merged, incoming, self.listing.block)
        self.at.scope.append(merged)
        self.at.unused[merged] = None
        return merged


@functools.cache
def _keeps_type(operation: str, is_float: bool) -> bool:
    """Whether the operation can update a variable."""
    signature = SIGNATURES.get(operation)
    slots = (("F",),) if is_float else (("I",), ("T",))
    return (
        signature is not None
        and operation not in (*RECIPES, "G_BSWAP", "G_FPOWI")
        and not architecture(operation)
        and signature.results in slots
        and signature.operands[:1] == signature.results
    )
