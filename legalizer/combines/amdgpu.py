"""What the facts allow on AMDGPU: its bare instructions, without the code that guards them."""

from __future__ import annotations

from analysis import Fact
from legalizer.combiner.match import Combine, Match
from mir import FLOAT, S32, Constant, FPClass, Instruction, Op

_LEAST_NORMAL_POWER = FLOAT.sign_bit | 0x42FC0000  # -126.0
_MULTIPLIES = "llvm.amdgcn.mul.i24 llvm.amdgcn.mul.u24"
_24_BITS = (1 << 24) - 1


def is_scaled_by_llc(site: Match) -> bool:
    """In a mode that flushes, or in another type, llc emits no scaling either."""
    return site.type == S32 and not site.env.denormals(FLOAT).may_flush


@Combine.on(Op("G_FLOG2", "x"))
def logarithm_without_scaling(site: Match, x: str) -> str | None:
    """The instruction reads a subnormal as zero."""
    if not is_scaled_by_llc(site) or site.fact(x).may_be(FPClass.SUB):
        return None
    return site.build("llvm.amdgcn.log", S32, x, flags=site.flags)


@Combine.on(Op("G_FEXP2", "x"))
def exponential_without_scaling(site: Match, x: str) -> str | None:
    """The instruction flushes a subnormal result."""
    if not is_scaled_by_llc(site) or (site.fact(x).fmin or 0) > _LEAST_NORMAL_POWER:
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


# llc divides by multiplying fractions and subtracting exponents, so that nothing overflows.
_QUOTIENT = Op("G_FMUL", Op("G_FFREXP", "a", name="top"), "inverse", name="product", one_use=True)


def _powers(fact: Fact) -> tuple[int, int]:
    """Bounds on the exponents of the finite members other than zero. A subnormal's is -149."""
    least, greatest = fact.exponents
    if not fact.may_be(FPClass.NORM):
        least, greatest = 0, 0
    return -149 if fact.may_be(FPClass.SUB) else least, greatest


@Combine.on(Op("G_FLDEXP", _QUOTIENT, Op("G_ADD", "exponent", Constant("step"), one_use=True)))
def scaled_constant_factor(
    site: Match,
    a: str,
    top: Instruction,
    inverse: str,
    product: Instruction,
    exponent: str,
    step: int,
) -> str | None:
    """A power of two moves into a constant factor exactly, while the product stays normal."""
    factor = site.fact(inverse).value
    if (
        site.type != S32
        or factor is None
        or top.defs[0] not in product.uses
        or site.type_of(exponent) != S32
    ):
        return None
    step -= step >> 31 << 32
    power = (factor >> 23 & 0xFF) - FLOAT.bias
    if not (-120 < power < 120 and -120 < power + step < 120) or "nsw" in site.flags:
        return None
    scaled = site.builder.fconstant(S32, bits=factor + (step << 23))
    if (
        top.defs[1] == exponent
        and not site.env.denormals(FLOAT).may_flush
        and _powers(site.fact(a))[0] + power + step >= -126
    ):
        return site.build("G_FMUL", S32, a, scaled)
    if top.defs[1] != exponent:
        return None
    return site.build("G_FLDEXP", S32, site.build("G_FMUL", S32, top.defs[0], scaled), exponent)


@Combine.on(
    Op(
        "G_FLDEXP",
        Op(
            "G_FMUL",
            "fraction",
            Op("llvm.amdgcn.rcp", Op("G_FFREXP", "b", name="bottom"), name="reciprocal"),
            one_use=True,
        ),
        Op("G_SUB", "exponent", "bottom_exponent", one_use=True),
    )
)
def division_by_a_moderate_number(
    site: Match,
    fraction: str,
    b: str,
    bottom: Instruction,
    reciprocal: Instruction,
    exponent: str,
    bottom_exponent: str,
) -> str | None:
    """Its reciprocal is normal, and so is that times a fraction. So it needs no taking apart."""
    top = site.function.definition(fraction)
    if site.type != S32 or bottom.defs != (*reciprocal.uses, bottom_exponent):
        return None
    if top is None or top.opcode != "G_FFREXP" or top.defs != (fraction, exponent):
        return None
    least, greatest = _powers(site.fact(b))
    if least < -124 or greatest > 122:
        return None
    inverse = site.build("llvm.amdgcn.rcp", S32, b)
    (a,) = top.uses
    if not site.env.denormals(FLOAT).may_flush and _powers(site.fact(a))[0] - greatest - 2 >= -126:
        return site.build("G_FMUL", S32, a, inverse)
    return site.build("G_FLDEXP", S32, site.build("G_FMUL", S32, fraction, inverse), exponent)


AMDGPU = (
    logarithm_without_scaling,
    exponential_without_scaling,
    multiply_reads_24_bits,
    scaled_constant_factor,
    division_by_a_moderate_number,
)
