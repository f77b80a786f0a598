"""How far an approximation is from the true result, and what rounding alone may explain."""

from __future__ import annotations

import collections

from mir import Builder, Function, Instruction, softfloat
from mir.interpreter import Execution, Operation, Program
from mir.interpreter.internal import SEMANTICS, Difference, lanes_of, split

_SEEDS = ("llvm.amdgcn.rcp", "llvm.amdgcn.rsq")
_EXACT = ("DIV", "SQRT", "REM")  # afn may approximate these too, but no library does


def is_approximable(instruction: Instruction) -> bool:
    semantics = SEMANTICS.get(instruction.operation)
    return bool(semantics and semantics.floats and semantics.floats.approximable)


def is_library_function(instruction: Instruction) -> bool:
    return is_approximable(instruction) and not instruction.operation.endswith(_EXACT)


def _is_approximate(instruction: Instruction) -> bool:
    is_licensed = "afn" in instruction.flags and is_approximable(instruction)
    return is_licensed or is_library_function(instruction)


def is_expanded(before: Function, after: Function) -> bool:
    """Whether some operation that may be approximated has been replaced by other code."""
    ours, theirs = (
        collections.Counter(i.operation for i in each.instructions() if _is_approximate(i))
        for each in (before, after)
    )
    return bool(ours - theirs)


def relaxed(function: Function) -> Function | None:
    """A copy whose library functions may give any number; None if that changes nothing."""
    copy = function.copy()
    builder = Builder(copy)
    strict = [i for i in copy.instructions() if is_library_function(i) and "afn" not in i.flags]
    for each in strict:
        builder.update(each, flags=[*each.flags, "afn"])
    return copy if strict else None


def error(run: Execution, *, strictly: bool = False) -> int | None:
    """The most floats that lie between an approximation in this run and the rounded result.

    A special value in place of a number, or the other way round, is no matter of accuracy. It is
    passed over, or if `strictly` makes the answer None.
    """
    function, largest = run.machine.entry.function, 0
    for choice, value in run.decisions:
        source, usual = function.definitions.get(choice.site), choice.options[0]
        if source is None or not _is_approximate(source) or not choice.admit or value == usual:
            continue
        format = Operation.of(function, source).format
        if softfloat.is_nan(format, usual) and softfloat.is_nan(format, value):
            continue
        if softfloat.is_finite(format, usual) and softfloat.is_finite(format, value):
            distance = abs(softfloat.rank(format, value) - softfloat.rank(format, usual))
            largest = max(largest, distance)
        elif strictly:
            return None
    return largest


def rests_on_a_seed(lowered: Function, difference: Difference) -> bool:
    """Whether doubles are off in the last place only, in code that refines a rough estimate."""
    seeds = (i for i in lowered.instructions() if i.operation in _SEEDS)
    if difference.kind != "value" or all(lowered.types[i.defs[0]].width != 64 for i in seeds):
        return False
    count = max(difference.size // 64, 1)
    lanes = (split(bits, 64, count) for bits in (difference.expected, difference.actual))
    return all(abs(a - b) <= 1 for a, b in zip(*lanes, strict=True))


def may_be_regrouped(source: Program, run: Execution, difference: Difference) -> bool:
    """Whether `reassoc` may explain a difference by some algebra that we have not tried.

    It cannot if the operations work on small whole numbers, which no grouping rounds.
    """
    function, cone = source.function, source.influence.cone(difference.roots)
    flagged = [
        each
        for each in function.instructions()
        if "reassoc" in each.flags and any(name in cone for name in each.writes)
    ]
    if len(flagged) < 2:
        return False
    for name in {name for each in flagged for name in each.virtuals} & run.values.keys():
        format = function.float_format(name)
        for lane in lanes_of(run.values[name]) if format else ():
            assert format
            number = None if lane is None else softfloat.to_int(format, lane)
            is_whole = number and softfloat.from_int(format, number) == lane
            if not (number and is_whole and number.bit_length() <= format.fraction_bits // 2):
                return True
    return False
