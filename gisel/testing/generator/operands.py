"""Chooses types and operands for the function being generated.

A rule that is given "anything" mostly answers "anything", and then nothing is tested. So most new
operands are constants, or arguments that have been through an instruction that narrows them.
"""

from __future__ import annotations

from collections.abc import Callable

from gisel.testing.generator.listing import Listing
from gisel.verify.draws import floating, integer
from mir import LLT, S1, S16, S32, S64, FloatLiteral, IntLiteral

INT_PREDICATES = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
FLOAT_PREDICATES = (
    *("oeq", "olt", "ole", "ogt", "oge", "one", "ord"),
    *("ueq", "ult", "ule", "ugt", "uge", "une", "uno", "false", "true"),
)
_FLOAT_WIDTHS = (32, 16, 64)
_INT_WIDTHS = (32, 8, 16, 64, 4, 3, 1, 2, 5, 24, 33, 128)


class Operands:
    """Knows the registers in scope. Types come from a small palette, so that values meet again."""

    def __init__(self, listing: Listing, *, vectors: bool, is_dense: bool = False) -> None:
        self.is_dense = is_dense  # then operations meet each other and constants, as combines need
        self.listing, self.types, self.draws = listing, listing.types, listing.draws
        self.scope: list[str] = []  # the values that dominate the end of the listing
        self.unused: dict[str, None] = {}
        self._constants: set[str] = set()
        draws = self.draws
        self._float = LLT(draws.pick((32, *_FLOAT_WIDTHS)))
        self._int_widths = _INT_WIDTHS[:4] if is_dense else _INT_WIDTHS
        self._int = LLT(draws.pick(self._int_widths)) if draws.chance(50) else self._float
        self._lanes = draws.pick((2, 2, 3, 4)) if vectors and draws.chance(30) else 1

    def lanes(self) -> int:
        return self._lanes if self.draws.chance(70) else 1

    def vector_lanes(self) -> int:
        return (
            self._lanes
            if self._lanes > 1 and not self.draws.chance(30)
            else self.draws.between(2, 4)
        )

    def float_type(self) -> LLT:
        return LLT(self.draws.pick(_FLOAT_WIDTHS)) if self.draws.chance(12) else self._float

    def int_type(self) -> LLT:
        return LLT(self.draws.pick(self._int_widths)) if self.draws.chance(15) else self._int

    def any_type(self) -> LLT:
        return self.int_type() if self.draws.chance(50) else self.float_type()

    def pointer_type(self, space: int | None = None) -> LLT:
        target = self.listing.target
        if space is None:
            space = self.draws.pick((1, 3, 5)) if target.arch == "amdgcn" else 0
        return LLT(target.pointer_width(space), kind="p", address_space=space)

    def define(self, type: LLT, text: str) -> str:
        register = self.listing.define(type, text)
        self.scope.append(register)
        if text.startswith(("G_CONSTANT", "G_FCONSTANT")):
            self._constants.add(register)
        return register

    def existing(self, type: LLT) -> str | None:
        """A register in scope, most often one of the latest."""
        types = self.types
        fitting = [register for register in reversed(self.scope) if types[register] is type]
        if not fitting:
            return None
        register = self.draws.pick(fitting if self.draws.chance(30) else fitting[:2])
        self.unused.pop(register, None)
        return register

    def value(self, type: LLT, is_float: bool | None = None) -> str:
        draws = self.draws
        if not draws.chance(40) and (register := self.existing(type)):
            return register
        if is_float is None:
            is_float = type.element is self._float and not draws.chance(40)
        return self.fresh(type, is_float and type.float_format is not None)

    def varying(self, type: LLT, is_float: bool) -> str:
        """A value that is seldom a constant, so that a test of it can go either way."""
        register = None if self.draws.chance(35) else self.value(type, is_float)
        if register is None or (register in self._constants and not self.draws.chance(10)):
            return self.argument(type)
        return register

    def fresh(self, type: LLT, is_float: bool) -> str:
        draws = self.draws
        kind = draws.below(9 if self.is_dense else 20)
        if type.is_pointer:
            return self.define(type, f"G_INTTOPTR {self.value(type.with_width(type.width), False)}")
        if kind == 19:
            undef = self.define(type, "G_IMPLICIT_DEF") if draws.chance(50) else self.argument(type)
            return self.define(type, f"G_FREEZE {undef}") if draws.chance(40) else undef
        if type.is_vector and not self.is_dense:
            return self.vector(type, lambda: self.value(type.element, is_float))
        if kind < 4:
            return self.argument(type)
        if kind < 9:
            return self.constant(type, is_float)
        source = (draws.chance(30) and self.existing(type)) or self.argument(type)
        narrow = draws.pick(_FLOAT_NARROWINGS if is_float else _INT_NARROWINGS)
        return self.define(type, narrow(self, type, source))

    def vector(self, type: LLT, lane: Callable[[], str]) -> str:
        is_splat = self.draws.chance(50 if self.is_dense else 20)
        lanes = [lane()] * type.lanes if is_splat else [lane() for _ in range(type.lanes)]
        return self.define(type, f"G_BUILD_VECTOR {', '.join(lanes)}")

    def argument(self, type: LLT) -> str:
        """A value of which nothing is known."""
        if type.is_vector:
            return self.vector(type, lambda: self.argument(type.element))
        if type.width > 64:
            words = [self.argument(S64) for _ in range(-(-type.width // 64))]
            source = self.define(LLT(64 * len(words)), f"G_MERGE_VALUES {', '.join(words)}")
        else:
            width = type.width if type.width in _FLOAT_WIDTHS else 32 if type.width < 32 else 64
            source = self.listing.argument(width)
            self.scope.append(source)
        return self.resized(source, type)

    def resized(self, register: str, type: LLT) -> str:
        width = self.types[register].width
        if width == type.width:
            is_same = self.types[register] is type
            return register if is_same else self.define(type, f"G_BITCAST {register}")
        return self.define(type, f"{'G_TRUNC' if width > type.width else 'G_SEXT'} {register}")

    def constant(self, type: LLT, is_float: bool = False, bits: int | None = None) -> str:
        if type.is_vector:
            return self.vector(type, lambda: self.constant(type.element, is_float, bits))
        if is_float and (format := type.float_format):
            bits = floating(self.draws, format) if bits is None else bits
            return self.define(type, f"G_FCONSTANT {FloatLiteral(format.name, bits)}")
        bits = integer(self.draws, type.width) if bits is None else bits & (1 << type.width) - 1
        return self.define(type, f"G_CONSTANT {IntLiteral(type.width, bits)}")

    def up_to(self, type: LLT, greatest: int) -> str:
        """An amount or an index, which is seldom out of range."""
        draws = self.draws
        kind = draws.below(8)
        if kind < (6 if self.is_dense else 3):
            return self.constant(type, bits=draws.between(0, greatest))
        if kind == 7:
            return self.value(type, False)
        opcode = "G_UMIN" if kind == 6 else "G_AND"
        value, bound = self.value(type, False), draws.between(greatest // 2, greatest)
        return self.define(type, f"{opcode} {value}, {self.constant(type, bits=bound)}")

    def nonzero(self, type: LLT) -> str:
        value = self.value(type, False)
        if self.is_dense or self.draws.chance(20):
            return value
        bit = self.constant(type, bits=1 << self.draws.below(type.width))
        return self.define(type, f"{self.draws.pick(('G_OR', 'G_UMAX'))} {value}, {bit}")

    def class_mask(self) -> int:
        draws = self.draws
        masks = (3, 1, 1 << draws.below(10), 0x90, 0x60, 0x207, 0x3C, 0x108)
        return draws.bits(10) if draws.chance(40) else draws.pick(masks) ^ 1023 * draws.below(2)


_Narrowing = Callable[[Operands, LLT, str], str]


def _with_constant(opcode: str, is_float: bool = False) -> _Narrowing:
    return lambda at, type, x: f"{opcode} {x}, {at.constant(type, is_float)}"


def _with_float_mask(opcode: str) -> _Narrowing:
    """Bits that belong to a class, used as a mask."""

    def narrow(at: Operands, type: LLT, x: str) -> str:
        assert type.float_format
        return f"{opcode} {x}, {at.constant(type, bits=floating(at.draws, type.float_format))}"

    return narrow


def _shifted(opcode: str) -> _Narrowing:
    return lambda at, type, x: f"{opcode} {x}, {at.constant(type, bits=at.draws.below(type.width))}"


def _unary(opcode: str) -> _Narrowing:
    return lambda at, type, x: f"{opcode} {x}"


def _few_unknown_bits(at: Operands, type: LLT, x: str) -> str:
    draws = at.draws
    mask = draws.bits(type.width) & draws.bits(type.width) & integer(draws, type.width)
    kept = at.define(type, f"G_AND {x}, {at.constant(type, bits=mask)}")
    return f"G_XOR {kept}, {at.constant(type)}"


def _one_of_two(is_float: bool) -> _Narrowing:
    def narrow(at: Operands, type: LLT, x: str) -> str:
        arms = f"{at.constant(type, is_float)}, {at.constant(type, is_float)}"
        return f"G_SELECT {at.resized(x, S1)}, {arms}"

    return narrow


def _of_some_classes(at: Operands, type: LLT, x: str) -> str:
    test = at.define(S1, f"G_IS_FPCLASS {x}, {at.class_mask()}")
    return f"G_SELECT {test}, {x}, {at.constant(type, True)}"


def _converted(at: Operands, type: LLT, x: str) -> str:
    source = at.value(at.draws.pick((S32, S16, S64)), False)
    return f"{at.draws.pick(('G_SITOFP', 'G_UITOFP'))} {source}"


_INT_NARROWINGS = (
    *map(_with_constant, ("G_AND", "G_AND", "G_OR", "G_UMIN", "G_SMAX")),
    *map(_shifted, ("G_LSHR", "G_ASHR", "G_ASHR", "G_SHL")),
    *(_few_unknown_bits, _few_unknown_bits, _one_of_two(False)),
)
_FLOAT_NARROWINGS = (
    *map(_unary, ("G_FABS", "G_FCANONICALIZE", "nnan G_FNEG", "ninf G_FABS")),
    *(_with_constant(opcode, True) for opcode in ("G_FMINNUM", "G_FMAXNUM", "G_FMUL")),
    *(_with_float_mask("G_AND"), _with_float_mask("G_OR"), _converted, _one_of_two(True)),
    *(_of_some_classes, _of_some_classes, _of_some_classes),
)
