"""Calls to the target's math library."""

from __future__ import annotations

from collections.abc import Sequence

from legalizer.lowerings.formulas import Formulas, fixed, format_of
from legalizer.lowerings.physical import clear_physical_registers
from legalizer.reshape import unmerge
from legalizer.site import Site
from mir import LLT, Flush, FPClass, MathFunction, Predicate, math_library
from mir.internal import calls


def callee_at(site: Site, type: LLT) -> MathFunction | None:
    """The function for the site's operation at a type, if it is right and may be called here."""
    library = math_library(site.target)
    callee = library.find(site.operation, type) if library else None
    if library is None or callee is None or callee.stored or callee.flaw.gives_wrong_numbers:
        return None
    is_allowed = calls.can_pass(site.target, callee) and library.may_call(
        site.function.name, callee
    )
    return callee if is_allowed else None


def call_library(site: Site) -> str | None:
    """Calls the function that the math library lists for just this operation and type, if any."""
    callee = callee_at(site, site.type)
    if callee is None:
        return None
    for use, type in zip(site.uses, callee.operands, strict=True):
        if type.float_format and site.type_of(use).size != type.size:
            return None
    clear_physical_registers(site)
    arguments = [
        _flushed(site, callee, use) if type.float_format else _power(site, use, type.lanes)
        for use, type in zip(site.uses, callee.operands, strict=True)
    ]
    result = calls.build_call(site.builder, callee, arguments)
    if result and _may_signal(site, callee):
        return site.build("G_FCANONICALIZE", site.type, result)
    return result


def _flushed(site: Site, callee: MathFunction, operand: str) -> str:
    """An operand as the mode reads it, for a function that would not flush it."""
    ways = site.env.denormals(format_of(site)).inputs
    if callee.flaw.flushes or ways == (Flush.KEEP,) or not site.fact(operand).may_be(FPClass.SUB):
        return operand
    type = site.type_of(operand)
    if Flush.KEEP not in ways:
        return site.build("G_FCANONICALIZE", type, operand)
    # A canonicalize may flush its result even where operands are kept, which a compare shows.
    x, zero = fixed(site, operand), site.builder.fconstant(type, 0)
    is_flushed = site.build("G_FCMP", type.with_width(1), Predicate("oeq", True), x, zero)
    return site.build("G_SELECT", type, is_flushed, site.build("G_FCANONICALIZE", type, x), x)


def _may_signal(site: Site, callee: MathFunction) -> bool:
    """Whether the function may return a signaling NaN where its operation would not."""
    if callee.flaw.quiets or not site.env.arithmetic_quiets:
        return False
    pairs = zip(site.uses, callee.operands, strict=True)
    return any(type.float_format and not site.fact(use).never_snan for use, type in pairs)


def _power(site: Site, register: str, lanes: int) -> str:
    """An integer operand as a C int in each lane. G_FPOWI has one for all its lanes."""
    ints = [_as_int(site, lane) for lane in unmerge(site, register)]
    if lanes == 1:
        return ints[0]
    type = site.type_of(ints[0]).with_lanes(lanes)
    return site.build("G_BUILD_VECTOR", type, *ints * (lanes // len(ints)))


def _as_int(site: Site, register: str) -> str:
    type = site.type_of(register)
    if type.width <= 32:
        narrow = Formulas(site, type.with_width(32, type.kind), is_float=False)
        return register if type.width == 32 else narrow("G_SEXT", register)
    if site.operation != "G_FLDEXP" and site.facts.num_sign_bits(register) <= type.width - 32:
        raise site.error("the library takes a power of at most 32 bits")
    # Past this range ldexp has long since overflowed or underflowed.
    wide = Formulas(site, type, is_float=False)
    held = wide("G_SMAX", wide("G_SMIN", register, 2**31 - 1), -(2**31))
    return site.build("G_TRUNC", type.with_width(32, type.kind), held)


def sine_and_cosine(site: Site) -> Sequence[str]:
    """Apart, each may be an instruction; and a call needs no stack slot for a second result."""
    angle = fixed(site, site.uses[0])
    return [site.build(name, site.type, angle, flags=site.flags) for name in ("G_FSIN", "G_FCOS")]


def fraction_and_integer(site: Site) -> Sequence[str]:
    """modf. The fraction of an integer or an infinity is a zero of the same sign."""
    real, (operand,) = Formulas(site, site.type, is_float=True), site.uses
    x = fixed(site, operand)
    whole = real("G_INTRINSIC_TRUNC", x)
    # Of magnitudes, or under -fp-contract=fast llc would fuse it with a product that made x.
    fraction = real("G_FSUB", real("G_FABS", x), real("G_FABS", whole))
    if site.fact(operand).may_be(FPClass.INF):
        fraction = real.select(real.is_in(x, FPClass.INF), 0, fraction)
    else:
        site.saved("the select for an infinity", f"{operand} is never infinite")
    fraction, mode = real("G_FCOPYSIGN", fraction, whole), site.env.denormals(format_of(site))
    if Flush.POSITIVE_ZERO not in mode.inputs + mode.outputs:
        return fraction, whole
    # A flush may change the sign, so both results follow one reading of a subnormal. If it is
    # read as it is, only the fraction can be flushed.
    read = real("G_FCANONICALIZE", x)
    whole = real("G_FCOPYSIGN", whole, real.select(real.compare("oeq", x, 0), read, whole))
    return real.select(real.is_in(x, FPClass.SUB), read, fraction), whole
