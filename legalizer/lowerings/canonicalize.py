"""G_FCANONICALIZE for a target that has none, in a form that llc cannot fold away."""

from __future__ import annotations

from legalizer.site import Site
from mir import Flush, FPClass, Predicate


def canonicalize_by_bits(site: Site) -> str:
    """Sets a NaN's quiet bit, and keeps only the sign of what compares equal to zero."""
    (value,), type, format = site.uses, site.type, site.type.float_format
    if format is None:
        raise site.error("only half, float and double can be lowered")
    if site.facts.is_canonicalized(value) and not site.facts.fact(value).may_be(
        FPClass.QNAN | FPClass.ZERO
    ):
        site.saved("a canonicalize", f"{value} is canonical already")
        return value
    flushes = site.env.denormals(format).inputs
    if Flush.POSITIVE_ZERO in flushes and Flush.SIGNED_ZERO not in flushes:
        raise site.error("the target cannot flush subnormals to +0")
    value = site.fixed(value)

    def where(predicate: str, other: str, operation: str, mask: int, otherwise: str) -> str:
        holds = site.build("G_FCMP", type.with_width(1), Predicate(predicate, True), value, other)
        changed = site.build(operation, type, value, site.builder.constant(type, mask))
        return site.build("G_SELECT", type, holds, changed, otherwise)

    result = where("uno", value, "G_OR", format.quiet_bit, value)
    if flushes == (Flush.KEEP,):
        return result
    return where("oeq", site.builder.fconstant(type, 0), "G_AND", format.sign_bit, result)
