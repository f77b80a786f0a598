"""Each integer operation under each kind of table, on operands of which more or less is known."""

import itertools
import os
import random
import re

import pytest

import legalizer
import mir
from benchmarks.integers.checking import illegal_types
from gisel import testing
from legalizer import RuleSet, Table, lower_integer
from mir import LLT, S8, S16, S32, S64, interpreter
from tests.support import function_of

SEEDS = int(os.environ.get("GISEL_INTEGER_SEEDS", 1))  # functions for each operation and table

# In an instruction, x stands for an operand of the width N, b for one of one bit, and k for a
# number below N. M is another width, and the results are %r and %c.
_TEMPLATES = {
    "%r:_(sN) = FLAG G_OP x, x": """ADD SUB MUL AND OR XOR UDIV SDIV UREM SREM SMIN SMAX UMIN UMAX
        UADDSAT SADDSAT USUBSAT SSUBSAT UMULH SMULH ABDS ABDU UAVGFLOOR UAVGCEIL
        SAVGFLOOR SAVGCEIL""",
    "%r:_(sN) = FLAG G_OP x, a": "SHL LSHR ASHR USHLSAT SSHLSAT ROTL ROTR",
    "%r:_(sN) = G_OP x, x, a": "FSHL FSHR",
    "%r:_(sN) = G_OP x, f, f": "UBFX SBFX",
    "%r:_(sN) = G_OP x": "ABS FREEZE BITREVERSE BSWAP CONSTANT_FOLD_BARRIER",
    "%r:_(sM) = G_OP x": "CTLZ CTTZ CTPOP CTLZ_ZERO_UNDEF CTTZ_ZERO_UNDEF",
    "%r:_(sN) = G_OP x, k": "SEXT_INREG ASSERT_ZEXT ASSERT_SEXT",
    "%r:_(sN) = G_OP x, x, k": "UMULFIX SMULFIX UMULFIXSAT SMULFIXSAT UDIVFIXSAT SDIVFIX",
    "%r:_(sN), %c:_(s1) = G_OP x, x": "UADDO USUBO SADDO SSUBO UMULO SMULO",
    "%r:_(sN), %c:_(s1) = G_OP x, x, b": "UADDE USUBE SADDE SSUBE",
    "%r:_(sN), %c:_(sN) = G_OP x, x": "UDIVREM SDIVREM",
    "%r:_(s1) = FLAG G_OP intpred(PREDICATE), x, x": "ICMP",
    "%r:_(sM) = G_OP x, x": "UCMP SCMP",
    "%r:_(sN) = G_OP b, x, x": "SELECT",
    "%r:_(sW) = FLAG G_OP x": "ZEXT SEXT ANYEXT",
    "%r:_(sL) = FLAG G_OP x": "TRUNC TRUNC_SSAT_S TRUNC_SSAT_U TRUNC_USAT_U",
    "%r:_(sL) = G_OP x, 1": "EXTRACT",
    "%r:_(sW) = G_OP w, x, 2": "INSERT",
    "%r:_(sD) = G_OP x, x": "MERGE_VALUES",
    "%r:_(sN), %c:_(sN) = G_OP d": "UNMERGE_VALUES",
    "%r:_(sN) = G_OP p :: (load (sN), align 1)": "LOAD",
    "%r:_(sW) = G_OP p :: (load (sN), align 1)": "ZEXTLOAD SEXTLOAD",
    "G_OP x, p :: (store (sN), align 1)": "STORE",
}
TEMPLATES = {name: text for text, names in _TEMPLATES.items() for name in names.split()}
FLAGS = {
    **dict.fromkeys(("ADD", "SUB", "MUL", "SHL", "TRUNC"), ("nuw", "nsw")),
    **dict.fromkeys(("LSHR", "ASHR", "UDIV", "SDIV"), ("exact",)),
    "OR": ("disjoint",),
    "ICMP": ("samesign",),
    "ZEXT": ("nneg",),
}
PREDICATES = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")


