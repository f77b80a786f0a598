"""Which function of a target's math library implements which operation, at which type.

An operation is a generic opcode, or C's name for a function that has none. So `fmod` is G_FREM,
whose quotient is truncated, while `remainder` and `remquo` round theirs to nearest.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator

import attrs

from mir.abi.mathlib_flaws import FLAWLESS, FLAWS, Flaw
from mir.llt import LLT, S16, S32, S64
from mir.opcodes import FLOAT_SLOTS, SIGNATURES, Signature
from mir.target import Target

# Each operation's name in OCML and in libdevice. They are in the order in which libraries are
# built: a function may be written with those above it. See `MathLibrary.may_call`.
_NAMES = {
    "G_FABS": ("fabs", "fabs"),
    "G_FCOPYSIGN": ("copysign", "copysign"),
    "G_FMA": ("fma", "fma"),
    "G_FMINNUM": ("fmin", "fmin"),
    "G_FMAXNUM": ("fmax", "fmax"),
    "G_INTRINSIC_TRUNC": ("trunc", "trunc"),
    "G_FRINT": ("rint", "rint"),
    "G_FNEARBYINT": ("nearbyint", "nearbyint"),
    "G_FFLOOR": ("floor", "floor"),
    "G_FCEIL": ("ceil", "ceil"),
    "G_INTRINSIC_ROUND": ("round", "round"),
    "G_FLDEXP": ("ldexp", "ldexp"),
    "G_FFREXP": ("frexp", "frexp"),
    "G_FMODF": ("modf", "modf"),
    "G_FSQRT": ("sqrt", "sqrt"),
    "rsqrt": ("rsqrt", "rsqrt"),
    "G_FREM": ("fmod", "fmod"),
    "remquo": ("remquo", "remquo"),
    "remainder": ("remainder", "remainder"),
    "G_FEXP2": ("exp2", "exp2"),
    "G_FLOG2": ("log2", "log2"),
    "G_FEXP": ("exp", "exp"),
    "G_FLOG": ("log", "log"),
    "G_FEXP10": ("exp10", "exp10"),
    "G_FLOG10": ("log10", "log10"),
    "G_FPOW": ("pow", "pow"),
    "G_FPOWI": ("pown", "powi"),
    "G_FCOS": ("cos", "cos"),
    "G_FSIN": ("sin", "sin"),
    "G_FSINCOS": ("sincos", "sincos"),
    "G_FTAN": ("tan", "tan"),
    "G_FATAN": ("atan", "atan"),
    "G_FATAN2": ("atan2", "atan2"),
    "G_FASIN": ("asin", "asin"),
    "G_FACOS": ("acos", "acos"),
    "G_FSINH": ("sinh", "sinh"),
    "G_FCOSH": ("cosh", "cosh"),
    "G_FTANH": ("tanh", "tanh"),
}
_LAYERS = {operation: layer for layer, operation in enumerate(_NAMES)}
_WITHOUT_OPCODE = {
    "rsqrt": Signature.parse("F = F"),
    "remainder": Signature.parse("F = F F"),
    "remquo": Signature.parse("F I = F F"),
}
# These opcodes may be a GPU's coarse instructions. A library's function keeps to a few ulp.
_MORE_ACCURATE = {"G_FSIN": "sin", "G_FCOS": "cos", "G_FSINCOS": "sincos"}
UNQUIETING = frozenset(name for name, flaw in FLAWS.items() if not flaw.quiets)


@attrs.frozen
class MathFunction:
    """A function that takes an operation's operands, then a pointer for each result it stores."""

    name: str
    operation: str
    type: LLT  # of its floats
    pointer: LLT
    returns: bool = True  # its first result; if not, it stores them all
    flaw: Flaw = FLAWLESS

    @property
    def real_operation(self) -> str:
        """What the function's code computes, which is not always what its name promises."""
        return self.flaw.operation or _MORE_ACCURATE.get(self.operation, self.operation)

    @property
    def results(self) -> tuple[LLT, ...]:
        return self._types(self._signature.results)

    @property
    def operands(self) -> tuple[LLT, ...]:
        return self._types(self._signature.operands)

    @property
    def stored(self) -> tuple[LLT, ...]:
        return self.results[self.returns :]

    @property
    def parameters(self) -> tuple[LLT, ...]:
        return self.operands + (self.pointer,) * len(self.stored)

    @property
    def prototype(self) -> tuple[str, tuple[str, ...]]:
        """The types of the result and of the parameters, as LLVM IR spells them."""
        result = _in_ir(self.results[0]) if self.returns else "void"
        return result, tuple(map(_in_ir, self.parameters))

    @property
    def _signature(self) -> Signature:
        return _WITHOUT_OPCODE.get(self.operation) or SIGNATURES[self.operation]

    def _types(self, slots: tuple[str, ...]) -> tuple[LLT, ...]:
        return tuple(
            self.type if slot in FLOAT_SLOTS else self.type.with_width(32, "i") for slot in slots
        )


