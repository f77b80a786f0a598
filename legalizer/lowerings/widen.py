"""The `widen` action: the same operation on wider floats.

Extending quiets a signaling NaN and makes a subnormal normal, and narrowing rounds a second time.
Each of LLVM's operations is listed with what keeps that from showing. One that is not listed is
refused. An opcode of the user's own is taken to bear widening.
"""

from __future__ import annotations

from collections.abc import Callable

from legalizer import reshape
from legalizer.lowerings import minmax
from legalizer.site import Site
from mir import BFLOAT, LLT, Flush, FPClass, Immediate, Predicate
from mir.internal import GENERIC

# Given the narrow type and the wide one, says why widening would be wrong, if it would.
_Objection = Callable[[Site, LLT, LLT], str | None]

_PRECISIONS = {16: 11, 32: 24, 64: 53, 80: 64, 128: 113}  # of each width's usual format
_SIGN_OPERATIONS = ("G_FNEG", "G_FABS", "G_FCOPYSIGN")
_POWERS = ("G_FLDEXP", "G_FPOW", "G_FPOWI")
_CONVERSIONS = ("G_FPEXT", "G_FPTRUNC", "G_INTRINSIC_FPTRUNC_ROUND")
_OF_TARGETS = ("llvm.amdgcn.", "llvm.nvvm.", "llvm.aarch64.", "G_AMDGPU_", "G_FCM", "G_FCLASS")
_ROUNDS_TWICE = "it would be rounded twice"


def widen(site: Site, to: LLT) -> list[str] | None:
    """Extends the narrower floats, computes, and rounds back. Declines if there are none."""
    defs, uses = site.instruction.defs, site.uses
    float_defs, float_uses = reshape.float_positions(site.instruction)
    narrow_defs = [p for p in float_defs if site.type_of(defs[p]).width < to.width]
    narrow_uses = [p for p in float_uses if site.type_of(uses[p]).width < to.width]
    narrow = [*(uses[p] for p in narrow_uses), *(defs[p] for p in narrow_defs)]
    if not narrow or _converts_within(site, to):
        return None
    _require_right(site, narrow, to)

    is_bitwise = site.operation in _SIGN_OPERATIONS
    extend, truncate = (_shift_up, _shift_down) if is_bitwise else (_extend, _round)
    operands, types = reshape.sources(site), [site.type_of(old) for old in defs]
    extended = {
        use: extend(site, use, site.type_of(use).with_width(to.width, to.kind))
        for use in dict.fromkeys(operands[p] for p in narrow_uses)
    }
    operands = [extended[use] if p in narrow_uses else use for p, use in enumerate(operands)]
    wide = [t.with_width(to.width, to.kind) if p in narrow_defs else t for p, t in enumerate(types)]
    if _may_lose_its_sign(site, to):
        return [_signed_power(site, wide[0], operands)]
    flags = () if is_bitwise else site.flags  # shifted bits are of another class
    results = reshape.rebuild(site, wide, operands, flags)
    return [truncate(site, r, types[p]) if p in narrow_defs else r for p, r in enumerate(results)]


def _converts_within(site: Site, to: LLT) -> bool:
    """Such conversions are what widening is made of."""
    registers = (*site.instruction.defs, *site.uses)
    return site.operation in _CONVERSIONS and all(
        site.type_of(register).width <= to.width for register in registers
    )


def _require_right(site: Site, narrow: list[str], to: LLT) -> None:
    reshape.require_pure(site, "widened")
    function, operation = site.function, site.operation
    objection: str | None = None
    if not all(type.can_hold_float for type in (to, *map(site.type_of, narrow))):
        objection = "one of the types is no float"
    elif any(
        function.float_format(register) != site.type_of(register).float_format
        for register in narrow
    ):
        objection = "its type does not say that a bfloat literal is one"
    elif operation in _OBJECTIONS:
        objection = _OBJECTIONS[operation](site, site.type_of(narrow[0]), to)
    elif operation in GENERIC or operation.startswith(_OF_TARGETS):
        objection = "it computes something else at another width"
    if objection:
        raise site.error(f"it cannot be widened to {to}: {objection}")


def _may_lose_its_sign(site: Site, to: LLT) -> bool:
    """A narrow power is -0 long before the wide one is subnormal, which may be flushed to +0."""
    return (
        site.operation in _POWERS
        and Flush.POSITIVE_ZERO in _flushes(site, to)
        and {"nsz", "afn"}.isdisjoint(site.flags)
        and site.fact(site.uses[0]).smin < 0
    )


