"""Every floating-point and target rule, against the interpreter and for monotonicity."""

import itertools
import random
import re

import pytest

import analysis
from analysis import Context, Fact, KnownBits, Lanes
from analysis.rules.fp_compare import assume_fcmp
from mir import (
    BFLOAT,
    DOUBLE,
    FLOAT,
    HALF,
    LLT,
    BooleanContents,
    Booleans,
    DenormalMode,
    Environment,
    FloatLiteral,
    FPClass,
    FPMode,
    Immediate,
    Predicate,
    interpreter,
)
from mir import softfloat as sf
from mir.opcodes import SIGNATURES

OPERATIONS = sorted(
    name
    for name, rule in analysis.RULES.items()
    if rule.transfer.__module__.startswith(("analysis.rules.fp_", "analysis.targets."))
)
PREDICATES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"
MODES = [
    DenormalMode.parse(f"{outputs},{inputs}")
    for outputs, inputs in itertools.product(
        ("ieee", "preserve-sign", "positive-zero", "dynamic"), repeat=2
    )
]
FLAGS = ("nnan", "ninf", "nsz", "afn", "contract", "arcp", "reassoc")
ALL_ONES = Booleans(*[BooleanContents.ZERO_OR_ALL_ONES] * 3)

# What the signatures leave open but the hardware does not, by a pattern for the name.
FIXED_FORMATS = {
    r"UBYTE|IFLAG|\.legacy|\.f$": FLOAT,
    r"preop|\.d$": DOUBLE,
    r"\.f16": HALF,
    r"\.bf16": BFLOAT,
}
FIXED_TYPES = {
    r"fdot2": {"G": "<2 x s16>"},
    r"W$|FCLASS": {"I": "s64"},
    r"G_DUP$": {"T": "s32"},
    r"DUPLANE": {"W": "<4 x s16>", "I": "s2"},
    r"ADDLV": {"T": "<4 x s32>", "W": "<4 x s8>"},
    r"neon": {"T": "s32", "W": "<4 x s8>"},
    r"MULL": {"I": "s32", "J": "s16"},
    r"G_V..HR": {"any": "s4"},
}


def environment(rng):
    denormals = rng.choice(MODES) if rng.random() < 0.6 else DenormalMode()
    mode = FPMode(rng.random() < 0.7, rng.random() < 0.5, denormals, denormals)
    nan_model, minnum = rng.choice(("hardware", "langref")), rng.choice(("libm", "either"))
    return Environment(mode, ALL_ONES, nan_model, minnum)


def edgy_float(rng, format):
    """Mostly near a boundary between classes, a small whole number or a power of two."""
    precision, one = format.fraction_bits, format.bias << format.fraction_bits
    anchor = rng.choice(
        [
            0,
            1 << precision,
            format.infinity,
            rng.choice((format.quiet_nan, format.infinity, 0)),
            one,
            sf.from_int(format, rng.choice((2, 3, 5, 127, 255, 256, 2**15, 2**31))),
            one + (rng.randint(-12, 12) << precision) + rng.choice((0, format.quiet_bit)),
            rng.getrandbits(format.exponent_bits) << precision,
            rng.getrandbits(format.width - 1),
        ]
    )
    magnitude = (anchor + rng.choice((0, 0, 0, 1, -1, 2))) % format.sign_bit
    return magnitude | rng.choice((0, format.sign_bit))


def edgy_integer(rng, width):
    near_power = (1 << rng.randrange(width)) + rng.choice((-1, 0, 1))
    value = rng.choice((rng.randrange(40), near_power, rng.getrandbits(rng.randint(1, width))))
    return (-value if rng.random() < 0.3 else value) % (1 << width)


def draw_value(rng, width, format):
    return edgy_float(rng, format) if format else edgy_integer(rng, width)


