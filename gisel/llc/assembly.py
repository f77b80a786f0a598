"""What each function costs in llc's assembly."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import attrs

from mir import MirError, Target

_FUNCTION = re.compile(r"(?s)-- Begin function ([^\n]*)\n(.*?)-- End function")
_INSTRUCTION = re.compile(r"(?m)^\t([a-z][\w.]*)\b(?!:)[ \t]*(.*?)\s*(?:(?:;|//|# ).*)?$")


@attrs.frozen
class Cost:
    """Of one function's code, or the sum for several."""

    instructions: int = 0
    vector_instructions: int = 0
    canonicalizes: int = 0
    scalar_registers: int = 0
    vector_registers: int = 0

    def __add__(self, other: Cost) -> Cost:
        return Cost(*map(sum, zip(attrs.astuple(self), attrs.astuple(other), strict=True)))


class _Syntax(NamedTuple):
    is_vector: Callable[[str, str], object]  # of a mnemonic and its operands
    canonicalizes: Callable[[str, Target], int]  # in one line
    scalar_registers: Callable[[str], int]  # in all of a function's operands
    vector_registers: Callable[[str], int]


def costs(assembly: str, target: Target) -> dict[str, Cost]:
    """By the functions' names."""
    if target.arch not in _SYNTAXES:
        raise MirError(f"cannot read {target.arch} assembly, only that of {', '.join(_SYNTAXES)}")
    syntax, found = _SYNTAXES[target.arch], {}
    for name, code in _FUNCTION.findall(assembly):
        lines = _INSTRUCTION.findall(code)
        operands = "\n".join(rest for _, rest in lines)
        found[name] = Cost(
            len(lines),
            sum(bool(syntax.is_vector(*line)) for line in lines),
            sum(syntax.canonicalizes(" ".join(line), target) for line in lines),
            syntax.scalar_registers(operands),
            syntax.vector_registers(operands),
        )
    return found


def _up_to_highest(letter: str) -> Callable[[str], int]:
    """A wave is given all the registers up to the highest that it uses."""
    register = re.compile(rf"(?<![\w.@]){letter}(?:\[\d+:)?(\d+)(?![\w@])")
    return lambda operands: max(map(int, register.findall(operands)), default=-1) + 1


def _distinct(register: re.Pattern[str]) -> Callable[[str], int]:
    return lambda operands: len(set(register.findall(operands)))


def _register(names: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.%:$]){names}(?![\w@])")


_GPU_MAXIMUM = re.compile(r"v_(?:pk_|dual_)?max(?:_num)?_f\d\d\w* [^,]+, ([^,]+), (\S+)(.*)")
_GPU_TIMES_ONE = re.compile(r"v_mul_f\d\d\w* [^,]+, 1\.0, \S+$")  # before gfx9


def _gpu_canonicalizes(line: str, target: Target) -> int:
    """The maximum of a value and itself, in either half of a dual instruction."""
    if (target.generation or 0) < 9 and _GPU_TIMES_ONE.match(line):
        return 1
    maximums: Iterable[re.Match[str]] = filter(None, map(_GPU_MAXIMUM.match, line.split(" :: ")))
    return sum(each[1] == each[2] and _reads_same_halves(each[3]) for each in maximums)


def _reads_same_halves(modifiers: str) -> bool:
    """A canonicalize that has been folded into a clamp costs nothing, and does not count."""
    words = re.findall(r"src[01]_sel:(\w+)", modifiers)
    pairs = re.findall(r"(?:op_sel|neg)\w*:\[(\d),(\d)", modifiers)
    return "clamp" not in modifiers and len(set(words)) < 2 and all(a == b for a, b in pairs)


def _cpu(scalar: str, vector: str, minimum: str) -> _Syntax:
    """Here a canonicalize is the minimum of a value and itself."""
    vectors, canonicalize = _register(vector), re.compile(rf"{minimum} [^,]+, ([^,]+), \1$")
    return _Syntax(
        lambda _, operands: vectors.search(operands),
        lambda line, _: bool(canonicalize.match(line)),
        _distinct(_register(scalar)),
        _distinct(vectors),
    )


_SYNTAXES = {
    "amdgcn": _Syntax(
        lambda mnemonic, _: mnemonic.startswith("v_"),
        _gpu_canonicalizes,
        _up_to_highest("s"),
        _up_to_highest("v"),
    ),
    "aarch64": _cpu(r"[wx](\d+)", r"[bhsdqvz](\d+)", r"fminnm\S*"),
    "riscv": _cpu(r"([ast]\d+|ra)", r"(f[ast]\d+|v\d+)", r"fmin\.\w"),
}
