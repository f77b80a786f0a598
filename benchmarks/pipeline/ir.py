"""Writes a function of LLVM IR that computes on one type of float, and draws inputs for it.

Operands and results travel in whole registers, as `float` or `double` words, so that no calling
convention converts them.
"""

from __future__ import annotations

import itertools
import random
import struct
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.pipeline.machines import Machine
from mir import DOUBLE, FLOAT, HALF, FloatFormat

_PACKINGS = {HALF: "<e", FLOAT: "<f", DOUBLE: "<d"}


class Type(NamedTuple):
    format: FloatFormat
    lanes: int = 1

    def __str__(self) -> str:
        return self.shaped(self.format.name)

    def shaped(self, element: str) -> str:
        """Another type with as many lanes."""
        return f"<{self.lanes} x {element}>" if self.lanes > 1 else element

    @property
    def word(self) -> FloatFormat:
        return DOUBLE if self.format is DOUBLE else FLOAT

    @property
    def words(self) -> int:
        return (self.lanes + 1) // 2 if self.format is HALF else self.lanes

    @property
    def operands(self) -> int:
        """How many values a function takes: AArch64 has eight registers for them."""
        return 3 if self.words <= 2 else 2

    def constant(self, *lanes: int) -> str:
        """The literal with these bits in its lanes, repeated as far as is needed."""
        if self.lanes == 1:
            return _literal(self.format, lanes[0])
        repeated = itertools.islice(itertools.cycle(lanes), self.lanes)
        return f"<{', '.join(f'{self.format.name} {_literal(self.format, x)}' for x in repeated)}>"


def bits_of(format: FloatFormat, value: float) -> int:
    return int.from_bytes(struct.pack(_PACKINGS[format], value), "little")


def _literal(format: FloatFormat, bits: int) -> str:
    if format is HALF:
        return f"0xH{bits:04X}"
    if format is FLOAT:  # spelled as a double
        if bits & FLOAT.infinity == FLOAT.infinity:  # struct would quiet a signaling NaN
            bits = (bits >> 31) << 63 | DOUBLE.infinity | (bits & FLOAT.fraction_mask) << 29
        else:
            bits = bits_of(DOUBLE, *struct.unpack("<f", bits.to_bytes(4, "little")))
    return f"0x{bits:016X}"


def special_values(format: FloatFormat) -> list[int]:
    """The NaNs first."""
    nans = [format.infinity | 1, format.infinity | format.quiet_bit >> 1, format.quiet_nan]
    ends = [0, 1, format.fraction_mask, format.fraction_mask + 1, format.infinity - 1]
    numbers = [bits_of(format, x) for x in (0.25, 0.5, 1, 1.5, 2, 3, 4, 100)]
    sizes = (*nans, *ends, format.infinity, *numbers)
    return [size | sign for size in sizes for sign in (0, format.sign_bit)]


class Sample(NamedTuple):
    name: str
    text: str
    type: Type

    def inputs(self, machine: Machine, count: int) -> list[dict[str, int]]:
        """Registers to call it with. The first operand is each special value in turn."""
        type, draws = self.type, random.Random(self.name)
        specials, width = special_values(type.format), type.format.width
        per_word = type.word.width // width

        def lane() -> int:
            pool = draws.choice((specials, specials, specials, specials[:6], None))
            return draws.choice(pool) if pool else draws.getrandbits(width)

        inputs = []
        for first in itertools.islice(itertools.cycle(specials), count):
            lanes = [first, *(lane() for _ in range(type.operands * type.words * per_word - 1))]
            words = [
                sum(bits << width * place for place, bits in enumerate(lanes[at : at + per_word]))
                for at in range(0, len(lanes), per_word)
            ]
            inputs.append(_in_registers(machine, type, words, draws.getrandbits(8)))
        return inputs


def _in_registers(machine: Machine, type: Type, words: list[int], integer: int) -> dict[str, int]:
    if not machine.is_gpu:
        letter = "d" if type.word is DOUBLE else "s"
        return {"$w0": integer} | {f"${letter}{n}": word for n, word in enumerate(words)}
    if type.word is DOUBLE:
        words = [half for word in words for half in (word & 0xFFFFFFFF, word >> 32)]
    return {f"$vgpr{n}": word for n, word in enumerate([*words, integer])}


