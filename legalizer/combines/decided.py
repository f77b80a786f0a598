"""Operations whose result the facts decide: it is a constant, or one of the operands."""

from __future__ import annotations

import functools
from collections.abc import Callable

from analysis import Fact
from legalizer.combiner.match import Combine, Match
from legalizer.wording import is_float
from mir import Block, BooleanContents, Function, Op
from mir.internal import SIGNATURES, rewriting, wakes_lanes

# Constants already, or there to keep one from being folded.
_LEFT_ALONE = """G_CONSTANT G_FCONSTANT G_BUILD_VECTOR G_SPLAT_VECTOR G_CONSTANT_FOLD_BARRIER
    G_IMPLICIT_DEF COPY"""
_COMPUTED = " ".join(name for name in SIGNATURES if name not in _LEFT_ALONE.split())


@Combine.on(Op(_COMPUTED))
def known_constant(site: Match) -> str | None:
    instruction, function = site.instruction, site.function
    results = [
        each
        for each in instruction.defs
        if site.facts.fact(each).value is not None and not site.type_of(each).is_pointer
        if function.is_read(each)
    ]
    if not results or not rewriting.is_removable(instruction):
        return None
    for use in instruction.uses:
        site.fact(use)  # for the report
    if len(instruction.defs) == 1:
        return _constant(site, results[0])
    for result in results:
        constant = _constant(site, result)
        if function.bank(constant) == function.bank(result):
            site.afterwards(functools.partial(site.builder.replace_uses, result, constant))
    return None


def _constant(site: Match, register: str) -> str:
    fact, type = site.fact(register), site.type_of(register)
    if type.float_format and fact.format is type.float_format and is_float(site.function, register):
        return site.builder.fconstant(type, bits=fact.umin)
    return site.constant(fact.umin, type)


@Combine.on(Op("G_SELECT", "test", "if_true", "if_false"))
def decided_select(site: Match, test: str, if_true: str, if_false: str) -> str | None:
    if if_true == if_false:
        return if_true
    outcome = decided_outcome(site, test)
    return None if outcome is None else if_true if outcome else if_false


def decided_outcome(site: Match, condition: str) -> bool | None:
    """In more than one bit, only 0 and the target's own `true` mean the same to everyone."""
    type, value = site.type_of(condition), site.fact(condition).value
    contents = site.env.booleans.contents(is_vector=type.is_vector, is_float=False)
    true = (1 << type.width) - 1 if contents is BooleanContents.ZERO_OR_ALL_ONES else 1
    return bool(value) if value in (0, true) else None


def _is_zero(x: Fact, y: Fact) -> bool:
    return y.value == 0


def _is_one(x: Fact, y: Fact) -> bool:
    return y.value == 1


def _possible_ones(fact: Fact) -> int:
    return fact.bits.mask & ~fact.bits.zero


# When the result is the first operand, x.
_CHANGES_NOTHING: dict[str, Callable[[Fact, Fact], bool]] = {
    **dict.fromkeys(("G_ADD", "G_SUB", "G_XOR", "G_PTR_ADD"), _is_zero),
    **dict.fromkeys(("G_SHL", "G_LSHR", "G_ASHR", "G_ROTL", "G_ROTR"), _is_zero),
    **dict.fromkeys(("G_MUL", "G_UDIV", "G_SDIV"), _is_one),
    "G_AND": lambda x, y: not _possible_ones(x) & ~y.bits.one,
    "G_OR": lambda x, y: not _possible_ones(y) & ~x.bits.one,
    "G_UREM": lambda x, y: x.umax < y.umin,
    "G_UMIN": lambda x, y: x.umax <= y.umin,
    "G_UMAX": lambda x, y: x.umin >= y.umax,
    "G_SMIN": lambda x, y: x.smax <= y.smin,
    "G_SMAX": lambda x, y: x.smin >= y.smax,
}


@Combine.on(Op(" ".join(_CHANGES_NOTHING), "x", "y"))
def needless_operation(site: Match, x: str, y: str) -> str | None:
    """A mask that clears no set bit, a bound that is never passed, a sum with zero."""
    return x if _CHANGES_NOTHING[site.operation](site.fact(x), site.fact(y)) else None


@Combine.on(Op("G_SEXT_INREG", "x"))
def needless_sign_extension(site: Match, x: str) -> str | None:
    return x if site.fact(x).sign_bits > site.type.width - site.immediate() else None


@Combine.on(Op("G_ABS G_FABS", "x"))
def needless_absolute_value(site: Match, x: str) -> str | None:
    return x if site.fact(x).smin >= 0 else None


@Combine.on(Op("G_FREEZE", "x"))
def needless_freeze(site: Match, x: str) -> str | None:
    fact = site.fact(x)
    return None if fact.may_be_poison or fact.may_be_undef else x


@Combine.on(Op("G_PHI"))
def phi_of_one_value(site: Match) -> str | None:
    phi = site.instruction
    values = set(phi.uses) - set(phi.defs)
    # Where lanes meet again, as after a loop, llc relies on the phi to collect their values.
    if len(values) != 1 or site.once_a_round(_lanes_meet_in)(phi.block):
        return None
    return values.pop()


def _lanes_meet_in(function: Function) -> Callable[[Block], bool]:
    return functools.cache(lambda block: any(map(wakes_lanes, block)))


DECIDED = (
    known_constant,
    decided_select,
    needless_operation,
    needless_sign_extension,
    needless_absolute_value,
    needless_freeze,
    phi_of_one_value,
)