def widened(rng, fact, format):
    """A fact that holds more: another value, fewer known bits, or classes alone."""
    width, way = fact.width, rng.randrange(5)
    if way == 0 and format:
        return Fact.of_classes(format, fact.classes)
    if way == 2:
        return fact.with_any_exponent()
    if way == 1:
        kept = rng.choice((rng.getrandbits(width), -1 << rng.randrange(width)))
        bits = KnownBits(width, fact.bits.zero & kept, fact.bits.one & kept)
        return fact.join(Fact.of(bits, fact.format, classes=fact.classes))
    return fact.join(Fact.constant(width, draw_value(rng, width, format), fact.format))


def draw_fact(rng, type, format, is_float):
    """A fact, and some of its members."""
    shape, width = format if is_float else None, type.width
    seed = draw_value(rng, width, shape)
    fact = Fact.constant(width, seed, format)
    for _ in range(rng.choice((0, 1, 1, 2, 3))):
        fact = widened(rng, fact, shape)
    guesses = [draw_value(rng, width, shape) for _ in range(12)] + [0, -1]
    if shape and fact.may_be(FPClass.NORM):
        least, greatest = ((e + shape.bias) << shape.fraction_bits for e in fact.exponents)
        ends = (least, greatest | shape.fraction_mask)
        guesses += [end | sign for end in ends for sign in (0, shape.sign_bit)] * 2
    forced = [guess & fact.umax | fact.umin for guess in guesses]
    return fact, [seed, *(value for value in forced if value in fact)]


def draw_formats(rng, name):
    if "fdot2" in name:
        return FLOAT, HALF
    """The formats of the slots F and G."""
    constraints = SIGNATURES[name].constraints
    if "wider" in constraints or "narrower" in constraints:
        pair = rng.choice([(HALF, FLOAT), (BFLOAT, FLOAT), (FLOAT, DOUBLE), (HALF, DOUBLE)])
        return pair if "narrower" in constraints else pair[::-1]
    fixed = (format for pattern, format in FIXED_FORMATS.items() if re.search(pattern, name))
    choices = [HALF, FLOAT, DOUBLE] + [BFLOAT] * ("amdg" not in name.lower())
    first = next(fixed, None) or rng.choice(choices)
    return first, rng.choice(choices) if name == "G_FCOPYSIGN" else first


def draw_shape(rng, name):
    """The types of the slots of an operation, with the formats of those that hold floats."""
    first, second = draw_formats(rng, name)
    integer = LLT(32 if "amdg" in name.lower() else rng.choice((8, 16, 32, 64)))
    slots = {"F": LLT(first.width), "G": LLT(second.width), "B": LLT(1), "V": LLT(16, 2, True)}
    slots |= dict.fromkeys(("I", "J", "T", "any"), integer)
    if "VECREDUCE" in name:
        slots["F"] = LLT(first.width, rng.choice((2, 3, 4)), True)
    for pattern, types in FIXED_TYPES.items():
        if re.search(pattern, name):
            slots |= {slot: LLT.parse(type) for slot, type in types.items()}
    return slots, {"F": first, "G": second}


def draw_immediate(rng, name, slot, format):
    if slot == "floatpred":
        return Predicate(rng.choice(PREDICATES.split()), True)
    if slot == "float":
        return FloatLiteral(format.name, edgy_float(rng, format))
    limit = {"G_IS_FPCLASS": 1024, "G_INTRINSIC_FPTRUNC_ROUND": 5, "llvm.amdgcn.div.scale": 2}
    return Immediate(rng.randrange(limit[name]) if name in limit else rng.randint(1, 8))


