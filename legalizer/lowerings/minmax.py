"""The four families of minimum and maximum in terms of each other, or of compares and selects.

              (NaN, number)     (-0, +0)
minnum        number            either
minimumnum    number            -0
minimum       NaN               -0
minnum_ieee   number, but NaN for a signaling NaN; -0
"""

from __future__ import annotations

from legalizer import reshape
from legalizer.site import Site
from mir import LLT, S1, Flush, FPClass, Predicate

MINNUM = "G_FMINNUM G_FMAXNUM"
MINIMUMNUM = "G_FMINIMUMNUM G_FMAXIMUMNUM"
MINIMUM = "G_FMINIMUM G_FMAXIMUM"
MINNUM_IEEE = "G_FMINNUM_IEEE G_FMAXNUM_IEEE"
REDUCTIONS = "G_VECREDUCE_FMIN G_VECREDUCE_FMAX G_VECREDUCE_FMINIMUM G_VECREDUCE_FMAXIMUM"


def ieee_form(site: Site) -> None:
    """minnum or minimumnum: the _IEEE form is the same unless an operand is a signaling NaN."""
    site.become(_member(site, MINNUM_IEEE))
    if "nnan" in site.flags:
        site.saved("quieting", "the instruction is nnan")
    elif site.env.minnum == "either" and _is(site, MINNUM):
        site.saved("quieting", "with --minnum either, a signaling NaN may give a NaN")
    else:
        site.require_quiet()


def minimum_by_ieee_form(site: Site) -> str:
    """On numbers the two agree, zeros included."""
    x, y = site.uses
    flags = () if is_padded_by_llc(site.type) else site.flags
    return _or_nan(site, site.build(_member(site, MINNUM_IEEE), site.type, x, y, flags=flags))


def minimum_by_minnum(site: Site) -> str | None:
    """A minimum is negative if either number is, a maximum if both are: that orders the zeros."""
    needs_repair = _zeros_matter(site)
    if needs_repair and Flush.POSITIVE_ZERO in _flushes(site):
        return None  # flushing may lose a sign
    x, y = (site.fixed(use) for use in site.uses)
    result = site.build(_member(site, MINNUM), site.type, x, y, flags=site.flags)
    if needs_repair:
        signs = site.build("G_AND" if _is_max(site) else "G_OR", site.type, x, y)
        result = site.build("G_FCOPYSIGN", site.type, result, signs)
    else:
        site.saved("the signed-zero repair", "the operands are never zeros that must be told apart")
    return _or_nan(site, result)


def minimumnum_by_minimum(site: Site) -> str:
    x, y = _numbers_for_nans(site)
    return site.build(_member(site, MINIMUM), site.type, x, y, flags=site.flags)


def ieee_form_by_minimumnum(site: Site) -> str:
    x, y = site.uses
    result = site.build(_member(site, MINIMUMNUM), site.type, x, y, flags=site.flags)
    for use in dict.fromkeys(site.uses):
        if site.fact(use).never_snan:
            site.saved("a class test", f"{use} is never a signaling NaN")
        else:
            signals = site.build("G_IS_FPCLASS", _condition_type(site), use, int(FPClass.SNAN))
            result = site.build("G_SELECT", site.type, signals, _quiet_nan(site), result)
    return result


def compare_and_select(site: Site) -> str:
    """Any family, for a target that has no minimum at all."""
    if not _is(site, f"{MINNUM} {MINIMUMNUM} {MINIMUM} {MINNUM_IEEE}"):
        raise site.error("compare_and_select lowers only minimums and maximums")
    if _is(site, MINNUM_IEEE):
        return ieee_form_by_minimumnum(site)
    if _zeros_matter(site) or _may_compare_as_zeros(site):
        if _is(site, MINIMUM):
            return _or_nan(site, _by_integers(site, *(site.fixed(use) for use in site.uses)))
        return _by_integers(site, *_numbers_for_nans(site))
    if not _is(site, MINNUM):
        site.saved("the signed-zero repair", "the operands are never zeros that must be told apart")

    # The select gives y if either is a NaN. That is wrong only if the safer one is a NaN.
    first, safer = sorted(site.uses, key=lambda use: site.fact(use).never_nan)
    is_number = site.fact(safer).never_nan
    if is_number:
        site.saved("the NaN select", f"{safer} is never a NaN")
    first, safer = site.fixed(first), site.fixed(safer)
    x, y = (safer, first) if _is(site, MINIMUM) else (first, safer)
    result = _select(site, "ogt" if _is_max(site) else "olt", x, y, x, y)
    return result if is_number else _select(site, "uno", safer, safer, x, result)


