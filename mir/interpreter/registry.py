"""The table from operations to what they compute, and the decorators that fill it.

A kernel is called as `kernel(op, *operands)`, with the `Operation` and the values of the
instruction's register operands. It returns the result, or a tuple if there are several.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from mir.environment import DenormalMode
from mir.floats import FloatFormat

if TYPE_CHECKING:
    from mir.interpreter.operation import Operation

Kernel = Callable[..., Any]
K = TypeVar("K", bound=Kernel)


class Kind(enum.Enum):
    LANE = "sees one lane of each operand, never poison; its result is cut to the lane's width"
    POISONABLE_LANE = "likewise, but it is shown poison"
    VALUE = "sees whole values, poison included, and has no effect"
    MOVE = "likewise, and only moves lanes, so an undefined lane stays undefined"
    CONSTANT = "has no operands and one result, which is computed once"
    BRANCH = "gives the number of the block to go to, or None to go on"
    EFFECT = "sees whole values, and may use the machine: memory, registers, control flow"


class Nans(enum.Enum):
    """Which NaN comes out when a kernel returns one."""

    ARITHMETIC = "any quiet one, or any signaling one for a signaling operand if the model says so"
    CANONICAL = "the same, but the NaN model has no say"
    KERNEL = "the one returned"


def in_mode(op: Operation, format: FloatFormat) -> DenormalMode:
    return op.env.denormals(format)


def never_flushed(op: Operation, format: FloatFormat) -> DenormalMode:
    return DenormalMode()


@attrs.frozen
class FloatRules:
    """What is done around a floating-point kernel."""

    signature: str = ""  # such as "fi->f", a letter a register; empty if all are floats
    nans: Nans = Nans.ARITHMETIC
    denormals: Callable[[Operation, FloatFormat], DenormalMode] = in_mode
    approximable: bool = False  # whether afn lets any number out


@attrs.frozen
class Semantics:
    kernel: Kernel
    kind: Kind
    floats: FloatRules | None = None


SEMANTICS: dict[str, Semantics] = {}
IGNORED: set[str] = set()  # operations that change nothing that we model


def can_run(operation: str) -> bool:
    """Whether the interpreter knows an opcode, or an intrinsic such as `llvm.amdgcn.rcp`."""
    return operation in SEMANTICS or operation in IGNORED


def define(kind: Kind, *operations: str, floats: FloatRules | None = None) -> Callable[[K], K]:
    def register(kernel: K) -> K:
        for operation in operations:
            SEMANTICS[operation] = Semantics(kernel, kind, floats)
        return kernel

    return register


def semantics(*operations: str, lanewise: bool = True) -> Callable[[K], K]:
    """Gives operations a meaning, replacing any that they had.

    The kernel gets one lane of each operand as an unsigned integer, and returns an integer, which
    is wrapped to the result's width, or None for poison. It is not called on poison. With
    `lanewise=False` it gets whole values, poison included, and must return well-formed ones.
    """
    return define(Kind.LANE if lanewise else Kind.VALUE, *operations)


def float_semantics(
    *operations: str,
    signature: str = "",
    nans: Nans = Nans.ARITHMETIC,
    denormals: Callable[[Operation, FloatFormat], DenormalMode] = in_mode,
    approximable: bool = False,
) -> Callable[[K], K]:
    """Like `semantics`, with denormal modes, the choice of NaN and fast-math flags applied.

    `signature` tells floats from integers where there are both: ldexp is "fi->f".
    """
    return define(
        Kind.LANE, *operations, floats=FloatRules(signature, nans, denormals, approximable)
    )


def whole(*operations: str) -> Callable[[K], K]:
    """For a kernel that works on `op.machine`."""
    return define(Kind.EFFECT, *operations)