def _in_ir(type: LLT) -> str:
    if type.is_pointer:
        return f"ptr addrspace({type.address_space})" if type.address_space else "ptr"
    lane = type.float_format.name if type.float_format else f"i{type.width}"
    return f"<{type.lanes} x {lane}>" if type.is_vector else lane


@attrs.define(eq=False)
class MathLibrary:
    """Iterates over its functions. `prefix` begins the name of each, listed or internal."""

    name: str
    prefix: str
    pointer: LLT
    _by_name: dict[str, MathFunction] = attrs.field(factory=dict, init=False)
    _by_operation: dict[tuple[str, LLT], MathFunction] = attrs.field(factory=dict, init=False)

    def add(
        self, name: str, operation: str, type: LLT, *, returns: bool = True, flaw: Flaw = FLAWLESS
    ) -> MathFunction:
        """Lists a function. For its operation and type, it takes the place of any other."""
        signature = _WITHOUT_OPCODE.get(operation) or SIGNATURES.get(operation)
        if signature is None or not {*signature.results, *signature.operands} <= {*"FGI"}:
            raise ValueError(f"{operation} has no signature of floats and integers alone")
        if type.float_format is None or type.is_scalable:
            raise ValueError(f"{type} is not a type of floats that a call can pass")
        function = MathFunction(name, operation, type, self.pointer, returns, flaw)
        self._by_name[name] = self._by_operation[operation, _key(type)] = function
        return function

    def remove(self, name: str) -> None:
        """Forgets a function. One whose place it took is used again."""
        del self._by_name[name]
        self._by_operation = {(each.operation, _key(each.type)): each for each in self}

    def find(self, operation: str, type: LLT) -> MathFunction | None:
        return self._by_operation.get((operation, _key(type)))

    def named(self, name: str) -> MathFunction | None:
        return self._by_name.get(name)

    def __iter__(self) -> Iterator[MathFunction]:
        return iter(self._by_name.values())

    def includes(self, name: str) -> bool:
        return name.startswith(self.prefix) or name in self._by_name

    def may_call(self, caller: str, callee: MathFunction) -> bool:
        """Whether a new call cannot lead back to the function that makes it.

        Functions are legalized one at a time, so calls within the library keep to a fixed order:
        down to a more basic operation, or to the same one on wider floats or fewer lanes. A
        function that is not listed may be the helper of any other.
        """
        if listed := self.named(caller):
            return _rank(callee) < _rank(listed)
        return not self.includes(caller)


def _key(type: LLT) -> LLT:
    return type.with_width(type.width) if type.kind == "f" else type


def _rank(function: MathFunction) -> tuple[int, int, int]:
    return _LAYERS.get(function.operation, len(_LAYERS)), -function.type.width, function.type.lanes


@functools.cache
def _ocml() -> MathLibrary:
    library = MathLibrary("OCML", "__ocml", LLT(32, kind="p", address_space=5))
    types = {"f16": S16, "2f16": S16.with_lanes(2), "f32": S32, "f64": S64}
    for operation, (stem, _) in _NAMES.items():
        for suffix, type in types.items():
            name = f"__ocml_{stem}_{suffix}"
            library.add(name, operation, type, flaw=FLAWS.get(name, FLAWLESS))
    library.add("__ocml_fma_2f32", "G_FMA", S32.with_lanes(2))
    return library


@functools.cache
def _libdevice() -> MathLibrary:
    library = MathLibrary("libdevice", "__nv_", LLT(64, kind="p"))
    for operation, (_, stem) in _NAMES.items():
        for suffix, type in {"f": S32, "": S64}.items():
            name, returns = f"__nv_{stem}{suffix}", operation != "G_FSINCOS"
            library.add(name, operation, type, returns=returns, flaw=FLAWS.get(name, FLAWLESS))
    return library


_LIBRARIES = {"amdgcn": _ocml, "nvptx": _libdevice}


def math_library(target: Target | str) -> MathLibrary | None:
    """The library of a target or an architecture: one table, which every caller shares."""
    make = _LIBRARIES.get(target if isinstance(target, str) else target.arch)
    return make() if make else None