def _signed_power(site: Site, type: LLT, operands: list[str]) -> str:
    """The result is negative where that of ±1 in place of the first operand is."""
    x, y = (site.build("G_FREEZE", site.type_of(use), use) for use in operands)
    result = _round(site, reshape.rebuild(site, [type], [x, y])[0], site.type)
    sign = site.build("G_FCOPYSIGN", type, site.builder.fconstant(type, 1), x)
    if site.operation != "G_FLDEXP":
        (sign,) = reshape.rebuild(site, [type], [sign, y], ())
    zero = site.builder.fconstant(type, 0)
    is_negative = site.build("G_FCMP", type.with_width(1), Predicate("olt", True), sign, zero)
    negative = site.build("G_FNEG", site.type, site.build("G_FABS", site.type, result))
    return site.build("G_SELECT", site.type, is_negative, negative, result)


def _extend(site: Site, value: str, type: LLT) -> str:
    return site.build("G_FPEXT", type, value)


def _round(site: Site, value: str, type: LLT) -> str:
    return site.build("G_FPTRUNC", type, value)


def _shift_up(site: Site, value: str, type: LLT) -> str:
    """Puts the sign where the wide float has it, and keeps every other bit too."""
    narrow, wide = _integer(site.type_of(value)), _integer(type)
    bits = site.build("G_ZEXT", wide, _cast(site, value, narrow))
    amount = site.builder.constant(wide, wide.width - narrow.width)
    return _cast(site, site.build("G_SHL", wide, bits, amount), type)


def _shift_down(site: Site, value: str, type: LLT) -> str:
    narrow, wide = _integer(type), _integer(site.type_of(value))
    amount = site.builder.constant(wide, wide.width - narrow.width)
    bits = site.build("G_LSHR", wide, _cast(site, value, wide), amount)
    return _cast(site, site.build("G_TRUNC", narrow, bits), type)


def _integer(type: LLT) -> LLT:
    """Only the newer types tell floats from integers."""
    return type if type.kind == "s" else type.with_width(type.width, "i")


def _cast(site: Site, value: str, type: LLT) -> str:
    return value if site.type_of(value) == type else site.build("G_BITCAST", type, value)


def _precision(type: LLT) -> int:
    return type.float_format.fraction_bits + 1 if type.float_format else _PRECISIONS[type.width]


def _is_half(type: LLT) -> bool:
    return _precision(type) == _PRECISIONS[16]


def _flushes(site: Site, type: LLT) -> set[Flush]:
    if type.float_format is None:
        return set()
    mode = site.env.denormals(type.float_format)
    return {*mode.inputs, *mode.outputs} - {Flush.KEEP}


def _none(site: Site, narrow: LLT, wide: LLT) -> None:
    return None


def _always(reason: str) -> _Objection:
    return lambda site, narrow, wide: reason


def _basic_arithmetic(site: Site, narrow: LLT, wide: LLT) -> str | None:
    """Rounding twice is harmless for + - * / and sqrt, given two bits more than twice as many."""
    if _precision(wide) < 2 * _precision(narrow) + 2:
        return _ROUNDS_TWICE
    has_same_range = narrow.float_format == BFLOAT and wide.width == 32
    if has_same_range and site.operation in ("G_FMUL", "G_FDIV") and _flushes(site, wide):
        return "the mode may flush a result before it is rounded"
    return None


def _multiply_add(site: Site, narrow: LLT, wide: LLT) -> str | None:
    """A tiny addend can break a tie in the product. Only a half's range fits a double's bits."""
    if _is_half(narrow) and wide.width >= 64:
        return None
    return f"{_ROUNDS_TWICE}, which is harmless only from a half to a double"


def _from_integer(site: Site, narrow: LLT, wide: LLT) -> str | None:
    """An integer that a float cannot hold exactly overflows a half anyway."""
    is_exact = site.type_of(site.uses[0]).width <= _precision(wide)
    return None if is_exact or _is_half(narrow) else _ROUNDS_TWICE


def _canonicalize(site: Site, narrow: LLT, wide: LLT) -> str | None:
    if site.facts.is_canonicalized(site.uses[0]):
        return None
    return "llc would drop it after the extension, and then cancel the two conversions"


def _minimum(site: Site, narrow: LLT, wide: LLT) -> str | None:
    if site.type.float_format is None:
        return None
    if "VECREDUCE" in site.operation and site.type != site.type_of(site.uses[0]).element:
        return "its result is not of its lanes' type"
    if site.operation in minmax.MINNUM.split() or "MAX" in site.operation or "nsz" in site.flags:
        return None
    if site.operation == "G_VECREDUCE_FMIN" or Flush.POSITIVE_ZERO not in _flushes(site, narrow):
        return None
    if len(site.uses) == 2 and narrow.width < 32 and not minmax.widening_loses_a_sign(site):
        return None
    return "the mode may flush a negative result to +0"


