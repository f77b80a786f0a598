"""Lays out a random function: straight code, branches and loops, nested a little."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

import gisel.testing.generator.shapes  # noqa: F401
from gisel.testing.generator.listing import Listing
from gisel.testing.generator.operands import Operands
from gisel.testing.generator.recipes import (
    RECIPES,
    architecture,
    drawable_operations,
    is_float_operation,
    write,
)
from gisel.verify.draws import Draws
from mir import LLT, S1, S8, Function, Target
from mir.opcodes import SIGNATURES

TARGETS = (
    *(Target("amdgcn-amd-amdhsa", cpu) for cpu in ("gfx900", "gfx900", "gfx700", "gfx803")),
    *(Target("amdgcn-amd-amdhsa", cpu) for cpu in ("gfx1030", "gfx1100", "gfx950", "gfx1200")),
    Target("amdgcn-mesa-mesa3d", "gfx600"),
    Target("aarch64-linux-gnu"),
    Target("aarch64-linux-gnu", features=("+fullfp16",)),
    Target("nvptx64-nvidia-cuda", "sm_80"),
    Target("nvptx64-nvidia-cuda", "sm_70"),
    Target("riscv64"),
)
# What a canonicalize is placed among. These get functions of their own, to try the legalizer.
_NEAR_MIN_AND_MAX = re.compile(
    r"G_(F(MIN|MAX)(NUM|IMUM|IMUMNUM)|FNEG|FABS|FCOPYSIGN|FCANONICALIZE|FADD|FMUL|SELECT|FPEXT"
    r"|FPTRUNC|FREEZE|LOAD|STORE|SHUFFLE_VECTOR|\w+_VECTOR_ELT)|COPY"
)
_GLUE = ("G_SELECT", "G_FREEZE", "G_STORE", "G_LOAD")
_DEEPEST = 2


def random_function(
    draws: Draws,
    operations: Sequence[str] | None = None,
    targets: Sequence[Target] | None = None,
    *,
    size: int = 6,
    vectors: bool = True,
    control_flow: bool = True,
) -> Function:
    """A function with up to `size` of the operations, and whatever gives them their operands."""
    drawable = (*drawable_operations(), "G_STORE")
    if operations is not None and (unknown := set(operations) - set(drawable)):
        raise ValueError(f"{min(unknown)} needs a rule, a signature and interpreter semantics")
    wanted = drawable if operations is None else tuple(operations)
    choices = [target for target in targets or TARGETS if _themes(wanted, target.arch)]
    if not choices:
        raise ValueError("none of the targets has any of the operations")
    target = draws.pick(choices)
    themes = _themes(wanted, target.arch)
    theme = draws.pick(themes) if operations is None else themes[0]
    if operations is None and draws.chance(30):
        theme += _GLUE * (1 + len(theme) // 16)
    at = Operands(Listing(draws, target), vectors=vectors)
    at.listing.start_block()
    _Regions(at, theme, size).sequence(0 if control_flow else _DEEPEST, size)
    for register in dict.fromkeys(at.scope):
        if register in at.unused or (draws.chance(5) and not at.types[register].is_vector):
            at.listing.give_back(register)
    return at.listing.finish()


@functools.lru_cache(64)
def _themes(operations: tuple[str, ...], arch: str) -> list[tuple[str, ...]]:
    """Sets to draw one function's operations from. The first has all that the target has."""
    generic = tuple(name for name in operations if not architecture(name))
    own = tuple(name for name in operations if architecture(name) == arch)
    floats = tuple(filter(is_float_operation, generic))
    integers = tuple(name for name in generic if not is_float_operation(name))
    near = tuple(filter(_NEAR_MIN_AND_MAX.fullmatch, generic))
    extremes = tuple(name for name in near if name.endswith("NUM"))
    return list(
        filter(None, (generic + own, floats, floats, integers, integers, own, near + 2 * extremes))
    )


@functools.cache
def _keeps_type(operation: str, is_float: bool) -> bool:
    """Whether the operation can update a loop's variable."""
    signature = SIGNATURES.get(operation)
    slots = (("F",),) if is_float else (("I",), ("T",))
    return (
        signature is not None
        and operation not in (*RECIPES, "G_BSWAP", "G_FPOWI")
        and not architecture(operation)
        and signature.results in slots
        and signature.operands[:1] == signature.results
    )


