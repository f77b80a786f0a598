"""Random inputs that are aimed at one function.

An input is drawn when a run first reads it: a special value, one of the function's constants, an
input read earlier in the run, or a neighbour of one of these.
"""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Iterable

from gisel.verify.accuracy import is_library_function
from gisel.verify.draws import Draws, floating, integer
from mir import (
    DOUBLE,
    LLT,
    FloatFormat,
    FloatLiteral,
    Function,
    Immediate,
    Instruction,
    IntLiteral,
    softfloat,
)
from mir.interpreter import Supply
from mir.interpreter.internal import (
    THREAD_NAMES,
    WIDE_FORMATS,
    X87,
    AddressMap,
    is_result,
    ones,
    pack,
    signed,
    to_x87,
)

_ARGUMENTS = re.compile(r"mem\d+\[(?P<segment>kernarg|implicitarg)(\+(?P<offset>\d+))?\]")
# Any but a small last operand makes these undefined, poison, or too long to run.
_COUNTED = frozenset(
    f"G_{name}"
    for name in (
        *("MEMCPY", "MEMCPY_INLINE", "MEMMOVE", "MEMSET", "BZERO", "DYN_STACKALLOC", "BRJT"),
        *("EXTRACT_VECTOR_ELT", "INSERT_VECTOR_ELT"),
    )
)


