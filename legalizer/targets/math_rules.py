"""Each target's rules for frem, square roots, library functions, and what llc cannot compile."""

from __future__ import annotations

from legalizer.lowerings import fallbacks, frem, gfx6_doubles, libcalls, sqrt_amdgpu, sqrt_nvptx
from legalizer.lowerings.frem_floats import frem_by_fma
from legalizer.lowerings.frem_integers import frem_by_integers
from legalizer.predicates import all_of, has_flag, width_is
from legalizer.site import Lowering, Predicate, Site
from legalizer.table import RuleSet
from mir import BFLOAT, S32, math_library

_EXPONENTIALS = "G_FEXP G_FEXP2 G_FEXP10 G_FLOG G_FLOG2 G_FLOG10 G_FSIN G_FCOS"
_POWERS = "G_FPOW G_FPOWI"
_ONLY_IN_LIBRARIES = "G_FTAN G_FASIN G_FACOS G_FATAN G_FATAN2 G_FSINH G_FCOSH G_FTANH"
_ROUNDINGS = "G_FFLOOR G_FCEIL G_FRINT G_INTRINSIC_TRUNC G_INTRINSIC_ROUND"
_STRICT_ARITHMETIC = "G_STRICT_FADD G_STRICT_FSUB G_STRICT_FMUL G_STRICT_FMA G_STRICT_FLDEXP"
_STRICT_SEQUENCES = "G_STRICT_FDIV G_STRICT_FREM G_STRICT_FSQRT"

_AFN = has_flag("afn")


def _is_opaque(site: Site) -> bool:
    return site.type.float_format is None


def _is_bfloat(site: Site) -> bool:
    return site.type.float_format == BFLOAT


def _is_in_library(site: Site) -> bool:
    library = math_library(site.target)
    return library is not None and library.includes(site.function.name)


def _prefers_library(site: Site) -> bool:
    return site.math == "library"


def _user_prefers_library(site: Site) -> bool:
    """For the exact instructions that a library's own functions are made of."""
    return _prefers_library(site) and not _is_in_library(site)


def _calls(when: Predicate = lambda site: True) -> RuleSet:
    """A call, or a step toward one. Where there is none to reach, the next rules apply."""

    def is_listed(site: Site, lanes: int, width: int = 0) -> bool:
        type = (site.type.with_width(width) if width else site.type).with_lanes(lanes)
        return when(site) and libcalls.callee_at(site, type) is not None

    def is_narrow(site: Site) -> bool:
        return site.type.width < 32 and not _is_opaque(site) and is_listed(site, 1, 32)

    return (
        RuleSet()
        .libcall(libcalls.call_library, when)
        .split(2, lambda site: is_listed(site, 2))
        .scalarize(lambda site: is_listed(site, 1) or is_narrow(site))
        .widen(S32, is_narrow)
    )


_GPU_TYPES = RuleSet().unsupported("the target has no such floats", _is_opaque)
_NO_CALL = (
    RuleSet()
    .unsupported(
        "the target has no right lowering, and a call could lead back to this library function",
        _is_in_library,
    )
    .unsupported("the target has no right lowering, and its math library has no such function")
)


def _strict(when: Predicate | None = None) -> RuleSet:
    reason = "llc cannot select it, and no expansion keeps its exceptions"
    return RuleSet().unsupported(reason, when).legal()


def _frem(expansion: Lowering) -> RuleSet:
    return (
        RuleSet()
        .scalarize()
        .lower(frem.dividend_if_smaller)
        .lower(frem_by_integers, _is_bfloat)
        .lower(frem.by_power_of_two)
        .lower(frem.approximate_frem, _AFN)
        .lower(expansion)
    )


def _gpu_rules() -> dict[str, RuleSet]:
    return {
        _ONLY_IN_LIBRARIES: _GPU_TYPES + _calls() + _NO_CALL,
        f"{_ROUNDINGS} G_FLDEXP": _calls(_user_prefers_library).legal(),
        "G_FSINCOS": _GPU_TYPES.lower(libcalls.sine_and_cosine),
        "G_FMODF": _GPU_TYPES.scalarize().lower(libcalls.fraction_and_integer),
    }