class Case:
    def __init__(self, name, width, rng, xlen):
        self.rng, self.xlen, self.lines = rng, xlen, []
        self.arguments = itertools.cycle(range(10, 18))
        width += -width % 16 if name == "BSWAP" else 0
        if " k" in TEMPLATES[name] or "sL" in TEMPLATES[name]:
            width = max(width, 2)
        other = max(rng.choice((width, 8, 70)), 2)
        sizes = {"N": width, "M": other, "W": width + rng.choice((2, 9, 40)), "D": 2 * width}
        sizes["L"] = rng.randrange(1, max(width, 2))
        left, right = TEMPLATES[name].split("G_OP")
        flag = rng.choice(("", *FLAGS.get(name, ())))
        makers = {
            "x": lambda: self.operand(width),
            "b": lambda: self.operand(1),
            "w": lambda: self.operand(sizes["W"]),
            "d": lambda: self.operand(2 * width),
            "a": lambda: self.amount(width, rng.choice((width, width, 8, xlen))),
            "f": lambda: self.amount(width // 2 + 1, 8),
            "k": lambda: str(rng.randrange(1, width)),
            "p": lambda: self.emit("p0", "COPY $x17"),
        }
        words = (word.partition(",") for word in right.split())
        right = " ".join(makers.get(word, word.strip)() + "".join(rest) for word, *rest in words)
        line = f"{left.replace('FLAG', flag)}G_{name} {right}"
        for letter, size in sizes.items():
            line = line.replace(f"(s{letter})", f"(s{size})")
        self.lines.append(line.replace("PREDICATE", rng.choice(PREDICATES)))
        self.observe(line)

    def emit(self, type, text):
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name}:_({f's{type}' if isinstance(type, int) else type}) = {text}")
        return name

    def constant(self, width, value):
        return self.emit(width, f"G_CONSTANT i{width} {value % (1 << width)}")

    def unknown(self, width):
        count = -(-width // self.xlen)
        words = [self.emit(self.xlen, f"COPY $x{next(self.arguments)}") for _ in range(count)]
        whole = words[0]
        if count > 1:
            whole = self.emit(count * self.xlen, f"G_MERGE_VALUES {', '.join(words)}")
        return self.emit(width, f"G_TRUNC {whole}") if width % self.xlen else whole

    def operand(self, width):
        rng = self.rng
        kind = rng.choice(["unknown"] * 4 + ["G_ZEXT", "G_SEXT"] * 2 + ["constant"] * 2 + ["undef"])
        if kind == "constant":
            power = 1 << rng.randrange(width)
            return self.constant(width, rng.choice((rng.getrandbits(width), power, -power, 3)))
        if kind == "undef":
            undefined, mask = self.emit(width, "G_IMPLICIT_DEF"), 1 << rng.randrange(width)
            bit = self.emit(width, f"G_AND {undefined}, {self.constant(width, mask)}")
            return self.emit(width, f"G_XOR {bit}, {self.unknown(width)}")
        if kind == "unknown" or width == 1:
            return self.unknown(width)
        return self.emit(width, f"{kind} {self.unknown(rng.randrange(1, width))}")

    def amount(self, limit, width):
        if self.rng.random() < 0.4:
            return self.constant(width, self.rng.randrange(limit))
        mask = (1 << self.rng.choice((limit.bit_length(), (limit - 1).bit_length(), 3))) - 1
        return self.emit(width, f"G_AND {self.unknown(width)}, {self.constant(width, mask)}")

    def observe(self, line):
        """Each result is extended, which shows any high bits that are wrongly taken as known."""
        words = []
        for result in line.partition("=")[0].split(", ") if "=" in line else ():
            name, width = result[:2], int(result.strip()[6:-1])
            count = width // self.xlen + 1
            whole = self.emit(count * self.xlen, f"{self.rng.choice(('G_ZEXT', 'G_SEXT'))} {name}")
            parts = [f"{name}{number}" for number in range(count)]
            typed = ", ".join(f"{part}:_(s{self.xlen})" for part in parts)
            self.lines.append(f"{typed} = {'G_UNMERGE_VALUES' if count > 1 else 'COPY'} {whole}")
            words += parts
        self.lines += [f"$x{number} = COPY {word}" for number, word in enumerate(words, 10)]


def generic_table(least, most):
    """What a user would write: every type is clamped, and whatever is left over is expanded."""
    first = RuleSet().widen_scalar_to_next_pow2().clamp_scalar(least, most)
    second = RuleSet().clamp_scalar(least, most, index=1)
    rules = {f"G_{name}": first.lower(lower_integer).legal() for name in TEMPLATES}
    for name in [*TEMPLATES, "CONSTANT", "IMPLICIT_DEF", "PHI"]:
        has_two = name in ("SHL", "LSHR", "ASHR", "ICMP", "SELECT") or name.startswith("CT")
        rules[f"G_{name}"] = (first + second if has_two else first).lower(lower_integer).legal()
    artifacts = dict.fromkeys(("G_MERGE_VALUES", "G_UNMERGE_VALUES", "G_TRUNC"), RuleSet().legal())
    return Table("generic", rules | artifacts)


# A triple, its features, the widths to draw, and the table if it is not the target's.
SETTINGS = {
    "rv32": ("riscv32", "+m", (1, 5, 8, 16, 31, 32, 33, 48, 64, 64, 65, 96, 100, 128), None),
    "rv64": ("riscv64", "+m", (1, 2, 8, 13, 24, 32, 32, 32, 33, 63, 64, 65, 128), None),
    "rv32i": ("riscv32", None, (3, 16, 32, 40, 64, 72), None),
    "rv64 zbb": ("riscv64", "+zbb", (7, 16, 32, 32, 64, 100), None),
    "bytes": ("riscv32", None, (1, 3, 7, 9, 16, 20, 24, 32), generic_table(S8, S8)),
    "big-endian": ("riscv64be", None, (2, 12, 24, 40, 56, 64), generic_table(S16, S32)),
}


def cases(setting):
    triple, features, widths, _ = SETTINGS[setting]
    first = int(os.environ.get("GISEL_INTEGER_START", 0))
    for seed, name in itertools.product(range(first, first + SEEDS), TEMPLATES):
        rng = random.Random(f"{setting} {name} {seed}")
        lines = Case(name, rng.choice(widths), rng, int(triple[5:7])).lines
        yield from mir.parse("\n".join(lines), triple, features=features)


def check(before, table):
    """Whether the two could be compared on some input."""
    after = before.copy()
    legalizer.legalize(after, table)
    mir.verify(after)
    assert table or not illegal_types(after)
    return bool(testing.assert_refines(before, after, runs=6).conclusive)


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_operation_keeps_its_meaning(setting):
    compared = [check(before, SETTINGS[setting][-1]) for before in cases(setting)]
    assert sum(compared) > 0.8 * len(compared)


def legalized(body, rules, **target):
    """The body's lines afterwards, which compute the same."""
    before = function_of(body, **target)
    after = before.copy()
    legalizer.legalize(after, Table("mine", rules))
    mir.verify(after)
    assert testing.assert_refines(before, after, runs=8).conclusive
    return [str(each).strip() for each in after.instructions()]


def typed(lines, opcode):
    return [re.search(r"\((.*?)\)", line)[1] for line in lines if f" {opcode} " in line]


LONG_SUM = """
    %x:_(s64) = COPY $vgpr0_vgpr1
    %word:_(s32) = COPY $vgpr2
    %y:_(s64) = G_ZEXT %word
    %sum:_(s64) = G_ADD %x, %y
    $vgpr0_vgpr1 = COPY %sum"""


def test_a_narrowed_sum_is_a_chain_of_carries_and_needs_no_rule_for_extensions():
    lines = legalized(LONG_SUM, {"G_ADD": RuleSet().legal_for(S32).narrow_scalar(S32)})
    assert typed(lines, "G_UADDO") == typed(lines, "G_UADDE") == ["s32"]
    assert not typed(lines, "G_ZEXT")


def test_a_type_index_chooses_the_operand():
    body = """
        %x:_(s64) = COPY $vgpr0_vgpr1
        %amount:_(s64) = COPY $vgpr2_vgpr3
        %r:_(s64) = G_SHL %x, %amount
        $vgpr0_vgpr1 = COPY %r"""
    rules = RuleSet().legal_for((S64, S32)).clamp_scalar(S32, S32, index=1)
    (shift,) = (line for line in legalized(body, {"G_SHL": rules}) if "G_SHL" in line)
    assert re.fullmatch(r"%r:_\(s64\) = G_SHL %x, %\d+\(s32\)", shift)


def three_lanes(first, second):
    return f"""
        %x:_(<3 x s32>) = COPY $vgpr0_vgpr1_vgpr2
        %y:_(<3 x s32>) = COPY $vgpr3_vgpr4_vgpr5
        %z:_(<3 x s32>) = {first} %x, %y
        %r:_(<3 x s32>) = {second} %z, %y
        $vgpr0_vgpr1_vgpr2 = COPY %r"""


def test_padded_neighbours_pass_the_long_vector_on():
    rules = {"G_ADD G_XOR": RuleSet().more_elements_to_next_pow2().legal()}
    lines = legalized(three_lanes("G_ADD", "G_XOR"), rules)
    assert typed(lines, "G_ADD") == typed(lines, "G_XOR") == ["<4 x s32>"]
    total = next(line for line in lines if "G_ADD" in line).partition(":")[0]
    assert any(f"G_XOR {total}," in line for line in lines)


def test_a_padded_division_cannot_trap():
    lines = legalized(
        three_lanes("G_ADD", "G_UDIV"), {"G_UDIV": RuleSet().more_elements(4).legal()}
    )
    assert typed(lines, "G_UDIV") == ["<4 x s32>"]
    assert not typed(lines, "G_IMPLICIT_DEF")


def test_fewer_elements_leaves_nothing_between_neighbours():
    rules = {"G_ADD G_XOR": RuleSet().fewer_elements(1).legal()}
    assert len(typed(legalized(three_lanes("G_ADD", "G_XOR"), rules), "G_BUILD_VECTOR")) == 1


def test_lanes_are_widened_only_on_request():
    body = three_lanes("G_ADD", "G_UDIV")
    for lanes, type in ((False, "<3 x s32>"), (True, "<3 x s64>")):
        rules = {"G_UDIV": RuleSet().widen_scalar(S64, lanes=lanes).legal()}
        assert typed(legalized(body, rules), "G_UDIV") == [type]


LOAD = "%p:_(p1) = COPY $vgpr0_vgpr1\n%r:_({0}) = G_LOAD %p :: ({1} ({0}), align {2}, addrspace 1)"


def test_a_load_is_padded_within_its_alignment():
    body = LOAD.format("<3 x s32>", "load", 16) + "\n$vgpr0_vgpr1_vgpr2 = COPY %r"
    lines = legalized(body, {"G_LOAD": RuleSet().more_elements(4).legal()})
    assert typed(lines, "G_LOAD") == ["<4 x s32>"]


@pytest.mark.parametrize(
    ("body", "rules", "cause"),
    [
        (LOAD.format("<3 x s32>", "load", 4), RuleSet().more_elements(4), "memory that it may not"),
        (LOAD.format("s64", "load monotonic", 8), RuleSet().narrow_scalar(S32), "is atomic"),
        (LONG_SUM, RuleSet().widen_scalar(S64, index=1), "type index 1, which it does not have"),
        (LONG_SUM.replace("ADD", "FADD"), RuleSet().narrow_scalar(S32), "as an integer"),
        (LONG_SUM.replace("ADD", "SHL"), RuleSet().narrow_scalar(LLT(4)), "hold the number 63"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(body, rules, cause):
    with pytest.raises(mir.MirError, match=cause):
        legalizer.legalize(function_of(body), Table("mine", {"G_LOAD G_ADD G_FADD G_SHL": rules}))


@pytest.mark.parametrize(
    "make",
    [
        lambda: RuleSet().clamp_scalar(S64, S32),
        lambda: RuleSet().widen_scalar(S32.with_lanes(2)),
        lambda: RuleSet().more_elements(1),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused_when_it_is_written(make):
    with pytest.raises(ValueError, match=r"wider than|not the type|two lanes"):
        make()


def test_all_readers_of_an_any_extension_see_the_same_bits():
    body = """
        %word:_(s32) = COPY $x10
        %x:_(s8) = G_TRUNC %word
        %any:_(s24) = G_ANYEXT %x
        %zeros:_(s32) = G_ZEXT %any
        %signs:_(s32) = G_SEXT %any
        %part:_(s16) = G_TRUNC %any
        %low:_(s32) = G_ZEXT %part
        $x10 = COPY %zeros
        $x11 = COPY %signs
        $x12 = COPY %low"""
    for change in (legalizer.legalize, legalizer.combine):
        after = function_of(body, triple="riscv32")
        change(after)
        assert change is legalizer.combine or not illegal_types(after)
        results = interpreter.run(after, {"$x10": 0x80}).results
        assert results["$x10"] & 0xFFFF == results["$x11"] & 0xFFFF == results["$x12"]