def draw_case(rng, name):
    """A context, and for each operand and lane a fact with some members."""
    signature, (slots, formats) = SIGNATURES[name], draw_shape(rng, name)
    immediate_slots = ("imm", "float", "floatpred")
    registers = [s for s in signature.operands if s not in immediate_slots]
    types, operand_types = (
        tuple(slots.get(slot) or LLT.parse(slot) for slot in group)
        for group in (signature.results, registers)
    )
    result_formats, operand_formats = (
        tuple(formats.get(slot, type.float_format) for slot, type in zip(group, own, strict=True))
        for group, own in ((signature.results, types), (registers, operand_types))
    )
    takes_floats = name.endswith(("legacy", "pkrtz"))
    operands = [
        [draw_fact(rng, type, format, slot in formats or takes_floats) for _ in range(type.lanes)]
        for slot, type, format in zip(registers, operand_types, operand_formats, strict=True)
    ]
    aliases = list(range(len(operands)))
    if len(registers) > 1 and registers[0] == registers[1] and rng.random() < 0.2:
        aliases[1], operands[1] = 0, operands[0]
    has_flags = "F" in signature.results + signature.operands
    context = Context(
        name,
        types,
        operand_types,
        environment(rng),
        tuple(
            draw_immediate(rng, name, slot, formats["F"])
            for slot in signature.operands
            if slot in immediate_slots
        ),
        [flag for flag in FLAGS if has_flags and rng.random() < 0.06],
        result_formats,
        operand_formats,
        tuple(aliases),
    )
    return context, operands


def operation_of(op):
    return interpreter.Operation(
        op.operation,
        op.types,
        op.operand_types,
        op.env,
        immediates=op.immediates,
        flags=tuple(op.flags),
        formats=op.formats,
        operand_formats=op.operand_formats,
    )


def draw_members(rng, op, operands):
    values = [tuple(rng.choice(members) for _, members in lanes) for lanes in operands]
    values = [values[first] for first in op.aliases]
    return [v if type.is_vector else v[0] for v, type in zip(values, op.operand_types, strict=True)]


def facts_of(operands):
    return [Lanes.of(fact for fact, _ in lanes) for lanes in operands]


def check_soundness(name, rng, cases):
    checked = 0
    for _ in range(cases):
        op, operands = draw_case(rng, name)
        claims, operation = analysis.transfer(op, *facts_of(operands)), operation_of(op)
        for _ in range(6):
            values = draw_members(rng, op, operands)
            chooser = interpreter.RandomChooser(rng.getrandbits(32))
            results = operation.evaluate(*values, chooser=chooser)
            for claim, result in zip(claims, results, strict=True):
                lanes = result if isinstance(result, tuple) else (result,) * len(claim)
                for fact, lane in zip(claim, lanes, strict=True):
                    holds = fact.may_be_poison if lane is None else lane in fact
                    assert holds, f"{op}\n{facts_of(operands)}\n{values} gives {lane}, not {fact}"
                    checked += lane is not None
    assert checked


def check_monotonicity(name, rng, cases):
    for _ in range(cases):
        op, operands = draw_case(rng, name)
        narrow = facts_of(operands)
        wide = [Lanes.of([widened(rng, fact, fact.format) for fact in lanes]) for lanes in narrow]
        wide = [wide[first] for first in op.aliases]
        results = zip(analysis.transfer(op, *narrow), analysis.transfer(op, *wide), strict=True)
        for less, more in results:
            assert more.join(less) is more, f"{op}\n{narrow} gives {less}\n{wide} gives {more}"


def budget(name, cases):
    """The many spellings of an nvvm intrinsic share a rule."""
    return cases // 6 if "nvvm" in name else cases


def needs_a_machine(name):
    """Whether the value comes from memory, the launch or other lanes, not from the operands."""
    words = (
        "LOAD",
        "workitem",
        *(
            "workgroup",
            ".ptr",
            "aarch64.ld",
            "aarch64.st",
            "ballot",
            "amdgcn.fcmp",
            "amdgcn.icmp",
            "swizzle",
            "dpp",
            "vote",
        ),
        "groupstatic",
        "sreg",
        "VLENB",
        "mbcnt",
        "lane",
        "ANYLANE",
        "inactive",
        "permute",
    )
    return any(word in name for word in words)


@pytest.mark.parametrize("name", [name for name in OPERATIONS if not needs_a_machine(name)])
def test_every_result_is_in_the_fact(name):
    check_soundness(name, random.Random(name), cases=budget(name, 100))


