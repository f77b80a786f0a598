"""Physical registers. A name stands for slices of units, so that overlapping names share bits."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from mir import limits
from mir.abi.arguments import Passed
from mir.errors import MirError
from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter.inputs import Inputs
from mir.interpreter.values import Value, ones, pack, split, unpack
from mir.llt import LLT

Slice = tuple[str, int, int]  # a unit, the first bit in it, and a width

_UNKNOWN_WIDTH = limits.VECTOR_SIZE
_ZERO_REGISTERS = {("aarch64", "$wzr"), ("aarch64", "$xzr"), ("riscv", "$x0")}
_LETTER_WIDTHS = {"b": 8, "h": 16, "s": 32, "f": 32, "w": 32, "d": 64, "x": 64, "q": 128}
_X86_WIDTHS = {"x": 128, "y": 256, "z": 512, "": 64, "d": 32, "w": 16, "b": 8}

# For each architecture, patterns for names and the slices of each. An AMDGPU name is taken for one
# whatever the triple, since small tests often have none.
_ALIASES: list[tuple[str, str, Callable[..., list[Slice]]]] = [
    ("", r"([vsa]gpr\d+)_(lo|hi)16", lambda unit, half: [(unit, 16 * (half == "hi"), 16)]),
    ("", r"((?:_?(?:[vsa]gpr|ttmp)\d+)+)", lambda parts: [(p, 0, 32) for p in parts.split("_")]),
    ("", r"(vcc|exec)", lambda pair: [(f"{pair}_lo", 0, 32), (f"{pair}_hi", 0, 32)]),
    ("", r"((?:vcc|exec)_(?:lo|hi)|m0)", lambda unit: [(unit, 0, 32)]),
    ("aarch64", r"([wx])(\d+)", lambda size, n: [(f"x{n}", 0, _LETTER_WIDTHS[size])]),
    ("aarch64", r"([bhsdq])(\d+)", lambda size, n: [(f"z{n}", 0, _LETTER_WIDTHS[size])]),
    ("arm", r"([sdq])(\d+)", lambda size, n: [("vfp", int(n) * (w := _LETTER_WIDTHS[size]), w)]),
    ("riscv", r"(f\d+)_([hfd])", lambda unit, size: [(unit, 0, _LETTER_WIDTHS[size])]),
    ("x86", r"([xyz])mm(\d+)", lambda size, n: [(f"zmm{n}", 0, _X86_WIDTHS[size])]),
    ("x86", r"(r\d+)([dwb]?)", lambda unit, size: [(unit, 0, _X86_WIDTHS[size])]),
    ("x86", r"([abcd])([lh])", lambda stem, half: [(f"r{stem}x", 8 * (half == "h"), 8)]),
    ("x86", r"([sd]i|[sb]p)l", lambda stem: [(f"r{stem}", 0, 8)]),
    (
        "x86",
        r"([er]?)([abcd]x|[sd]i|[sb]p)",
        lambda size, stem: [(f"r{stem}", 0, {"": 16, "e": 32, "r": 64}[size])],
    ),
]


@functools.lru_cache(maxsize=4096)
def slices_of(arch: str, name: str, width: int = _UNKNOWN_WIDTH) -> tuple[Slice, ...]:
    """Where the lowest `width` bits of a register lie."""
    whole = [(name[1:], 0, _UNKNOWN_WIDTH)]
    for owner, pattern, make in _ALIASES:
        if owner in ("", arch) and (match := re.fullmatch(pattern, name[1:])):
            whole = make(*match.groups())
            break
    kept = []
    for unit, start, size in whole:
        if width > 0:
            kept.append((unit, start, min(size, width)))
        width -= size
    return tuple(kept)


@functools.lru_cache(maxsize=4096)
def width_of(arch: str, name: str) -> int | None:
    width = sum(size for _, _, size in slices_of(arch, name))
    return width if width < _UNKNOWN_WIDTH else None


def overlap(arch: str, a: str, b: str) -> bool:
    """Whether two names may share bits."""
    return any(x[0] == y[0] for x in slices_of(arch, a) for y in slices_of(arch, b))


def type_of(function: Function, instruction: Instruction, register: str) -> LLT:
    """A register's type. One that has none takes it from the other side of a copy."""
    if register in function.types:
        return function.types[register]
    others = [*instruction.defs, *instruction.uses] if instruction.opcode == "COPY" else []
    if register[0] == "%":  # it has only a class, and must be read as it was written
        source = function.definition(register)
        others = list(source.uses[:1]) if source and source.opcode == "COPY" else others
    for name in others:
        if name in function.types:
            return function.types[name]
    widths = (width_of(function.target.arch, name) for name in (register, *others))
    return LLT(next(filter(None, widths), 64))


def _broken_bits(passed: Passed, shares: tuple[int, ...]) -> Sequence[int]:
    """For each of a value's registers, the mask of the lanes that break its promise."""
    width = passed.promise.width
    lanes = split(pack(shares, passed.share)[0], width, passed.lanes)
    _, broken = pack(tuple(0 if lane in passed.promise else None for lane in lanes), width)
    return split(broken, passed.share, len(shares))


