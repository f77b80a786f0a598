"""The functions that llc calls in place of an operation: libm, compiler-rt and ARM's helpers.

llc names them as external symbols, `&sinf`. A call that the source made, `@sinf`, is unknown.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator

import attrs

from mir.llt import LLT, S8, S16, S32, S64
from mir.operands import Operand, Predicate
from mir.target import Target

S80, S128 = LLT(80), LLT(128)


@attrs.frozen
class Libcall:
    """A function that takes an operation's operands, then a pointer for each result it stores."""

    operation: str
    results: tuple[LLT, ...]
    operands: tuple[LLT, ...]
    immediates: tuple[Operand, ...] = ()
    stored: int = 0  # how many of the last results go through pointers
    order: tuple[int, ...] = ()  # which parameter each operand is, if they are not in order
    ordering: str = ""  # of an atomic


_LIBM = {
    1: {
        **{name: f"G_F{name.upper()}" for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
        **{name: f"G_F{name.upper()}" for name in ("sinh", "cosh", "tanh", "exp", "exp2", "exp10")},
        **{name: f"G_F{name.upper()}" for name in ("log", "log2", "log10", "sqrt", "ceil")},
        **{name: f"G_F{name.upper()}" for name in ("floor", "rint", "nearbyint")},
        **{name: f"G_INTRINSIC_{name.upper()}" for name in ("trunc", "round", "roundeven")},
        "__exp10": "G_FEXP10",
    },
    2: {
        "fmod": "G_FREM",
        "pow": "G_FPOW",
        "atan2": "G_FATAN2",
        "fmin": "G_FMINNUM",
        "fmax": "G_FMAXNUM",
        "fminimum": "G_FMINIMUM",
        "fmaximum": "G_FMAXIMUM",
        "fminimum_num": "G_FMINIMUMNUM",
        "fmaximum_num": "G_FMAXIMUMNUM",
        "copysign": "G_FCOPYSIGN",
    },
    3: {"fma": "G_FMA"},
}
_ARITHMETIC = ("add", "sub", "mul", "div")
# GCC's names for machine modes.
_FLOAT_MODES = {"hf": S16, "sf": S32, "df": S64, "xf": S80, "tf": S128}
_INTEGER_MODES = {"qi": S8, "hi": S16, "si": S32, "di": S64, "ti": S128}
_INTEGER_HELPERS = {
    "mul": "G_MUL",
    "div": "G_SDIV",
    "udiv": "G_UDIV",
    "mod": "G_SREM",
    "umod": "G_UREM",
}
_SHIFTS = {"ashl": "G_SHL", "lshr": "G_LSHR", "ashr": "G_ASHR"}
_ATOMICS = {
    "swp": "G_ATOMICRMW_XCHG",
    "ldadd": "G_ATOMICRMW_ADD",
    "ldset": "G_ATOMICRMW_OR",
    "ldeor": "G_ATOMICRMW_XOR",
    "ldclr": "atomic_clear",
}
# llc has no helper for seq_cst but that for acq_rel, which on AArch64 is as strong.
_ATOMIC_ORDERINGS = {"relax": "monotonic", "acq": "acquire", "rel": "release", "acq_rel": "seq_cst"}

_Entries = Iterator[tuple[str, Libcall]]


def _libm(long_double: LLT, long: LLT) -> _Entries:
    for suffix, type in {"f": S32, "": S64, "l": long_double, "f128": S128}.items():
        for count, names in _LIBM.items():
            for name, operation in names.items():
                yield name + suffix, Libcall(operation, (type,), (type,) * count)
        yield f"ldexp{suffix}", Libcall("G_FLDEXP", (type,), (type, S32))
        yield f"frexp{suffix}", Libcall("G_FFREXP", (type, S32), (type,), stored=1)
        yield f"modf{suffix}", Libcall("G_FMODF", (type, type), (type,), stored=1)
        yield f"sincos{suffix}", Libcall("G_FSINCOS", (type, type), (type,), stored=2)
        for prefix, integer in {"l": long, "ll": S64}.items():
            yield f"{prefix}round{suffix}", Libcall("G_LROUND", (integer,), (type,))
            yield f"{prefix}rint{suffix}", Libcall("G_INTRINSIC_LRINT", (integer,), (type,))


def _soft_float() -> _Entries:
    for mode, type in _FLOAT_MODES.items():
        pair = (type, type)
        for stem in _ARITHMETIC:
            yield f"__{stem}{mode}3", Libcall(f"G_F{stem.upper()}", (type,), pair)
        yield f"__neg{mode}2", Libcall("G_FNEG", (type,), (type,))
        yield f"__powi{mode}2", Libcall("G_FPOWI", (type,), (type, S32))
        yield f"__unord{mode}2", Libcall("compare_floats", (S32,), pair, _is("uno"))
        for stem in ("eq", "ne", "lt", "le", "gt", "ge"):
            yield f"__{stem}{mode}2", Libcall("order_floats", (S32,), pair, _is(f"o{stem}"))
        for other_mode, other in _FLOAT_MODES.items():
            if other.width > type.width:
                yield f"__extend{mode}{other_mode}2", Libcall("G_FPEXT", (other,), (type,))
                yield f"__trunc{other_mode}{mode}2", Libcall("G_FPTRUNC", (type,), (other,))
        for other_mode, integer in _INTEGER_MODES.items():
            yield f"__fix{mode}{other_mode}", Libcall("G_FPTOSI", (integer,), (type,))
            yield f"__fixuns{mode}{other_mode}", Libcall("G_FPTOUI", (integer,), (type,))
            yield f"__float{other_mode}{mode}", Libcall("G_SITOFP", (type,), (integer,))
            yield f"__floatun{other_mode}{mode}", Libcall("G_UITOFP", (type,), (integer,))
    yield "__gnu_h2f_ieee", Libcall("G_FPEXT", (S32,), (S16,))
    yield "__gnu_f2h_ieee", Libcall("G_FPTRUNC", (S16,), (S32,))


def _is(predicate: str) -> tuple[Operand, ...]:
    return (Predicate(predicate, is_float=True),)


def _integer_helpers() -> _Entries:
    for mode, type in _INTEGER_MODES.items():
        for stem, operation in _INTEGER_HELPERS.items():
            yield f"__{stem}{mode}3", Libcall(operation, (type,), (type, type))
        for stem, operation in _SHIFTS.items():
            yield f"__{stem}{mode}3", Libcall(operation, (type,), (type, S32))
        yield f"__clz{mode}2", Libcall("G_CTLZ_ZERO_UNDEF", (S32,), (type,))
        yield f"__ctz{mode}2", Libcall("G_CTTZ_ZERO_UNDEF", (S32,), (type,))
        yield f"__popcount{mode}2", Libcall("G_CTPOP", (S32,), (type,))


def _arm_helpers() -> _Entries:
    for letter, type in {"f": S32, "d": S64}.items():
        pair = (type, type)
        for stem in _ARITHMETIC:
            yield f"{letter}{stem}", Libcall(f"G_F{stem.upper()}", (type,), pair)
        for stem in ("eq", "lt", "le", "gt", "ge"):
            yield f"{letter}cmp{stem}", Libcall("compare_floats", (S32,), pair, _is(f"o{stem}"))
        yield f"{letter}cmpun", Libcall("compare_floats", (S32,), pair, _is("uno"))
        yield f"{letter}2h", Libcall("G_FPTRUNC", (S16,), (type,))
        for size, integer in {"i": S32, "l": S64}.items():
            for prefix, sign in {"": "S", "u": "U"}.items():
                yield f"{letter}2{prefix}{size}z", Libcall(f"G_FPTO{sign}I", (integer,), (type,))
                yield f"{prefix}{size}2{letter}", Libcall(f"G_{sign}ITOFP", (type,), (integer,))
    yield "h2f", Libcall("G_FPEXT", (S32,), (S16,))
    yield "f2d", Libcall("G_FPEXT", (S64,), (S32,))
    yield "d2f", Libcall("G_FPTRUNC", (S32,), (S64,))
    yield "lmul", Libcall("G_MUL", (S64,), (S64, S64))
    for stem, operation in {"llsl": "G_SHL", "llsr": "G_LSHR", "lasr": "G_ASHR"}.items():
        yield stem, Libcall(operation, (S64,), (S64, S32))
    for prefix, sign in {"": "S", "u": "U"}.items():
        yield f"{prefix}idiv", Libcall(f"G_{sign}DIV", (S32,), (S32, S32))
        yield f"{prefix}idivmod", Libcall(f"G_{sign}DIVREM", (S32, S32), (S32, S32))
        yield f"{prefix}ldivmod", Libcall(f"G_{sign}DIVREM", (S64, S64), (S64, S64))


def _block_moves(pointer: LLT) -> _Entries:
    size = LLT(pointer.width)
    for name in ("memcpy", "memmove"):
        move = Libcall(f"G_{name.upper()}", (), (pointer, pointer, size))
        yield name, move
        yield from ((f"__aeabi_{name}{aligned}", move) for aligned in ("", "4", "8"))
    fill = Libcall("G_MEMSET", (), (pointer, S8, size))
    clear = Libcall("G_BZERO", (), (pointer, size))
    yield from {"memset": fill, "bzero": clear, "__bzero": clear}.items()
    for aligned in ("", "4", "8"):
        yield f"__aeabi_memset{aligned}", attrs.evolve(fill, order=(0, 2, 1))
        yield f"__aeabi_memclr{aligned}", clear


def _outlined_atomics(pointer: LLT) -> _Entries:
    for size, (suffix, ordering) in itertools.product((1, 2, 4, 8, 16), _ATOMIC_ORDERINGS.items()):
        type, tail = LLT(8 * size), f"{size}_{suffix}"
        for stem, operation in _ATOMICS.items():
            update = Libcall(operation, (type,), (pointer, type), order=(1, 0), ordering=ordering)
            yield f"__aarch64_{stem}{tail}", update
        operands = (pointer, type, type)
        swap = Libcall("G_ATOMIC_CMPXCHG", (type,), operands, order=(2, 0, 1), ordering=ordering)
        yield f"__aarch64_cas{tail}", swap


@functools.lru_cache(maxsize=16)
def libcalls_of(triple: str) -> dict[str, Libcall]:
    """By name. The triple decides the sizes of a pointer, a long and a long double."""
    target = Target(triple)
    width = target.pointer_width(0)
    pointer, long = LLT(width, kind="p"), S32 if "windows" in triple else LLT(width)
    return {
        **dict(_libm(S80 if target.arch == "x86" else S128, long)),
        **dict(_soft_float()),
        **dict(_integer_helpers()),
        **{f"__aeabi_{name}": libcall for name, libcall in _arm_helpers()},
        **dict(_block_moves(pointer)),
        **dict(_outlined_atomics(pointer)),
    }