def amdgpu() -> dict[str, RuleSet]:
    chosen = _GPU_TYPES + _calls(_prefers_library)
    has_instruction = width_is(16, 32)
    return _gpu_rules() | {
        _EXPONENTIALS: chosen.legal(has_instruction) + _calls() + _NO_CALL,
        # llc computes exp2(y * log2(x)): wrong for a negative x, and far off for a large result.
        # It crashes on a vector G_FPOWI.
        _POWERS: chosen.scalarize(all_of(_AFN, has_instruction)).legal(
            all_of(_AFN, has_instruction)
        )
        + _calls()
        + _NO_CALL,
        "G_FNEARBYINT": _GPU_TYPES + _calls(_user_prefers_library).custom(fallbacks.round_to_even),
        "G_FREM": chosen + _frem(frem_by_fma),
        "G_FSQRT": chosen.legal(width_is(16))
        .scalarize()
        .custom(sqrt_amdgpu.bare_sqrt, _AFN)
        .custom(sqrt_amdgpu.corrected_sqrt, width_is(32))
        .custom(sqrt_amdgpu.refined_sqrt)
        .legal(),
        "G_FPTOSI_SAT G_FPTOUI_SAT": RuleSet().scalarize().lower(fallbacks.saturation_by_selects),
        "G_VECREDUCE_FADD G_VECREDUCE_SEQ_FADD G_VECREDUCE_SEQ_FMUL": RuleSet().lower(
            fallbacks.reduction_in_order
        ),
        _STRICT_ARITHMETIC: _strict(_lacks_strict_instruction),
        _STRICT_SEQUENCES: _strict(),
    }


def gfx6() -> dict[str, RuleSet]:
    """For the doubles that llc gets wrong there. They go before the rules of `amdgpu`."""

    def is_wide(site: Site) -> bool:
        """From a double to another, or to an integer of more than one word."""
        source = site.type_of(site.uses[0])
        return source.width == 64 and not source.is_scalable and 32 < site.type.width <= 64

    def is_not_called(site: Site) -> bool:
        return is_wide(site) and not _user_prefers_library(site)

    def by(lowering: Lowering, when: Predicate = is_wide) -> RuleSet:
        return RuleSet().scalarize(when).lower(lowering, when)

    return {
        "G_FFLOOR G_FCEIL": by(gfx6_doubles.floor_or_ceiling, is_not_called),
        "G_FRINT G_FNEARBYINT": by(gfx6_doubles.nearest_even, is_not_called),
        "G_INTRINSIC_ROUNDEVEN": by(gfx6_doubles.nearest_even),
        "G_FPTOSI G_FPTOUI": by(gfx6_doubles.conversion_by_words),
        gfx6_doubles.NEAREST_INTEGERS: by(gfx6_doubles.round_and_convert),
    }


def _lacks_strict_instruction(site: Site) -> bool:
    generation, width = site.target.generation or 0, site.type.width
    if generation >= 12:
        return (site.operation, width) == ("G_STRICT_FMUL", 64)
    return generation < 8 and width == 16


def nvptx() -> dict[str, RuleSet]:
    chosen = _GPU_TYPES + _calls(_prefers_library)
    is_approximate = all_of(_AFN, width_is(16, 32))
    return _gpu_rules() | {
        f"{_EXPONENTIALS} {_POWERS}": _GPU_TYPES + _calls() + _NO_CALL,
        "G_FNEARBYINT": _calls(_user_prefers_library).legal(),
        "G_FREM": chosen + _frem(frem_by_integers),
        "G_FSQRT": chosen.scalarize()
        .widen(S32)
        .custom(sqrt_nvptx.approximate_sqrt, is_approximate)
        .legal(),
        "llvm.nvvm.sqrt.f": RuleSet().lower(sqrt_nvptx.generic_sqrt),
        "G_FDIV": RuleSet()
        .custom(sqrt_nvptx.approximate_rsqrt, all_of(_AFN, lambda site: site.math == "native"))
        .legal(),
        "G_STRICT_FREM": _strict(),
    }


def aarch64() -> dict[str, RuleSet]:
    """The library is C's, and llc makes the calls: `fmod` for G_FREM."""

    def calls_fmod(site: Site) -> bool:
        is_fmod = site.function.name in ("fmod", "fmodf")
        return _is_opaque(site) or (_prefers_library(site) and not is_fmod)

    return {
        f"{_EXPONENTIALS} {_POWERS} {_ONLY_IN_LIBRARIES} G_FSQRT G_FMODF": RuleSet().legal(),
        "G_FREM": RuleSet().legal(calls_fmod) + _frem(frem_by_integers),
        "G_FSINCOS": RuleSet().lower(libcalls.sine_and_cosine),
        "G_FFREXP": RuleSet().scalarize().lower(fallbacks.frexp_by_bits),
        "G_VECREDUCE_FMUL": RuleSet()
        .legal(lambda site: site.type_of(site.uses[0]).lanes.bit_count() == 1)
        .lower(fallbacks.reduction_in_order),
        "G_INTRINSIC_FPTRUNC_ROUND": RuleSet().unsupported("llc cannot select it"),
        f"{_STRICT_ARITHMETIC} {_STRICT_SEQUENCES}": _strict(),
    }