class InputSource:
    def __init__(self, functions: Iterable[Function], draws: Draws) -> None:
        self._draws = draws
        self._constants: dict[int, list[int]] = collections.defaultdict(list)
        # The lane widths at which a register, or memory of some size, is looked at.
        self._widths: dict[str | int, list[int]] = collections.defaultdict(list)
        # The physical registers that are merged into one value, lowest first.
        self._groups: dict[str, tuple[str, ...]] = {}
        # The registers, and the sizes of memory, that are read as pointers.
        self._pointers: set[str | int] = set()
        self._alignment = 1  # the most that any access claims
        self._padded: dict[int, int] = {}  # by the size of a load, how many of its bits count
        self._counts: set[str] = set()  # the registers that give a number of bytes, or an index
        # The registers that are promised to be extended: from how many bits, and if by the sign.
        self._extended: dict[str, tuple[int, bool]] = {}
        self._is_regrouped = self._has_library_function = self._has_buffer = False
        self._has_fused = False
        self._explicit_size = 1 << 16  # of a kernel's own arguments, which its hidden ones follow
        for function in functions:
            self._explicit_size = AddressMap(function).implicit_offset or self._explicit_size
            for instruction in function.instructions():
                self._study(function, instruction)

    def _study(self, function: Function, instruction: Instruction) -> None:
        for literal in instruction.immediates:
            if isinstance(literal, IntLiteral):
                self._constants[literal.width].append(literal.bits)
            elif isinstance(literal, FloatLiteral) and literal.format:
                self._constants[literal.format.width].append(literal.bits)
        self._is_regrouped |= "reassoc" in instruction.flags
        self._has_fused |= instruction.opcode in ("G_FMA", "G_STRICT_FMA")
        self._has_buffer |= "buffer" in instruction.operation.lower()
        self._has_library_function |= is_library_function(instruction)
        if instruction.opcode in _COUNTED and instruction.uses:
            self._counts.add(_origin(function, instruction.uses[-1]))
        if instruction.opcode in ("G_ASSERT_ZEXT", "G_ASSERT_SEXT"):
            (count,), is_signed = instruction.immediates, instruction.opcode == "G_ASSERT_SEXT"
            if isinstance(count, Immediate) and 0 < count.value < 256:
                self._extended[_origin(function, instruction.uses[0])] = count.value, is_signed
        for operand in instruction.memory:
            self._alignment = max(self._alignment, min(operand.alignment, 1 << 12))
            if operand.is_load and operand.size and operand.size % 8:
                self._padded[operand.size + -operand.size % 8] = operand.size
        type = function.types.get(instruction.defs[0]) if instruction.defs else None
        if type is None or not instruction.uses:
            return
        if type.is_pointer and instruction.memory:
            self._pointers.add(type.size)
        elif type.is_pointer and instruction.opcode != "G_PTR_ADD":
            self._pointers.add(_origin(function, instruction.uses[0]))
        if instruction.memory:
            self._widths[type.size].append(type.width)
        elif instruction.opcode == "COPY" and instruction.uses[0][0] == "$":
            self._widths[instruction.uses[0]].append(type.width)
        elif instruction.opcode in ("G_TRUNC", "G_BITCAST", "G_UNMERGE_VALUES", "G_MERGE_VALUES"):
            sources = tuple(_live_in(function, use) for use in instruction.uses)
            if all(sources) and len(sources) > 1:
                self._groups.update(dict.fromkeys(sources, sources))
            elif sources[0]:
                self._widths[sources[0]] += [type.width] * 3

    def supply(self) -> Supply:
        """What one run reads its inputs from."""
        draws = self._draws
        earlier: dict[int, list[int]] = collections.defaultdict(list)
        promised: dict[str, int] = {}
        has_small_arguments = draws.chance(70)  # or else a kernel's loops hardly ever end
        # Most runs must keep to the alignment that is claimed, and some must not do much better.
        alignment = self._alignment if self._alignment > 1 and draws.chance(85) else 1
        is_first_thread = has_small_arguments and draws.chance(60)
        is_whole = self._is_regrouped and draws.chance(30)  # so that nothing is rounded
        # A descriptor and its offsets hardly ever add up to another address, unless all are zero.
        is_aliased = self._has_buffer and draws.chance(15)
        # Which of `_near_a_tie` comes next, in the runs that look for a double rounding.
        ties = itertools.count(draws.below(3)) if self._has_fused and draws.chance(20) else None

        def supply(name: str, width: int) -> int:
            if is_aliased and name[0] == "$" and draws.chance(90):
                return 0
            if is_first_thread and (name in THREAD_NAMES or _ARGUMENTS.fullmatch(name)):
                return self._for_first_thread(name, width, alignment)
            if is_result(name) and draws.chance(20):
                return draws.below(2)  # it may be a truth value
            if name in self._counts and draws.chance(80):
                return draws.below(draws.pick((2, 8, 40)))
            if name in self._extended and draws.chance(90):
                count, is_signed = self._extended[name]
                narrow = self._lane(count, earlier)
                return signed(narrow, count) & ones(width) if is_signed else narrow
            bits = draw(name, width)
            if name in self._pointers or (name[0] == "m" and width in self._pointers):
                return bits & -alignment
            if name[0] == "m" and width in self._padded and draws.chance(80):
                return bits & ones(self._padded[width])
            return bits

        def draw(name: str, width: int) -> int:
            if name in promised:
                return promised[name]
            if has_small_arguments and ("kernarg" in name or name in THREAD_NAMES):
                return pack(tuple(draws.below(5) for _ in range(-(-width // 32))), 32)[0]
            if (group := self._groups.get(name)) and not draws.chance(10):
                whole = self._lane(width * len(group), earlier)
                promised.update((part, whole >> width * i) for i, part in enumerate(group))
                return promised[name]
            lane = draws.pick(self._widths.get(name) or self._widths.get(width) or (width,))
            lane = lane if lane <= 64 or lane in WIDE_FORMATS else draws.pick((32, 64))
            if lane == 128 and not self._has_library_function and draws.chance(50):
                lane = draws.pick((32, 64))
            if is_whole and (format := LLT(lane).float_format):
                numbers = (draws.between(1, 7) for _ in range(-(-width // lane)))
                return pack(tuple(softfloat.from_int(format, n) for n in numbers), lane)[0]
            if ties and (format := LLT(lane).float_format):
                bits = _near_a_tie(format)[next(ties) % 3] | format.sign_bit * draws.below(2)
                return pack((bits,) * -(-width // lane), lane)[0]
            return pack(tuple(self._lane(lane, earlier) for _ in range(-(-width // lane))), lane)[0]

        return supply

    def _for_first_thread(self, name: str, width: int, alignment: int) -> int:
        """A kernel's guards let it pass: no size is zero, and what may be a pointer is aligned."""
        match = _ARGUMENTS.fullmatch(name)
        start = int(match["offset"] or 0) if match else 0
        if not match or match["segment"] == "implicitarg" or start >= self._explicit_size:
            return 0
        words = (
            self._draws.between(1, 4) * (alignment if offset % 8 == 0 else 1)
            for offset in range(start, start + width // 8, 4)
        )
        return pack(tuple(words), 32)[0]

    def _lane(self, width: int, earlier: dict[int, list[int]]) -> int:
        draws, format = self._draws, LLT(width).float_format or WIDE_FORMATS.get(width)
        kind = draws.below(10)
        known = (self._constants if kind < 2 else earlier).get(width) if kind < 3 else None
        if width in WIDE_FORMATS and self._has_library_function:
            # The sine of 2**16000 takes seconds, so these keep to the range of a double.
            value = softfloat.convert(DOUBLE, WIDE_FORMATS[width], floating(draws, DOUBLE))
            return to_x87(value) if format is X87 else value
        if known:
            sign = 1 << width - 1
            value = draws.pick(known)
            value = draws.pick((value, value, value + 1, value - 1, value ^ sign, -value, ~value))
        elif format is X87:
            value = to_x87(floating(draws, X87))
        elif format and kind < 8:
            value = floating(draws, format)
        else:
            value = integer(draws, width)
        earlier[width].append(value & ones(width))
        return value & ones(width)


def _near_a_tie(format: FloatFormat) -> tuple[int, int, int]:
    """Two factors whose product lies halfway between two floats, and the least addend."""
    one = format.bias << format.fraction_bits
    return one + 1, one | format.quiet_bit, 1


def _origin(function: Function, register: str) -> str:
    """The physical register that a value is made of, following first operands."""
    while (source := function.definition(register)) and source.uses and not source.is_phi:
        register = source.uses[0]
    return register


def _live_in(function: Function, register: str) -> str:
    source = function.definition(register)
    is_copy = source is not None and source.opcode == "COPY"
    return source.uses[0] if source and is_copy and source.uses[0][0] == "$" else ""
