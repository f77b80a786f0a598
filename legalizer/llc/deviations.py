"""Where the instruction that llc selects does not keep all that its generic opcode promises."""

from __future__ import annotations

import attrs

from analysis import Context, Deviation, Fact, Lanes, transfer
from mir import BFLOAT, DOUBLE, HALF, FPClass

_CALLED_ON_AARCH64 = (
    *("G_FREM", "G_FLDEXP", "G_FPOW", "G_FSIN", "G_FCOS", "G_FTAN", "G_FASIN", "G_FACOS"),
    *("G_FATAN", "G_FATAN2", "G_FSINH", "G_FCOSH", "G_FTANH", "G_FMODF"),
    *("G_FEXP", "G_FEXP2", "G_FEXP10", "G_FLOG", "G_FLOG2", "G_FLOG10"),
)


def aarch64() -> dict[str, Deviation]:
    minimums = ("G_FMINNUM", "G_FMAXNUM", "G_VECREDUCE_FMIN", "G_VECREDUCE_FMAX")
    deviations: dict[str, Deviation] = dict.fromkeys(minimums, _snan_gives_a_nan)
    return deviations | dict.fromkeys(_CALLED_ON_AARCH64, _may_not_flush)


def amdgpu(generation: int) -> dict[str, Deviation]:
    deviations: dict[str, Deviation] = dict.fromkeys(("G_UBFX", "G_SBFX"), _whole_word_is_lost)
    ieee_forms = "G_FMINNUM_IEEE", "G_FMAXNUM_IEEE"
    if generation >= 12:
        deviations |= dict.fromkeys(ieee_forms, _snan_gives_the_number)
    if generation < 8:
        deviations |= dict.fromkeys(ieee_forms, _widening_quiets_a_half)
        deviations |= dict.fromkeys(("G_FSIN", "G_FCOS"), _infinity_gives_anything)
        deviations["G_FCANONICALIZE"] = _half_is_left_as_it_is
    if generation == 6:
        deviations |= dict.fromkeys(("G_INTRINSIC_TRUNC", "G_FMODF", "G_FFREXP"), _selects_an_snan)
    return deviations


def nvptx() -> dict[str, Deviation]:
    deviations: dict[str, Deviation] = {
        "G_IS_FPCLASS": _tests_by_comparing,
        "G_FPTRUNC": _bfloat_is_not_flushed,
    }
    return deviations | dict.fromkeys(("G_FNEG", "G_FABS", "G_FCOPYSIGN"), _sign_by_arithmetic)


def _snan_gives_a_nan(op: Context, *_: Lanes) -> Context:
    """fminnm(sNaN, number) is a quiet NaN."""
    return attrs.evolve(op, env=attrs.evolve(op.env, minnum="either"))


def _snan_gives_the_number(op: Context, x: Lanes, y: Lanes) -> Fact | None:
    """v_min_num(sNaN, number) is the number. Of two NaNs it still makes a quiet one."""
    if x.common.never_snan and y.common.never_snan:
        return None
    operation = "G_FMAXIMUMNUM" if "MAX" in op.operation else "G_FMINIMUMNUM"
    return transfer(attrs.evolve(op, operation=operation), x, y)[0].common.without(FPClass.SNAN)


def _widening_quiets_a_half(op: Context, x: Lanes, y: Lanes) -> Fact | None:
    return _snan_gives_the_number(op, x, y) if op.format == HALF else None


def _half_is_left_as_it_is(op: Context, x: Lanes) -> Fact | None:
    """llc widens it, drops the canonicalize of an extension, and then cancels the conversions."""
    return x.common if op.format == HALF else None


def _may_not_flush(op: Context, *_: Lanes) -> Context | None:
    """The C library works on a subnormal's bits, which the flush-to-zero bit does not see."""
    mode = op.env.mode.or_keeping_subnormals()
    return None if mode == op.env.mode else attrs.evolve(op, env=attrs.evolve(op.env, mode=mode))


def _whole_word_is_lost(op: Context, x: Lanes, offset: Lanes, width: Lanes) -> Fact | None:
    """v_bfe takes a width of 32 for 0, and a field of 64 bits is extracted a word at a time."""
    faulty = (32,) if op.width <= 32 else (0, 32, 64)
    return op.result() if any(each in width.common for each in faulty) else None


def _infinity_gives_anything(op: Context, angle: Lanes) -> Fact | None:
    """The angle goes through v_fract, which on gfx6 and gfx7 may make a number of an infinity."""
    return op.result(classes=FPClass.FINITE) if angle.common.may_be(FPClass.INF) else None


def _selects_an_snan(op: Context, x: Lanes) -> Context | None:
    """These expansions give a NaN by selecting their operand."""
    if op.format == HALF or (op.operation != "G_FFREXP" and op.format != DOUBLE):
        return None
    return attrs.evolve(op, env=attrs.evolve(op.env, nan_model="langref"))


def _may_be_flushed(op: Context, x: Lanes) -> bool:
    format = op.operand_formats[0]
    if format is None or format == DOUBLE:
        return False
    return op.env.denormals(format).may_flush and x.common.may_be(FPClass.SUB)


def _sign_by_arithmetic(op: Context, x: Lanes, *_: Lanes) -> Fact | None:
    """PTX's neg and abs give an unspecified NaN for a NaN, and with .ftz they flush."""
    classes = FPClass.NONE if x.common.never_nan else FPClass.QNAN
    if _may_be_flushed(op, x):
        classes |= FPClass.PZERO if op.operation == "G_FABS" else FPClass.ZERO
    return op.result(classes=classes) if classes else None


def _tests_by_comparing(op: Context, x: Lanes) -> Fact | None:
    """The test for a zero may become setp.eq.ftz, which is true of a subnormal too."""
    return op.boolean(None, is_float=True) if _may_be_flushed(op, x) else None


def _bfloat_is_not_flushed(op: Context, x: Lanes) -> Context | None:
    """cvt.rn.bf16.f32 has no .ftz, and a subnormal float may be a subnormal bfloat."""
    return _may_not_flush(op) if op.format == BFLOAT else None