class _Bits(dict[str, int]):
    """Bits by unit, zero where none were put."""

    def gather(self, slices: Iterable[Slice]) -> int:
        bits = position = 0
        for unit, start, size in slices:
            bits |= (self.get(unit, 0) >> start & (1 << size) - 1) << position
            position += size
        return bits

    def scatter(self, slices: Iterable[Slice], bits: int) -> None:
        for unit, start, size in slices:
            mask = (1 << size) - 1
            self[unit] = self.get(unit, 0) & ~(mask << start) | (bits & mask) << start
            bits >>= size


class Registers:
    """`implicit` gives the value of a register that the ABI fills, or None for any other.

    `restricted` has the registers that carry a parameter marked `range` or `nofpclass`.
    """

    def __init__(
        self,
        arch: str,
        inputs: Inputs,
        implicit: Callable[[str], int | None],
        restricted: Mapping[str, Passed],
    ) -> None:
        self._restricted = restricted
        self._arch, self._inputs, self._implicit = arch, inputs, implicit
        self._current, self._poison, self._is_written = _Bits(), _Bits(), _Bits()
        self.mentioned: dict[str, LLT] = {}  # each name read or written, with its last type
        self.results: dict[str, LLT] = {}
        for name, bits in inputs.given.items():
            if name[0] == "$" and (width := width_of(arch, name)) and bits >> width:
                raise MirError(f"{bits:#x} does not fit in {name}, which has {width} bits")

    @functools.cached_property
    def _on_entry(self) -> tuple[_Bits, _Bits]:
        """The inputs by unit, and the mask of the bits that they settle."""
        initial, is_known = _Bits(), _Bits()
        for name, bits in self._inputs.given.items():
            if name[0] == "$" and width_of(self._arch, name):
                initial.scatter(slices_of(self._arch, name), bits)
                is_known.scatter(slices_of(self._arch, name), -1)
        return initial, is_known

    def is_given(self, name: str) -> bool:
        return bool(self._on_entry[1].gather(slices_of(self._arch, name, 1)))

    def initial(self, name: str, width: int) -> int:
        """What the register held on entry."""
        if (self._arch, name) in _ZERO_REGISTERS:
            return 0
        if name in self._inputs.given:
            bits = self._inputs.given[name] & ones(width)
            self._inputs.note(name, width, bits)
            return bits
        (initial, is_known), slices = self._on_entry, slices_of(self._arch, name, width)
        bits, known = initial.gather(slices), is_known.gather(slices)
        if known != ones(sum(size for _, _, size in slices)):
            if (implicit := self._implicit(name)) is not None:
                return bits | implicit & ~known & ones(width)
            if not known and not self._inputs.supply:
                self._inputs.unset.append(name)
            initial.scatter(slices, bits | self._inputs.missing(name, width) & ~known)
            is_known.scatter(slices, -1)
            bits = initial.gather(slices)
        self._inputs.note(name, width, bits)
        return bits

    def _initial_poison(self, name: str) -> int:
        if name not in self._restricted:
            return 0
        passed = self._restricted[name]
        shares = tuple(self.initial(register, passed.share) for register in passed.registers)
        return _broken_bits(passed, shares)[passed.registers.index(name)]

    def hold_to(self, passed: Passed) -> None:
        """Makes poison of the lanes that break their promise, as the registers now hold them."""
        shares = tuple(self.bits(name, passed.share)[0] for name in passed.registers)
        for name, broken in zip(passed.registers, _broken_bits(passed, shares), strict=True):
            slices = slices_of(self._arch, name, passed.share)
            self._poison.scatter(slices, self._poison.gather(slices) | broken)

    def bits(self, name: str, width: int) -> tuple[int, int]:
        """What the register holds now, and the mask of its poison bits."""
        if not self._is_written:
            return self.initial(name, width), self._initial_poison(name)
        slices = slices_of(self._arch, name, width)
        bits, written = self._current.gather(slices), self._is_written.gather(slices)
        poison = self._poison.gather(slices)
        if written != ones(sum(size for _, _, size in slices)):
            bits |= self.initial(name, width) & ~written
            poison |= self._initial_poison(name) & ~written
        return bits, poison

    def read(self, name: str, type: LLT | int) -> Value:
        """The low bits of a register, as a value of a type or of a width."""
        type = LLT(type) if isinstance(type, int) else type
        self.mentioned[name] = type
        return unpack(*self.bits(name, type.size), type)

    def write(self, name: str, type: LLT | int, value: Value) -> None:
        if (self._arch, name) in _ZERO_REGISTERS:
            return
        type = LLT(type) if isinstance(type, int) else type
        slices, (bits, poison) = slices_of(self._arch, name, type.size), pack(value, type.width)
        self._current.scatter(slices, bits)
        self._is_written.scatter(slices, -1)
        if poison or self._poison:
            self._poison.scatter(slices, poison)
        self.mentioned[name] = self.results[name] = type

    def drop_results(self, names: Iterable[str]) -> None:
        """Makes these registers, and any that overlap them, count as results no longer."""
        for name in names:
            for result in [each for each in self.results if overlap(self._arch, each, name)]:
                del self.results[result]

    def keep_result(self, name: str) -> None:
        """Makes a register count as a result again, if anything wrote it."""
        if name in self.mentioned and self.has_written(name):
            self.results.setdefault(name, self.mentioned[name])

    def has_written(self, name: str) -> bool:
        return bool(self._is_written.gather(slices_of(self._arch, name, 1)))
