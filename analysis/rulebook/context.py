"""All that a transfer rule may know of an instruction, besides the facts of its operands."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import attrs

from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from mir import LLT, BooleanContents, Environment, FloatFormat, FPClass


def _formats_of(field: str) -> Any:
    return attrs.Factory(
        lambda self: tuple(type.float_format for type in getattr(self, field)), takes_self=True
    )


def _flag_set(flags: Iterable[str]) -> frozenset[str]:
    return frozenset(flags)


@attrs.frozen(cache_hash=True)
class Context:
    """An instruction without its registers. Equal contexts and facts give equal results."""

    operation: str
    types: tuple[LLT, ...]  # of the results
    operand_types: tuple[LLT, ...] = ()  # of the register operands
    env: Environment = attrs.field(factory=Environment)
    immediates: tuple[Any, ...] = ()
    flags: frozenset[str] = attrs.field(default=frozenset(), converter=_flag_set)
    formats: tuple[FloatFormat | None, ...] = _formats_of("types")
    operand_formats: tuple[FloatFormat | None, ...] = _formats_of("operand_types")
    aliases: tuple[int, ...] = ()  # for each operand, the first that is the same register
    detail: Any = None  # what the rule's `inspect` found in the function

    @property
    def type(self) -> LLT:
        """The type of the first result."""
        return self.types[0]

    @property
    def width(self) -> int:
        """The bits in one lane of the first result."""
        return self.types[0].width

    @property
    def format(self) -> FloatFormat | None:
        """How the first result reads as a float."""
        return self.formats[0]

    def same(self, first: int, second: int) -> bool:
        """Whether two operands are one value: the same register, and not undef."""
        return bool(self.aliases) and self.aliases[first] == self.aliases[second]

    def result(
        self, bits: KnownBits | None = None, *, sign_bits: int = 1, classes: int = FPClass.ALL
    ) -> Fact:
        """A fact for a lane of the first result; with no arguments, any value."""
        classes = classes if self.format else FPClass.ALL
        bits = bits or KnownBits(self.width)
        return Fact.of(bits, self.format, sign_bits=sign_bits, classes=classes)

    def boolean(self, value: bool | None, *, is_float: bool = False, result: int = 0) -> Fact:
        """A compare's outcome, None for either, in the target's boolean contents."""
        type = self.types[result]
        contents = self.env.booleans.contents(is_vector=type.is_vector, is_float=is_float)
        truth = KnownBits(1) if value is None else KnownBits.constant(1, value)
        if contents is BooleanContents.ZERO_OR_ALL_ONES:
            return Fact.of(truth.sext(type.width), sign_bits=type.width)
        extend = truth.zext if contents is BooleanContents.ZERO_OR_ONE else truth.anyext
        return Fact.of(extend(type.width))
