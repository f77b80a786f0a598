"""Floating-point operations that the facts make needless or simpler, bit for bit."""

from __future__ import annotations

from legalizer.combiner.match import Combine, Match
from legalizer.lowerings.minmax import MINIMUM, MINIMUMNUM, MINNUM, MINNUM_IEEE
from mir import FloatFormat, FPClass, Instruction, Op

_ROUNDINGS = """G_FFLOOR G_FCEIL G_FRINT G_FNEARBYINT G_INTRINSIC_TRUNC G_INTRINSIC_ROUND
    G_INTRINSIC_ROUNDEVEN"""


def passes_unchanged(site: Match, x: str) -> bool:
    """Whether arithmetic neither quiets nor flushes the value, whatever llc folds before it."""
    fact = site.fact(x)
    if fact.format is None or fact.format is not site.type_of(x).float_format or not fact.never_nan:
        return False
    return not site.env.denormals(fact.format).may_flush or not fact.may_be(
        FPClass.SUB | FPClass.ZERO
    )


def _rank(format: FloatFormat, bits: int) -> int:
    """Rises with the value, and puts -0 below +0."""
    return -1 - (bits ^ format.sign_bit) if bits & format.sign_bit else bits


@Combine.on(Op(f"{MINNUM} {MINNUM_IEEE} {MINIMUM} {MINIMUMNUM}", "x", "y"))
def decided_minimum(site: Match, x: str, y: str) -> str | None:
    low, high = (x, y) if "MIN" in site.operation else (y, x)
    format, greatest, least = site.type.float_format, site.fact(low).fmax, site.fact(high).fmin
    if format is None or greatest is None or least is None:
        return None
    if _rank(format, greatest) > _rank(format, least):
        return None
    return x if passes_unchanged(site, x) and passes_unchanged(site, y) else None


@Combine.on(Op("G_FCOPYSIGN", "x", "sign"))
def known_sign(site: Match, x: str, sign: str) -> str | None:
    fact = site.fact(sign)
    if fact.smin < 0 <= fact.smax:
        return None
    magnitude = site.build("G_FABS", site.type, x)
    return magnitude if fact.smin >= 0 else site.build("G_FNEG", site.type, magnitude)


@Combine.on(Op(_ROUNDINGS, Op(f"G_SITOFP G_UITOFP {_ROUNDINGS}", name="whole")))
def rounding_of_a_whole_number(site: Match, whole: Instruction) -> str | None:
    return whole.defs[0] if site.fact(whole.defs[0]).never_nan else None


@Combine.on(Op("G_SELECT", Op("G_FCMP", "a", "b", name="test", one_use=True), "x", "y"))
def select_as_minimum(site: Match, test: Instruction, a: str, b: str, x: str, y: str) -> str | None:
    """The two differ for NaNs, and for zeros of opposite signs."""
    relation = site.predicate(test)[1:]
    if {a, b} != {x, y} or a == b or relation not in ("lt", "le", "gt", "ge"):
        return None
    if not passes_unchanged(site, x) or not passes_unchanged(site, y):
        return None
    of_x, of_y = site.fact(x), site.fact(y)
    if any(
        first.may_be(FPClass.NZERO) and second.may_be(FPClass.PZERO)
        for first, second in ((of_x, of_y), (of_y, of_x))
    ):
        return None
    takes_the_less = relation.startswith("l") == (a == x)
    return site.build("G_FMINNUM" if takes_the_less else "G_FMAXNUM", site.type, x, y)


FLOATS = (decided_minimum, known_sign, rounding_of_a_whole_number)