def reduction_by_halves(site: Site, lanes: int = 1) -> str | None:
    """A tree of minimums, on pieces of this many lanes for as long as they last."""
    (vector,) = site.uses
    if site.type_of(vector).element != site.type:
        return None
    operation = site.operation.replace("VECREDUCE_", "")
    operation += "" if operation.endswith("MUM") else "NUM"

    def tree(parts: list[str]) -> str:
        for left in range(0, 2 * len(parts) - 2, 2):
            x, y = parts[left : left + 2]
            parts.append(site.build(operation, site.type_of(x), x, y, flags=site.flags))
        return parts[-1]

    if lanes > 1 and site.type_of(vector).lanes % lanes == 0:
        vector = tree(reshape.unmerge(site, vector, lanes))
    return tree(reshape.unmerge(site, vector))


def packed_reduction(site: Site) -> str | None:
    return reduction_by_halves(site, lanes=2)


def is_padded_by_llc(type: LLT) -> bool:
    """AMDGPU's halves go in pairs. No flag is true of the lane that fills up an odd vector."""
    return type.width == 16 and type.is_vector and type.lanes % 2 == 1


def widening_loses_a_sign(site: Site) -> bool:
    """The least of -0 and a negative subnormal is negative, but narrowing may flush it to +0."""
    is_narrow = site.type.width < 32 and not _is_max(site)
    return is_narrow and Flush.POSITIVE_ZERO in _flushes(site) and _zeros_matter(site)


def _is(site: Site, family: str) -> bool:
    return site.operation in family.split()


def _is_max(site: Site) -> bool:
    return "MAX" in site.operation


def _member(site: Site, family: str) -> str:
    return family.split()[_is_max(site)]


def _condition_type(site: Site) -> LLT:
    return site.type.with_width(S1.width)


def _flushes(site: Site) -> set[Flush]:
    format = site.type.float_format
    if format is None:
        raise site.error("only half, float and double can be lowered")
    mode = site.env.denormals(format)
    return {*mode.inputs, *mode.outputs} - {Flush.KEEP}


def _zeros_matter(site: Site) -> bool:
    """Whether one operand may be -0 and the other +0, where the result has to tell them apart."""
    flushed = FPClass.SUB if _flushes(site) else FPClass.NONE
    if _is(site, MINNUM) or "nsz" in site.flags:
        return False
    x, y = map(site.fact, site.uses)
    negative, positive = FPClass.NZERO | flushed, FPClass.PZERO | flushed
    return any(a.may_be(negative) and b.may_be(positive) for a, b in ((x, y), (y, x)))


def _may_compare_as_zeros(site: Site) -> bool:
    """A compare may flush both operands, and a select then hand on the wrong one unflushed."""
    tiny = FPClass.SUB | FPClass.ZERO
    return bool(_flushes(site)) and all(site.fact(use).may_be(tiny) for use in site.uses)


def _quiet_nan(site: Site) -> str:
    format = site.type.float_format
    if format is None:
        raise site.error("only half, float and double can be lowered")
    return site.builder.fconstant(site.type, bits=format.quiet_nan)


def _select(site: Site, predicate: str, x: str, y: str, if_true: str, if_false: str) -> str:
    holds = site.build("G_FCMP", _condition_type(site), Predicate(predicate, True), x, y)
    return site.build("G_SELECT", site.type, holds, if_true, if_false)


def _or_nan(site: Site, result: str) -> str:
    """The result, or a quiet NaN if either operand is a NaN."""
    doubtful = [use for use in site.uses if not site.fact(use).never_nan]
    if not doubtful:
        site.saved("the NaN select", " and ".join(site.uses) + " are never NaNs")
        return result
    return _select(site, "ord", doubtful[0], doubtful[-1], result, _quiet_nan(site))


def _numbers_for_nans(site: Site) -> list[str]:
    """The operands, each replaced by the other if it is a NaN."""
    operands = [site.fixed(use) for use in site.uses]
    for side, use in enumerate(site.uses):
        if site.fact(use).never_nan:
            site.saved("a NaN select", f"{use} is never a NaN")
        else:
            own, other = operands[side], operands[1 - side]
            operands[side] = _select(site, "uno", own, own, other, own)
    return operands


def _by_integers(site: Site, x: str, y: str) -> str:
    """Numbers are ordered as their bits are, signed, but in reverse if both are negative."""
    condition = _condition_type(site)
    predicate = Predicate("sgt" if _is_max(site) else "slt", False)
    by_bits = site.build("G_ICMP", condition, predicate, x, y)
    signs, zero = site.build("G_AND", site.type, x, y), site.builder.constant(site.type, 0)
    both_negative = site.build("G_ICMP", condition, Predicate("slt", False), signs, zero)
    takes_x = site.build("G_XOR", condition, by_bits, both_negative)
    return site.build("G_SELECT", site.type, takes_x, x, y)