@pytest.mark.parametrize("name", [name for name in OPERATIONS if not needs_a_machine(name)])
def test_knowing_less_never_proves_more(name):
    check_monotonicity(name, random.Random(name), cases=budget(name, 40))


def test_an_operand_stays_in_its_fact_once_a_compare_has_narrowed_it():
    rng = random.Random(0)
    for _ in range(1500):
        op, operands = draw_case(rng, "G_FCMP")
        values, (x, y) = draw_members(rng, op, operands), facts_of(operands)
        for (outcome,) in operation_of(op).outcomes(*values) - {(None,)}:
            narrowed = assume_fcmp(op, bool(outcome), x.common, y.common)
            assert values[0] in narrowed[0] and values[1] in narrowed[1], (op, values, x, y)


@pytest.mark.parametrize(
    "name", ["G_FADD", "G_FSUB", "G_FMUL", "G_FDIV", "G_FREM", "G_FMA", "G_FSQRT", "G_FFLOOR"]
)
@pytest.mark.parametrize("format", [HALF, BFLOAT, FLOAT, DOUBLE], ids=repr)
def test_constants_fold_exactly(name, format):
    rng, type, count = random.Random(name), LLT(format.width), len(SIGNATURES[name].operands)
    op = Context(
        name, (type,), (type,) * count, formats=(format,), operand_formats=(format,) * count
    )
    operation = operation_of(op)
    for _ in range(150):
        values = [edgy_float(rng, format) for _ in range(count)]
        (result,) = operation.evaluate(*values)
        (claim,) = analysis.transfer(op, *(Fact.constant(format.width, v, format) for v in values))
        if format.classify(result) == FPClass.QNAN:
            assert claim.common is Fact.of_classes(format, FPClass.QNAN), values
        else:
            assert claim.common.value == result, values


def result_of(name, *facts, flags=(), env=None):
    type = LLT(facts[0].width)
    op = Context(name, (type,), (type,) * len(facts), env or Environment(), flags=flags)
    return analysis.transfer(op, *facts)[0].common


def assert_covers(fact, format, value):
    assert value in fact or (sf.is_nan(format, value) and not fact.never_nan), hex(value)


@pytest.mark.parametrize("format", [HALF, FLOAT], ids=repr)
def test_facts_survive_the_rewrites_that_flags_allow(format):
    rng, one = random.Random(0), sf.one(format)
    for _ in range(600):
        a, b, c = (edgy_float(rng, format) for _ in range(3))
        c = rng.choice((c, sf.multiply(format, a, b) ^ format.sign_bit))
        x, y, z = (Fact.constant(format.width, value, format) for value in (a, b, c))
        fused = result_of("G_FADD", result_of("G_FMUL", x, y), z, flags=["contract"])
        assert_covers(fused, format, sf.fma(format, a, b, c))
        by_reciprocal = sf.multiply(format, a, sf.divide(format, one, b))
        assert_covers(result_of("G_FDIV", x, y, flags=["arcp"]), format, by_reciprocal)


@pytest.mark.parametrize("width", [80, 128])
@pytest.mark.parametrize("name", ["G_FABS", "G_FCANONICALIZE", "G_FSQRT", "G_FPTOSI"])
def test_nothing_is_claimed_of_long_floats(name, width):
    assert result_of(name, Fact.constant(width, 1)).bits == KnownBits(width)


@pytest.mark.parametrize("vector", ["<1000 x s16>", "<vscale x 2 x s16>"])
def test_a_long_sum_of_ones_may_be_large_but_is_no_nan(vector):
    op = Context("G_VECREDUCE_FADD", (LLT(16),), (LLT.parse(vector),))
    total = analysis.transfer(op, Fact.constant(16, sf.one(HALF), HALF))[0].common
    assert sf.from_int(HALF, 1000) in total
    assert not total.may_be(FPClass.NAN | FPClass.NEGATIVE | FPClass.ZERO)
