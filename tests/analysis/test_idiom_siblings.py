"""Orders, strides, alternatives and fractions, each in many spellings, against concrete runs."""

import itertools
import random

import pytest

import analysis
import mir
from gisel.testing import assert_sound

PREDICATES = ["eq", "ne", "ne", "ult", "ule", "ugt", "uge", "slt", "slt", "sle", "sgt", "sge"]
ROUNDINGS = ["FFLOOR", "FCEIL", "INTRINSIC_TRUNC", "INTRINSIC_ROUND", "FRINT"]


class Writer:
    """Compares two 4-bit integers, and writes sums of them wherever that may tell."""

    def __init__(self, seed):
        self.choice, self.lines = random.Random(seed).choice, ["bb.0:"]
        self.x, self.y = (self.emit(f"G_TRUNC {self.emit(f'COPY $vgpr{n}', 32)}") for n in (0, 1))

    def emit(self, text, width=4):
        self.lines.append(f"  %v{len(self.lines)}:_(s{width}) = {text}")
        return f"%v{len(self.lines) - 1}"

    def constant(self, values=(1, 1, -1, -1, 0, 2, 7, -8), width=4):
        return self.emit(f"G_CONSTANT i{width} {self.choice(values)}", width)

    def flag(self):
        return self.choice(["", "", "nsw ", "nsw ", "nuw "])

    def extended(self, value):
        return self.emit(f"{self.choice(['G_ZEXT', 'G_SEXT', 'nneg G_ZEXT'])} {value}", 8)

    def term(self, value, width):
        for _ in range(self.choice([0, 1, 1, 2])):
            opcode = self.choice([self.flag() + "G_ADD", self.flag() + "G_SUB", "G_XOR"])
            operands = self.choice(
                list(itertools.permutations([value, self.constant(width=width)]))
            )
            value = self.emit(f"{opcode} {', '.join(operands)}", width)
        return value

    def sum(self, a, b, width=4):
        a, b = self.choice([(a, b), (b, a)])
        opcode = self.flag() + self.choice(["G_ADD", "G_SUB", "G_SUB"])
        return self.emit(f"{opcode} {self.term(a, width)}, {self.term(b, width)}", width)

    def sums(self, a, b):
        for _ in range(2):
            self.sum(a, b)
            self.sum(self.extended(a), self.extended(b), 8)

    def compare(self, a, b):
        flag = self.choice(["", "", "samesign "])
        return self.emit(f"{flag}G_ICMP intpred({self.choice(PREDICATES)}), {a}, {b}", 1)

    def condition(self, depth=2):
        if not depth or self.choice([True, False]):
            return self.compare(self.x, self.choice([self.y, self.y, self.constant()]))
        a, b, fixed = self.condition(depth - 1), self.condition(0), self.constant([0, 1], 1)
        ways = [f"G_AND {a}, {b}", f"G_OR {a}, {b}", f"G_SELECT {a}, {b}, {fixed}"]
        return self.emit(self.choice([*ways, f"G_SELECT {a}, {fixed}, {b}"]), 1)

    def guard(self):
        test = self.condition()
        self.emit(f"G_SELECT {test}, {self.sum(self.x, self.y)}, {self.sum(self.x, self.y)}")
        self.lines += [f"  G_BRCOND {test}, %bb.2", "bb.1:"]
        self.sums(self.x, self.y)

    def loop(self, limit, steps, width):
        """It may be left before its exit test, and so before a poison limit does harm."""
        start, step = self.constant([0, 0, 1, -1, 7], width), self.constant(steps, width)
        self.lines += [f"  G_BRCOND {self.compare(self.y, self.constant())}, %bb.2", "bb.1:"]
        own = self.emit(f"G_PHI {start}, %bb.0, %next, %bb.3", width)
        self.sums(own if width == 4 else self.emit(f"G_TRUNC {own}"), self.y)
        self.lines += [f"  G_BRCOND {self.compare(self.x, self.constant())}, %bb.2", "bb.3:"]
        self.lines.append(f"  %next:_(s{width}) = {self.flag()}G_ADD {own}, {step}")
        self.lines.append(f"  G_BRCOND {self.compare(self.choice([own, '%next']), limit)}, %bb.1")

    def counter(self):
        self.loop(self.y, [1, 1, -1, 2], 4)

    def wide_counter(self):
        self.loop(self.extended(self.y), [1, 1, -1], 8)

    def unrolled_counter(self):
        self.loop(self.emit(f"G_AND {self.y}, {self.constant([6, 4, -2, 7])}"), [2, 4, -2], 4)

    def stride(self):
        self.loop(self.constant(range(-8, 8)), [3, 5, 6, -3, -6], 4)


@pytest.mark.parametrize(
    "shape", ["guard", "counter", "wide_counter", "unrolled_counter", "stride"]
)
def test_what_follows_from_an_order_holds_in_every_run(shape):
    for seed in range(25):
        writer = Writer(seed)
        getattr(writer, shape)()
        (function,) = mir.parse("\n".join([*writer.lines, "bb.2:\n"]), cpu="gfx900")
        inputs = [{f"$vgpr{n}": writer.choice(range(16)) for n in (0, 1)} for _ in range(10)]
        assert_sound(function, inputs=inputs, runs=0, seed=seed)


@pytest.mark.parametrize("keeps", ["true", "false"])
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_a_number_less_its_rounding_is_within_its_bounds(rounding, keeps):
    (function,) = mir.parse(
        f"""---
name: f
machineFunctionInfo:
  mode: {{ fp32-input-denormals: {keeps}, fp32-output-denormals: {keeps} }}
body: |
  bb.0:
    %x:_(s32) = COPY $vgpr0
    %whole:_(s32) = G_{rounding} %x
    %less:_(s32) = G_FSUB %x, %whole
    %more:_(s32) = G_FSUB %whole, %x
    %negated:_(s32) = G_FNEG %whole
    %sum:_(s32) = G_FADD %negated, %x
    %size:_(s32) = G_FABS %x
    %its_whole:_(s32) = G_{rounding} %size
    %of_size:_(s32) = G_FSUB %size, %its_whole
...
""",
        cpu="gfx900",
    )
    facts = analysis.analyze(function)
    for name in ("%less", "%more", "%sum", "%of_size"):
        assert not facts.fact(name).may_be(mir.FPClass.INF)
    sizes = (0, 1, 0x800000, 0x3F000000, 0x3F7FFFFF, 0x3FC00000, 0x4B000001, 0x7F800000, 0x7F800001)
    inputs = [{"$vgpr0": sign | size} for sign in (0, 1 << 31) for size in sizes]
    assert_sound(function, inputs=inputs, runs=5)


def test_a_fraction_follows_an_edit_behind_its_negation():
    (function,) = mir.parse(
        """
  bb.0:
    %x:_(s32) = COPY $vgpr0
    %y:_(s32) = COPY $vgpr1
    %whole:_(s32) = G_FFLOOR %y
    %negated:_(s32) = G_FNEG %whole
  bb.1:
    %sum:_(s32) = G_FADD %x, %negated
""",
        cpu="gfx900",
    )
    facts = analysis.analyze(function)
    for old, new, is_fraction in (("%x", "%y", False), ("%y", "%x", True), ("%x", "%y", False)):
        mir.Builder(function).replace_uses(old, new, [function.definition("%whole")])
        assert facts.fact("%sum").may_be(mir.FPClass.INF) is not is_fraction
