"""LLVM's low-level types: scalars, pointers, and fixed or scalable vectors of either."""

from __future__ import annotations

import re
from collections.abc import Callable

import attrs

from mir import limits
from mir.floats import BFLOAT, DOUBLE, FLOAT, HALF, FloatFormat
from mir.interning import Interned

_SYNTAX = re.compile(
    r"(?:<\s*(?P<scalable>vscale\s+x\s+)?(?P<lanes>[0-9]{1,30})\s+x\s+)?"
    r"(?P<kind>s|p|i|f|bf|x86fp|ppcf)(?P<number>[0-9]{1,30})(?(lanes)\s*>)"
)
_FORMAT_BY_WIDTH = {16: HALF, 32: FLOAT, 64: DOUBLE}


@attrs.frozen(eq=False)
class LLT(metaclass=Interned):
    """A register's type. `width` is that of the scalar or of one lane."""

    width: int
    lanes: int = 1  # for a scalable vector, the lanes at vscale 1
    is_vector: bool = False
    is_scalable: bool = False
    kind: str = "s"  # the prefix as written: s or p, or the newer i, f and bf
    address_space: int = 0

    @classmethod
    def parse(cls, text: str, pointer_width: Callable[[int], int] = lambda _: 64) -> LLT:
        """Reads `s32`, `p1`, `<2 x s16>` and the like; raises ValueError on anything else."""
        match = _SYNTAX.fullmatch(text.strip())
        if not match:
            raise ValueError(f"'{text}' is not a type such as s32, p0 or <2 x s16>")
        kind, number, lanes = match["kind"], int(match["number"]), int(match["lanes"] or 1)
        width, address_space = (pointer_width(number), number) if kind == "p" else (number, 0)
        if width > limits.TYPE_WIDTH:
            raise ValueError(f"'{text}' is wider than the limit of {limits.TYPE_WIDTH:,} bits")
        if lanes > limits.LANES:
            raise ValueError(f"'{text}' has more lanes than the limit of {limits.LANES:,}")
        if lanes * width > limits.VECTOR_SIZE:
            raise ValueError(f"'{text}' is larger than the limit of {limits.VECTOR_SIZE:,} bits")
        if match["lanes"] and not lanes * width:
            raise ValueError(f"'{text}' is an empty vector")
        return cls(width, lanes, bool(match["lanes"]), bool(match["scalable"]), kind, address_space)

    @property
    def size(self) -> int:
        """The bits in all lanes together."""
        return self.width * self.lanes

    @property
    def is_pointer(self) -> bool:
        """Whether this is a pointer or a vector of pointers."""
        return self.kind == "p"

    @property
    def element(self) -> LLT:
        """The type of one lane; a scalar is its own element."""
        return self.with_lanes(1) if self.is_vector else self

    @property
    def float_format(self) -> FloatFormat | None:
        """How a lane reads as a float. None also for x87 and 128-bit floats, which are opaque."""
        if self.kind == "bf" and self.width == 16:
            return BFLOAT
        return _FORMAT_BY_WIDTH.get(self.width) if self.kind in ("s", "f") else None

    @property
    def can_hold_float(self) -> bool:
        return self.kind not in ("p", "i") and self.width in (16, 32, 64, 80, 128)

    def with_lanes(self, lanes: int) -> LLT:
        """A fixed vector of this element, or the element itself for one lane."""
        return LLT(self.width, lanes, lanes > 1, False, self.kind, self.address_space)

    def with_width(self, width: int, kind: str = "s") -> LLT:
        """The same shape with another scalar in each lane."""
        return LLT(width, self.lanes, self.is_vector, self.is_scalable, kind)

    def __reduce__(self) -> tuple[type[LLT], tuple[object, ...]]:
        shape = self.width, self.lanes, self.is_vector, self.is_scalable
        return LLT, (*shape, self.kind, self.address_space)

    def __str__(self) -> str:
        element = f"{self.kind}{self.address_space if self.is_pointer else self.width}"
        if not self.is_vector:
            return element
        return f"<{'vscale x ' * self.is_scalable}{self.lanes} x {element}>"

    def __repr__(self) -> str:
        if self.is_pointer and self.width != 64:
            return f'LLT.parse("{self}", lambda _: {self.width})'
        return f'LLT.parse("{self}")'


S1, S8, S16, S32, S64 = (LLT(width) for width in (1, 8, 16, 32, 64))
