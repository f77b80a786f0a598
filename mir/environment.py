"""Everything besides its operands that decides what an instruction computes."""

from __future__ import annotations

import enum
from typing import Literal, get_args

import attrs

from mir.floats import FLOAT, HALF, FloatFormat

NanModel = Literal["hardware", "langref"]
MinnumModel = Literal["libm", "either"]


class Flush(enum.Enum):
    """What can become of a subnormal."""

    KEEP = "ieee"
    SIGNED_ZERO = "preserve-sign"
    POSITIVE_ZERO = "positive-zero"


@attrs.frozen(cache_hash=True)
class DenormalMode:
    """All that can happen to a subnormal operand and result, the likeliest outcome first.

    Flushing inputs is compulsory and flushing outputs only permitted, so `outputs` always
    includes KEEP.
    """

    inputs: tuple[Flush, ...] = (Flush.KEEP,)
    outputs: tuple[Flush, ...] = (Flush.KEEP,)

    @classmethod
    def parse(cls, text: str) -> DenormalMode:
        """Reads a "denormal-fp-math" attribute: `OUT,IN`, or one word for both."""
        words = [word.strip() or "ieee" for word in text.split(",", 1)]
        outputs, inputs = (
            tuple(Flush) if word == "dynamic" else (Flush(word),) for word in (words[0], words[-1])
        )
        return cls(inputs, outputs).join(cls(inputs))

    def join(self, other: DenormalMode) -> DenormalMode:
        """The mode of a function that may be running in either."""
        return DenormalMode(
            tuple(dict.fromkeys(self.inputs + other.inputs)),
            tuple(dict.fromkeys(self.outputs + other.outputs)),
        )

    @property
    def may_flush(self) -> bool:
        return self.inputs != (Flush.KEEP,) or self.outputs != (Flush.KEEP,)


@attrs.frozen(cache_hash=True)
class FPMode:
    """A function's floating-point mode. `ieee` and `dx10_clamp` are AMDGPU's mode bits."""

    ieee: bool = True
    dx10_clamp: bool = True
    float_denormals: DenormalMode = DenormalMode()
    other_denormals: DenormalMode = DenormalMode()
    half_denormals: DenormalMode | None = None  # where halves do not go with doubles

    def or_keeping_subnormals(self) -> FPMode:
        """The mode of code that may also ignore this one's flushing."""
        keeping = DenormalMode()
        return attrs.evolve(
            self,
            float_denormals=self.float_denormals.join(keeping),
            other_denormals=self.other_denormals.join(keeping),
            half_denormals=self.half_denormals and self.half_denormals.join(keeping),
        )


class BooleanContents(enum.Enum):
    """What a true compare looks like in a register wider than one bit."""

    ZERO_OR_ONE = "zero or one"
    ZERO_OR_ALL_ONES = "zero or all ones"
    UNDEFINED = "only the lowest bit counts"


@attrs.frozen(cache_hash=True)
class Booleans:
    """A target's boolean contents, which LLVM sets apart for three kinds of compare."""

    integer: BooleanContents = BooleanContents.UNDEFINED
    floating: BooleanContents = BooleanContents.UNDEFINED
    vector: BooleanContents = BooleanContents.UNDEFINED

    def contents(self, *, is_vector: bool, is_float: bool) -> BooleanContents:
        return self.vector if is_vector else self.floating if is_float else self.integer


@attrs.frozen(cache_hash=True)
class Environment:
    """All that a generic opcode's meaning may depend on. It does not name the target."""

    mode: FPMode = FPMode()
    booleans: Booleans = Booleans()
    nan_model: NanModel = attrs.field(
        default="hardware", validator=attrs.validators.in_(get_args(NanModel))
    )
    minnum: MinnumModel = attrs.field(
        default="libm", validator=attrs.validators.in_(get_args(MinnumModel))
    )

    @property
    def arithmetic_quiets(self) -> bool:
        """Whether ordinary arithmetic never hands a signaling NaN on."""
        return self.mode.ieee and self.nan_model == "hardware"

    @property
    def canonicalize_quiets(self) -> bool:
        """The same for G_FCANONICALIZE, the _IEEE forms and the strict opcodes."""
        return self.mode.ieee

    def denormals(self, format: FloatFormat) -> DenormalMode:
        mode = self.mode
        if format == FLOAT:
            return mode.float_denormals
        if format.name == "bfloat":
            # Targets compute bfloat in float, so either mode may apply.
            return mode.other_denormals.join(mode.float_denormals)
        if mode.half_denormals and format == HALF:
            return mode.half_denormals
        return mode.other_denormals
