"""What the facts allow on AMDGPU: its bare instructions, without the code that guards them."""

from __future__ import annotations

from collections.abc import Iterator

from analysis import Fact
from legalizer.combiner.match import Combine, Match
from mir import FLOAT, S32, Constant, FPClass, Function, Instruction, Op
from mir.internal import rewriting

_MINUS_126 = 0xC2FC0000  # a greater bit pattern is a lesser float
_MULTIPLIES = "llvm.amdgcn.mul.i24 llvm.amdgcn.mul.u24"
_24_BITS = (1 << 24) - 1
_LEAST_NORMAL_POWER, _LEAST_POWER = -126, -149
_MODERATE_POWERS = range(-122, 123)  # normal with a margin, and so are their reciprocals


def _keeps_subnormals(site: Match) -> bool:
    return not site.env.denormals(FLOAT).may_flush


def is_scaled_by_llc(site: Match) -> bool:
    """In a mode that flushes, or in another type, llc emits no scaling either."""
    return site.type == S32 and _keeps_subnormals(site)


@Combine.on(Op("G_FLOG2", "x"))
def logarithm_without_scaling(site: Match, x: str) -> str | None:
    """The instruction reads a subnormal as zero."""
    if not is_scaled_by_llc(site) or site.fact(x).may_be(FPClass.SUB):
        return None
    return site.build("llvm.amdgcn.log", S32, x, flags=site.flags)


@Combine.on(Op("G_FEXP2", "x"))
def exponential_without_scaling(site: Match, x: str) -> str | None:
    """The instruction flushes a subnormal result."""
    if not is_scaled_by_llc(site) or (site.fact(x).fmin or 0) > _MINUS_126:
        return None
    return site.build("llvm.amdgcn.exp2", S32, x, flags=site.flags)


@Combine.on(
    Op(_MULTIPLIES, Op("G_SEXT_INREG G_AND", name="trimming"), "y"),
    Op(_MULTIPLIES, "y", Op("G_SEXT_INREG G_AND", name="trimming")),
)
def multiply_reads_24_bits(site: Match, trimming: Instruction, y: str) -> str | None:
    if trimming.opcode == "G_SEXT_INREG":
        keeps_them = site.immediate(trimming) >= 24
    else:
        keeps_them = site.fact(trimming.uses[1]).bits.one & _24_BITS == _24_BITS
    return site.build(site.operation, site.type, trimming.uses[0], y) if keeps_them else None


# llc divides a by b as ldexp(fraction(a) * rcp(fraction(b)), exponent(a) - exponent(b)), so that
# nothing overflows on the way. A power of two can move from one step to another without changing a
# bit, as long as the product stays normal.


def _powers(fact: Fact) -> tuple[int, int]:
    """Bounds on the exponents of the finite members other than zero."""
    least, greatest = fact.exponents if fact.may_be(FPClass.NORM) else (0, 0)
    return _LEAST_POWER if fact.may_be(FPClass.SUB) else least, greatest


def _taken_apart(site: Match, fraction: str, exponent: str) -> str | None:
    """The float of which these are the two parts."""
    source = site.function.definition(fraction)
    if source is None or source.opcode != "G_FFREXP" or source.defs != (fraction, exponent):
        return None
    is_float = site.type == S32 and site.type_of(exponent) == S32
    return source.uses[0] if is_float and source.form.is_whole else None


def _times(site: Match, fraction: str, exponent: str, factor: str, least_power: int) -> str:
    """ldexp(fraction * factor, exponent), for a factor of at least 2 to this power."""
    (whole,) = site.function.definitions[fraction].uses
    # A subnormal result would be rounded twice, and a single product rounds once.
    is_normal = _powers(site.fact(whole))[0] + least_power >= _LEAST_NORMAL_POWER
    if is_normal and _keeps_subnormals(site):
        return site.build("G_FMUL", S32, whole, factor)
    return site.build("G_FLDEXP", S32, site.build("G_FMUL", S32, fraction, factor), exponent)


@Combine.on(
    Op(
        "G_FLDEXP",
        Op("G_FMUL", "fraction", Constant("factor"), one_use=True),
        Op("G_ADD", "exponent", Constant("step"), one_use=True),
    )
)
def division_by_a_constant(
    site: Match, fraction: str, factor: int, exponent: str, step: int
) -> str | None:
    if _taken_apart(site, fraction, exponent) is None:
        return None
    power, step = power_of(factor), Fact.constant(32, step).smin
    if power not in _MODERATE_POWERS or power + step not in _MODERATE_POWERS:
        return None
    scaled = site.builder.fconstant(S32, bits=factor + (step << FLOAT.fraction_bits))
    return _times(site, fraction, exponent, scaled, power + step)


_DIVISION = Op(
    "G_FLDEXP",
    Op("G_FMUL", "fraction", Op("llvm.amdgcn.rcp", "b_fraction", name="rcp"), one_use=True),
    Op("G_SUB", "exponent", "b_exponent", one_use=True),
)


@Combine.on(_DIVISION)
def division_by_a_moderate_number(
    site: Match, fraction: str, exponent: str, b_fraction: str, b_exponent: str, rcp: Instruction
) -> str | None:
    """Quotients that share an approximate reciprocal must go on sharing one, so all change."""
    b, function = _taken_apart(site, b_fraction, b_exponent), site.function
    if b is None or _taken_apart(site, fraction, exponent) is None:
        return None
    if not all(_is_a_division(site, each) for each in _quotients(function, rcp)):
        return None
    least, greatest = _powers(site.fact(b, at=rcp))
    if least not in _MODERATE_POWERS or greatest not in _MODERATE_POWERS:
        return None
    twin = rcp.next
    if twin is None or twin.flags or (twin.operation, twin.uses) != (rcp.operation, (b,)):
        twin = site.builder.after(rcp).insert(rcp.operation, [S32], [b])
        site.rewind()
    return _times(site, fraction, exponent, twin.defs[0], -greatest - 2)


def _quotients(function: Function, rcp: Instruction) -> Iterator[Instruction]:
    for product in rewriting.readers(function, rcp.defs[0]):
        users = [user for each in product.defs for user in rewriting.readers(function, each)]
        yield from users or [product]


def _is_a_division(site: Match, instruction: Instruction) -> bool:
    return any(
        _taken_apart(site, bound["fraction"], bound["exponent"])
        and _taken_apart(site, bound["b_fraction"], bound["b_exponent"])
        for bound in _DIVISION.matches(instruction)
    )


def power_of(bits: int) -> int:
    """A float's exponent field, without its bias."""
    return ((bits & FLOAT.infinity) >> FLOAT.fraction_bits) - FLOAT.bias


AMDGPU = (
    logarithm_without_scaling,
    exponential_without_scaling,
    multiply_reads_24_bits,
    division_by_a_constant,
    division_by_a_moderate_number,
)