class Writer:
    """The function takes `operands`, and a small integer `%n`."""

    def __init__(self, type: Type, *, is_uniform: bool = False) -> None:
        self.type, self.block, self._lines = type, "entry", ["entry:"]
        self._words = [[f"%a{n}.{w}" for w in range(type.words)] for n in range(type.operands)]
        self.operands = [
            self._assembled([self.uniform(type.word.name, w) if is_uniform else w for w in words])
            for words in self._words
        ]

    def new_name(self) -> str:
        self._lines.append("")
        return f"v{len(self._lines)}"

    def emit(self, code: str, name: str = "") -> str:
        name = name or f"%{self.new_name()}"
        self._lines.append(f"  {name} = {code}")
        return name

    def call(self, intrinsic: str, *operands: str, flags: str = "", type: object = None) -> str:
        """The IR's parser declares the intrinsic, and completes its name."""
        type = type or self.type
        listed = ", ".join(f"{type} {operand}" for operand in operands)
        return self.emit(f"call {flags} {type} @llvm.{intrinsic}({listed})")

    def uniform(self, type: str, value: str) -> str:
        """The same value in a scalar register, on a GPU."""
        return self.call("amdgcn.readfirstlane", value, type=type)

    def branch(self, code: str, next_block: str) -> None:
        self._lines += [f"  br {code}", f"{next_block}:"]
        self.block = next_block

    def shuffle(self, type: Type, x: str, y: str, mask: Sequence[int]) -> str:
        listed = ", ".join(f"i32 {lane}" for lane in mask)
        return self.emit(f"shufflevector {type} {x}, {type} {y}, <{len(mask)} x i32> <{listed}>")

    def finish(self, name: str, result: str, convention: str = "", attributes: str = "") -> Sample:
        word = self.type.word.name
        returned, whole = f"{{{', '.join([word] * self.type.words)}}}", "poison"
        for place, piece in enumerate(self._taken_apart(result)):
            whole = self.emit(f"insertvalue {returned} {whole}, {word} {piece}, {place}")
        parameters = "".join(f"{word} {each}, " for words in self._words for each in words)
        head = f"define {convention} {returned} @{name}({parameters}i32 %n) {attributes} {{"
        lines = (head, *filter(None, self._lines), f"  ret {returned} {whole}", "}\n")
        return Sample(name, "\n".join(lines), self.type)

    def _assembled(self, words: list[str]) -> str:
        type = self.type
        if type == Type(HALF):
            low = self.emit(f"trunc i32 {self.emit(f'bitcast float {words[0]} to i32')} to i16")
            return self.emit(f"bitcast i16 {low} to half")
        if type.format is HALF:
            pairs = [self.emit(f"bitcast float {word} to <2 x half>") for word in words]
            return self.shuffle(Type(HALF, 2), pairs[0], pairs[-1], range(type.lanes))
        if type.lanes == 1:
            return words[0]
        vector = "poison"
        for lane, word in enumerate(words):
            vector = self.emit(
                f"insertelement {type} {vector}, {type.word.name} {word}, i32 {lane}"
            )
        return vector

    def _taken_apart(self, value: str) -> list[str]:
        type = self.type
        if type == Type(HALF):
            word = self.emit(f"zext i16 {self.emit(f'bitcast half {value} to i16')} to i32")
            return [self.emit(f"bitcast i32 {word} to float")]
        if type.format is HALF:
            masks = ([first, min(first + 1, type.lanes - 1)] for first in range(0, type.lanes, 2))
            pairs = [self.shuffle(type, value, value, mask) for mask in masks]
            return [self.emit(f"bitcast <2 x half> {pair} to float") for pair in pairs]
        if type.lanes == 1:
            return [value]
        return [self.emit(f"extractelement {type} {value}, i32 {n}") for n in range(type.lanes)]