def _tells_nans_apart(site: Site, narrow: LLT, wide: LLT) -> str | None:
    if not all(site.fact(use).never_snan for use in site.uses):
        return "an operand may be a signaling NaN, which extending would quiet"
    return _minimum(site, narrow, wide)


def _class_test(site: Site, narrow: LLT, wide: LLT) -> str | None:
    """Right if the mask answers alike for each class and for all that extending may make of it."""
    (mask,), operand = site.instruction.immediates, site.fact(site.uses[0])
    assert isinstance(mask, Immediate)
    flushed = FPClass.ZERO if _flushes(site, narrow) else FPClass.NONE
    changes = {
        FPClass.SNAN: FPClass.NAN,
        FPClass.NSUB: FPClass.NSUB | FPClass.NNORM | flushed,
        FPClass.PSUB: FPClass.PSUB | FPClass.PNORM | (flushed & FPClass.PZERO),
    }
    for before, after in changes.items():
        if operand.may_be(before) and mask.value & int(after) not in (0, int(after)):
            return f"extending changes the class {before.names[0]}"
    return None


def _half_to_float(site: Site, narrow: LLT, wide: LLT) -> str | None:
    """AMDGPU's approximations are closer in floats than in halves, but far off in doubles."""
    return None if _is_half(narrow) and wide.width == 32 else "only a half can be, to a float"


def _median(site: Site, narrow: LLT, wide: LLT) -> str | None:
    return _half_to_float(site, narrow, wide) or _tells_nans_apart(site, narrow, wide)


_OBJECTIONS: dict[str, _Objection] = {
    operation: objection
    for operations, objection in {
        " ".join(_SIGN_OPERATIONS): _none,
        # Exact, so that there is nothing to round back.
        "G_FREM G_FMODF G_FFREXP G_FPEXT G_FCMP G_FCEIL G_FFLOOR G_FRINT": _none,
        "G_FNEARBYINT G_INTRINSIC_TRUNC G_INTRINSIC_ROUND G_INTRINSIC_ROUNDEVEN": _none,
        "G_FPTOSI G_FPTOUI G_FPTOSI_SAT G_FPTOUI_SAT G_LROUND G_LLROUND": _none,
        "G_INTRINSIC_LRINT G_INTRINSIC_LLRINT llvm.amdgcn.frexp.mant llvm.amdgcn.frexp.exp": _none,
        # Approximate, and closer than they need be.
        "G_FEXP G_FEXP2 G_FEXP10 G_FLOG G_FLOG2 G_FLOG10 G_FSIN G_FCOS G_FSINCOS G_FTAN": _none,
        "G_FASIN G_FACOS G_FATAN G_FATAN2 G_FSINH G_FCOSH G_FTANH": _none,
        "G_FADD G_FSUB G_FMUL G_FDIV G_FSQRT": _basic_arithmetic,
        "G_FMA G_FMAD": _multiply_add,
        "G_SITOFP G_UITOFP": _from_integer,
        " ".join(_POWERS): _none,
        "G_FCANONICALIZE": _canonicalize,
        f"{minmax.MINNUM} {minmax.MINIMUMNUM} {minmax.MINIMUM} {minmax.REDUCTIONS}": _minimum,
        minmax.MINNUM_IEEE: _tells_nans_apart,
        "G_IS_FPCLASS": _class_test,
        "llvm.amdgcn.rcp llvm.amdgcn.rsq llvm.amdgcn.sqrt llvm.amdgcn.log": _half_to_float,
        "llvm.amdgcn.exp2 G_AMDGPU_CLAMP": _half_to_float,
        "llvm.amdgcn.fmed3 G_AMDGPU_FMED3": _median,
        "G_FPTRUNC G_INTRINSIC_FPTRUNC_ROUND": _always(_ROUNDS_TWICE),
        "G_VECREDUCE_FADD G_VECREDUCE_FMUL G_VECREDUCE_SEQ_FADD G_VECREDUCE_SEQ_FMUL": _always(
            "its steps would not be rounded"
        ),
        " ".join(name for name in GENERIC if name.startswith("G_STRICT_")): _always(
            "the conversions would keep neither its rounding mode nor its exceptions"
        ),
    }.items()
    for operation in operations.split()
}
