"""Keeps llc from going wrong where it makes one instruction of a minimum and a maximum.

After register banks are chosen, llc turns min(max(x, low), high) and max(min(x, high), low) with
constant bounds into med3(x, low, high), or for 0 and 1 into clamp(x). It has seven faults there:

1. The new instruction takes the outer one's flags, which then speak of x. But `nnan` may be true
   of the outer operation only because the inner one has turned a NaN into a bound.
2. A med3 of a NaN is the lower bound, where max(min(NaN, high), low) is the higher. llc makes one
   all the same if it knows that the result is a number: by a flag, or in the scalar unit, where
   it then cannot select it.
3. It takes bounds to be in order if they are not out of order, as a NaN and two zeros never are.
4. A med3 of -0 with the upper bound +0 is +0, where the minimum is -0.
5. It crashes on a med3 with 0 and 1, which it makes unless it can see that x is quiet.
6. It crashes on a med3 with a bound that is also returned, or passed to a call.
7. It reads a bound from the first vector register that holds it, even one set in another branch.

No cure changes what the function computes, and each is made only once.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from legalizer import reshape
from legalizer.llc.backend import Backend
from legalizer.llc.hazards import Hazards
from legalizer.lowerings.minmax import is_padded_by_llc
from legalizer.moves import SIGN_OPERATIONS, Lane
from legalizer.site import Job
from mir import Builder, FPClass, Instruction

_IEEE_FORMS = ("G_FMINNUM_IEEE", "G_FMAXNUM_IEEE")
_FUSED = (*_IEEE_FORMS, "G_FMINNUM", "G_FMAXNUM")
_RULED_OUT = {"nnan": FPClass.NAN, "ninf": FPClass.INF}
_PACKING = ("COPY", "G_BUILD_VECTOR", "G_CONCAT_VECTORS", "G_UNMERGE_VALUES", "G_SHUFFLE_VECTOR")
_TAKE_IT_AS_IT_IS = ("G_STORE", "G_PHI", "G_FCMP")

_Cure = Callable[[Builder], None]


class _Nest(NamedTuple):
    """One lane of outer(inner(x, inner_bound), bound), as llc may come to see it but for signs."""

    bound: Lane
    inner: Instruction
    inner_bound: Lane
    x: Lane
    is_plain: bool  # llc sees it so without simplifying anything


def guard_medians(job: Job, backend: Backend) -> None:
    if job.operations.isdisjoint(_FUSED):
        return
    inspector = _Inspector(Hazards(job.facts, backend.folds))
    outers = (each for each in job.function.instructions() if each.opcode in _FUSED)
    for cure in [cure for outer in outers for cure in inspector.cures(outer)]:
        cure(job.builder)


class _Inspector:
    """Valid until the function is edited."""

    def __init__(self, hazards: Hazards) -> None:
        self._hazards = hazards
        self._readers: dict[str, set[int]] = {}
        self._has_scalar_floats = (hazards.function.target.generation or 0) >= 11  # from gfx1150
        self._function, self._llc, self._fact = hazards.function, hazards.llc, hazards.moves.fact

    def cures(self, outer: Instruction) -> Iterator[_Cure]:
        nests = list(self._nests(outer))
        untrue = {flag for flag in _RULED_OUT for nest in nests if self._is_untrue(flag, nest)}
        flags = [flag for flag in outer.flags if flag not in untrue]
        clamps = [nest for nest in nests if "nnan" not in flags and self._may_crash(outer, nest)]
        if wrong := [nest for nest in nests if self._may_be_wrong(outer, nest)]:
            yield from self._disguises(outer, wrong)
        elif clamps and self._sees_only_numbers(outer, nests):
            flags.insert(0, "nnan")  # true of x too, and llc then goes straight to a clamp
        elif clamps and all(self._is_quiet_clamp(outer, nest) for nest in clamps):
            hidden = (nest for nest in clamps if not self._is_shown_quiet(nest))
            for inner, x in dict.fromkeys((nest.inner, nest.x.register) for nest in hidden):
                yield functools.partial(_show_quiet, inner, x)
        elif clamps:
            yield from self._disguises(outer, clamps)
        if tuple(flags) != outer.flags:
            yield lambda builder: builder.update(outer, flags=flags)

    def _nests(self, outer: Instruction) -> Iterator[_Nest]:
        if not outer.form.is_plain or outer.defs[0] not in self._function.types:
            return
        for result in self._hazards.moves.lanes(outer.defs[0]):
            for bound, other in self._with_a_bound(outer, result):
                origin, aliases = self._origin(other), self._llc.aliases(other)
                if aliases is None:  # too many to follow, so the operation stands for its inner one
                    yield _Nest(bound, outer, bound, other, is_plain=False)
                for alias in aliases or ():
                    opcode, is_plain = self._opcode(alias), alias == origin
                    if opcode in _FUSED and not (is_plain and opcode == outer.opcode):
                        inner = self._function.definitions[alias.register]
                        for inner_bound, x in self._with_a_bound(inner, alias):
                            yield _Nest(bound, inner, inner_bound, x, is_plain)

    def _with_a_bound(self, extremum: Instruction, result: Lane) -> Iterator[tuple[Lane, Lane]]:
        """The operands, in each order that begins with what llc may take for a float constant."""
        operands = self._llc.operands(extremum, result)
        for bound, other in (operands, operands[::-1]) if len(operands) == 2 else ():
            if self._llc.is_constant(bound) and not self._is_disguised(bound):
                yield bound, other

    def _origin(self, lane: Lane) -> Lane:
        """The lane before it was copied, packed or unpacked."""
        seen = set()
        while lane not in seen:
            seen.add(lane)
            inputs = self._hazards.moves.inputs(lane) or ()
            if len(inputs) == 1 and self._opcode(lane) not in SIGN_OPERATIONS:
                lane = inputs[0].lane
        return lane

    def _opcode(self, lane: Lane) -> str | None:
        """None for an `undef` operand that nothing defines."""
        source = self._function.definition(lane.register)
        return source.opcode if source else None

    def _is_disguised(self, bound: Lane) -> bool:
        return self._opcode(self._origin(bound)) == "G_CONSTANT"

    def _is_untrue(self, flag: str, nest: _Nest) -> bool:
        """Fault 1. With the flag on the inner operation too, such an x is poison anyway."""
        return flag not in nest.inner.flags and self._fact(nest.x).may_be(_RULED_OUT[flag])

    def _may_be_wrong(self, outer: Instruction, nest: _Nest) -> bool:
        """All but the faults of flags and clamps."""
        # Only the plain forms run in the scalar unit. In the vector unit llc would not fuse these.
        is_scalar = self._has_scalar_floats and outer.opcode not in _IEEE_FORMS
        if nest.inner is outer or (is_scalar and self._is_untrue("nnan", nest)):
            return True
        origins = self._origin(nest.bound), self._origin(nest.inner_bound)
        is_shared = any(
            each in self._handed_out or self._is_read_aside(each, outer) for each in origins
        )
        if is_shared and not self._may_crash(outer, nest):
            return True  # a clamp has no bounds among its operands, and is seen to below
        bounds = self._fact(nest.bound), self._fact(nest.inner_bound)
        if any(bound.may_be(FPClass.NAN) for bound in bounds):
            return True
        if all(bound.may_be(FPClass.ZERO) for bound in bounds):
            return True
        if "nsz" in outer.flags or not self._fact(nest.x).may_be(FPClass.ZERO):
            return False
        if not nest.is_plain:
            return any(bound.may_be(FPClass.ZERO) for bound in bounds)
        high, low = bounds if "MIN" in outer.opcode else bounds[::-1]
        return high.may_be(FPClass.PZERO) or (
            low.may_be(FPClass.NZERO) and self._may_be_negated(outer)
        )

    @functools.cached_property
    def _handed_out(self) -> set[Lane]:
        """The lanes that are copied to physical registers."""
        copies = (each for each in self._function.instructions() if each.opcode == "COPY")
        sources = (each.uses[0] for each in copies if each.defs[0].startswith("$"))
        typed = (register for register in sources if register in self._function.types)
        return {self._origin(lane) for each in typed for lane in self._hazards.moves.lanes(each)}

    def _is_read_aside(self, bound: Lane, outer: Instruction) -> bool:
        """Whether a block reads it that neither dominates this one nor is dominated by it."""
        dominates, here = self._function.dominators.dominates, outer.block.number
        return self._function.dominators.is_reachable(here) and any(
            not dominates(there, here) and not dominates(here, there)
            for there in self._blocks_reading(bound.register)
        )

    def _blocks_reading(self, register: str) -> set[int]:
        """Those that read it as it is, or packed into a vector."""
        if register not in self._readers:
            registers, blocks = {register}, set()
            pending = [register]
            while pending:
                for user in self._function.users(pending.pop()):
                    blocks.add(user.block.number)
                    if user.opcode in _PACKING:
                        pending += set(user.defs) - registers
                        registers.update(user.defs)
            self._readers[register] = set(filter(self._function.dominators.is_reachable, blocks))
        return self._readers[register]

    def _may_be_negated(self, outer: Instruction) -> bool:
        """llc moves a negation inwards, from the result to x and the bounds."""
        return any(
            user.opcode not in _TAKE_IT_AS_IT_IS for user in self._function.users(outer.defs[0])
        )

    def _may_crash(self, outer: Instruction, nest: _Nest) -> bool:
        """Fault 5."""
        mode = self._hazards.facts.env.mode
        return (
            mode.ieee
            and mode.dx10_clamp
            and outer.opcode in _IEEE_FORMS
            and self._fact(nest.x).width <= 32
            and self._llc.may_become_one(nest.bound)
            and self._llc.may_become_zero(nest.inner_bound)
        )

    def _sees_only_numbers(self, outer: Instruction, nests: list[_Nest]) -> bool:
        if is_padded_by_llc(self._function.types[outer.defs[0]]):
            return False
        is_true_of_x = all(nest.is_plain and not self._is_untrue("nnan", nest) for nest in nests)
        return is_true_of_x and all(map(self._hazards.facts.is_known_never_nan, outer.uses))

    def _is_quiet_clamp(self, outer: Instruction, nest: _Nest) -> bool:
        """Whether it is min(max(x, +0), 1) as it stands, and x is never a signaling NaN."""
        return (
            nest.is_plain
            and (outer.opcode, nest.inner.opcode) == _IEEE_FORMS
            and self._fact(nest.bound).classes == FPClass.PNORM
            and self._fact(nest.inner_bound).value == 0
            and not self._hazards.at(nest.inner, nest.x.register)
        )

    def _is_shown_quiet(self, nest: _Nest) -> bool:
        source = self._function.definitions[nest.x.register]
        return source.opcode == "G_FMAXNUM_IEEE" and source.uses[0] == source.uses[1]

    def _disguises(self, outer: Instruction, nests: list[_Nest]) -> Iterator[_Cure]:
        """Either bound will do, if its bits are known."""
        found = {}
        for nest in nests:
            for user, bound in ((outer, nest.bound), (nest.inner, nest.inner_bound)):
                lanes = [lane.value for lane in self._hazards.facts.lanes(bound.register)]
                if None not in lanes:
                    found[user, bound.register] = [bits or 0 for bits in lanes]
                    break
        return (functools.partial(disguise, *place, lanes) for place, lanes in found.items())


def disguise(user: Instruction, bound: str, lanes: list[int], builder: Builder) -> None:
    """llc finds no pattern with an integer constant, and selects the same operand for it."""
    if bound in user.uses:
        type = builder.before(user).function.types[bound]
        made = {bits: builder.constant(type.element, bits) for bits in dict.fromkeys(lanes)}
        builder.replace_uses(bound, reshape.join(builder, type, [made[b] for b in lanes]), [user])


def _show_quiet(inner: Instruction, x: str, builder: Builder) -> None:
    """llc knows max(x, x) to be quiet, and folds it away together with the clamp.

    A canonicalize would not do: llc removes it after a floor or a division, and crashes still.
    """
    if x in inner.uses:
        same = builder.before(inner).build("G_FMAXNUM_IEEE", builder.function.types[x], x, x)
        builder.replace_uses(x, same, [inner])