class _Regions:
    def __init__(self, at: Operands, operations: tuple[str, ...], size: int) -> None:
        self.at, self.draws, self.listing = at, at.draws, at.listing
        self.operations, self.budget = operations, size

    def sequence(self, depth: int, most: int) -> None:
        draws = self.draws
        for index in range(most):
            if self.budget <= 0 or (index and not draws.chance(85)):
                return
            self.budget -= 1
            kind = draws.below(12) if depth < _DEEPEST else 0
            if kind < 10:
                write(self.at, draws.pick(self.operations))
            else:
                (self.branch if kind == 10 else self.loop)(depth + 1)

    def _variable(self) -> tuple[LLT, bool]:
        at = self.at
        is_float = is_float_operation(self.draws.pick(self.operations))
        return (at.float_type() if is_float else at.int_type()).with_lanes(at.lanes()), is_float

    def _update(self, register: str, is_float: bool) -> str:
        fitting = [name for name in self.operations if _keeps_type(name, is_float)]
        if not fitting or self.draws.chance(15):
            return self.at.value(self.at.types[register], is_float)
        return write(self.at, self.draws.pick(fitting), like=register)[0]

    def _phi(self, register: str, incoming: list[tuple[str, int]], block: int) -> None:
        pairs = ", ".join(f"{value}, %bb.{source}" for value, source in incoming)
        self.listing.blocks[block].insert(0, f"{self.listing.definition(register)} = G_PHI {pairs}")

    def branch(self, depth: int) -> None:
        """An if, perhaps with an else. The arms work on the value that was tested."""
        at, listing, draws = self.at, self.listing, self.draws
        type, is_float = self._variable()
        subject = at.value(type, is_float)
        condition = at.condition(None if type.is_vector else subject, is_float)
        head, outer = listing.block, len(at.scope)
        has_else = draws.chance(50)
        incoming, starts = [] if has_else else [(subject, head)], []
        for _ in range(1 + has_else):
            starts.append(listing.start_block())
            self.sequence(depth, draws.below(3))
            value = self._update(subject, is_float) if draws.chance(70) else subject
            incoming.append((value, listing.block))
            del at.scope[outer:]
        join = listing.start_block()
        taken, other = (starts[0], starts[1] if has_else else join)[:: draws.pick((1, -1))]
        listing.write(f"G_BRCOND {condition}, %bb.{taken}", head)
        listing.write(f"G_BR %bb.{other}", head)
        if has_else:
            listing.write(f"G_BR %bb.{join}", incoming[0][1])
        merged = listing.register(type)
        self._phi(merged, incoming, join)
        at.scope.append(merged)
        at.unused[merged] = None

    def loop(self, depth: int) -> None:
        """A loop of a few rounds, which its variables may end sooner, at the top or the bottom."""
        at, listing, draws = self.at, self.listing, self.draws
        variables = [self._variable() for _ in range(draws.between(1, 2))]
        starts = [at.value(type, is_float) for type, is_float in variables]
        zero, one, rounds = (
            listing.define(S8, f"G_CONSTANT i8 {n}") for n in (0, 1, draws.pick((2, 3, 5, 9)))
        )
        entry, header = listing.block, listing.start_block()
        counter, *phis = map(listing.register, [S8, *(type for type, _ in variables)])
        at.scope += phis
        leave = None
        if draws.chance(30):
            leave = self._test_variable(phis[0], variables[0][1])
            outer = len(at.scope)
            listing.start_block()
        self.sequence(depth, draws.below(3))
        pairs = zip(phis[:: draws.pick((1, 1, -1))], phis, variables, strict=True)
        # Variables of one type sometimes trade places.
        updated = [
            self._update(source if at.types[source] is type else phi, is_float)
            for source, phi, (type, is_float) in pairs
        ]
        counted = listing.define(S8, f"G_ADD {counter}, {one}")
        again = listing.define(S1, f"G_ICMP intpred(ult), {counted}, {rounds}")
        if draws.chance(30):
            test = self._test_variable(updated[0], variables[0][1])
            again = listing.define(S1, f"G_AND {again}, {test}")
        listing.write(f"G_BRCOND {again}, %bb.{header}")
        latch, after = listing.block, listing.start_block()
        for phi, start, end in zip(
            (counter, *phis), (zero, *starts), (counted, *updated), strict=True
        ):
            self._phi(phi, [(start, entry), (end, latch)], header)
        if leave:
            listing.write(f"G_BRCOND {leave}, %bb.{after}", header)
            del at.scope[outer:]
        at.unused.update(dict.fromkeys(phis if leave or draws.chance(30) else updated))

    def _test_variable(self, register: str, is_float: bool) -> str:
        return self.at.condition(None if self.at.types[register].is_vector else register, is_float)
