"""The operands of an instruction. All are immutable, and `str` gives their MIR spelling."""

from __future__ import annotations

import attrs

from mir.floats import FORMATS, FloatFormat
from mir.literals import spell_float
from mir.syntax import quote_name


@attrs.frozen
class Register:
    """One mention of a register. Its type and bank are kept by the function, not here."""

    name: str  # with its sigil: %5, %sum, $vgpr0
    flags: tuple[str, ...] = ()  # implicit, implicit-def, undef, killed, ...
    subregister: str = ""
    annotation: str = ""  # as written after the name, such as `:_(s32)` or `(tied-def 0)`

    @property
    def is_virtual(self) -> bool:
        return self.name[0] == "%"

    @property
    def is_implicit(self) -> bool:
        return "implicit" in self.flags or "implicit-def" in self.flags

    @property
    def is_def(self) -> bool:
        """Whether a register to the right of the opcode is written rather than read."""
        return "implicit-def" in self.flags or "def" in self.flags

    def __str__(self) -> str:
        subregister = f".{self.subregister}" if self.subregister else ""
        return " ".join((*self.flags, f"{self.name}{subregister}{self.annotation}"))


@attrs.frozen
class Immediate:
    """A bare number, such as G_SEXT_INREG's width."""

    value: int

    def __str__(self) -> str:
        return str(self.value)


@attrs.frozen
class IntLiteral:
    """A typed integer, such as `i32 -1`. `bits` is unsigned."""

    width: int
    bits: int

    @property
    def signed(self) -> int:
        return self.bits - (self.bits >> self.width - 1 << self.width)

    def __str__(self) -> str:
        if self.width == 1:
            return "i1 true" if self.bits else "i1 false"
        # Python refuses to print very long numbers in decimal.
        return f"i{self.width} {self.signed if self.width <= 8192 else f'u0x{self.bits:X}'}"


@attrs.frozen
class FloatLiteral:
    """A typed float, such as `half 0xH3C00`, as the exact bits of its own format."""

    type_name: str
    bits: int

    @property
    def format(self) -> FloatFormat | None:
        """None for x86_fp80, fp128 and ppc_fp128."""
        return FORMATS.get(self.type_name)

    def __str__(self) -> str:
        return f"{self.type_name} {spell_float(self.type_name, self.bits)}"


@attrs.frozen
class BlockRef:
    number: int
    name: str = attrs.field(default="", eq=False)

    def __str__(self) -> str:
        return f"%bb.{self.number}.{self.name}" if self.name else f"%bb.{self.number}"


@attrs.frozen
class Predicate:
    """`intpred(ult)` or `floatpred(ult)`."""

    name: str
    is_float: bool

    def __str__(self) -> str:
        return f"{'floatpred' if self.is_float else 'intpred'}({self.name})"


@attrs.frozen
class IntrinsicID:
    name: str  # such as llvm.amdgcn.rcp

    def __str__(self) -> str:
        return f"intrinsic(@{self.name})"


@attrs.frozen
class ShuffleMask:
    lanes: tuple[int | None, ...]  # None is an undefined lane

    def __str__(self) -> str:
        lanes = ("undef" if lane is None else str(lane) for lane in self.lanes)
        return f"shufflemask({', '.join(lanes)})"


@attrs.frozen
class GlobalRef:
    name: str  # without the @
    offset: int = 0

    def __str__(self) -> str:
        offset = f" {'-' if self.offset < 0 else '+'} {abs(self.offset)}" if self.offset else ""
        return f"@{quote_name(self.name)}{offset}"


@attrs.frozen
class StackRef:
    """`%stack.0.name` or `%fixed-stack.0`."""

    index: int
    is_fixed: bool = False
    name: str = attrs.field(default="", eq=False)

    def __str__(self) -> str:
        name = f".{self.name}" if self.name else ""
        return f"%{'fixed-' * self.is_fixed}stack.{self.index}{name}"


@attrs.frozen
class Opaque:
    """Any other operand, kept as it was written."""

    text: str

    def __str__(self) -> str:
        return self.text


Operand = (
    Register
    | Immediate
    | IntLiteral
    | FloatLiteral
    | BlockRef
    | Predicate
    | IntrinsicID
    | ShuffleMask
    | GlobalRef
    | StackRef
    | Opaque
)
