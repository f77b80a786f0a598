"""Each integer, pointer and vector rule against the interpreter.

Small scalars are enumerated. Real widths, vectors and taints are sampled.
"""

import functools
import itertools
import random

import pytest

from analysis import Context, Fact, KnownBits, Lanes, transfer
from mir import (
    LLT,
    BooleanContents,
    Booleans,
    Environment,
    Immediate,
    IntLiteral,
    Predicate,
    ShuffleMask,
)
from mir.interpreter import Operation, RandomChooser
from mir.interpreter.values import UndefinedBehaviour

ENV = Environment(
    booleans=Booleans(BooleanContents.ZERO_OR_ONE, vector=BooleanContents.ZERO_OR_ALL_ONES)
)
PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]


def cases(shape, names, immediates=(), flags=""):
    return [(f"G_{name}", shape, immediates, flags) for name in names.split()]


# In a shape, N is the width under test and W twice that.
OPTIMAL = [
    *cases(
        "N = N N", "ADD SUB AND OR XOR UMIN UMAX SMIN SMAX UAVGFLOOR UAVGCEIL SAVGFLOOR SAVGCEIL"
    ),
    *cases("N = N N", "ASHR UADDSAT USUBSAT UCMP SCMP"),
    *cases("N = N N", "OR", flags="disjoint"),
    *cases("N 1 = N N", "UADDO USUBO"),
    *cases("N 1 = N N 1", "UADDE USUBE"),
    *cases("N = N", "ABS BITREVERSE CTLZ CTTZ CTLZ_ZERO_UNDEF CTTZ_ZERO_UNDEF CTPOP FREEZE"),
    *cases("W = N", "ZEXT SEXT ANYEXT INTTOPTR"),
    *cases("W = N", "ZEXT", flags="nneg"),
    *(case for flags in ("", "nuw", "nsw") for case in cases("2 = N", "TRUNC", flags=flags)),
    *cases("2 = N", "PTRTOINT TRUNC_SSAT_S TRUNC_SSAT_U TRUNC_USAT_U"),
    *cases("N = N", "SEXT_INREG ASSERT_SEXT ASSERT_ZEXT ASSERT_ALIGN", (Immediate(2),)),
    *cases("N = 1 N N", "SELECT"),
    *cases("W = N N", "MERGE_VALUES"),
    *(case for name in PREDICATES for case in cases("N = N N", "ICMP", (Predicate(name, False),))),
]
SOUND = [
    *cases("N = N N", "MUL UDIV SDIV UREM SREM UMULH SMULH SADDSAT SSUBSAT ABDU ABDS"),
    *cases("N = N N", "SHL LSHR ROTL ROTR USHLSAT SSHLSAT PTR_ADD PTRMASK"),
    *cases("N = N 2", "SHL ROTL"),
    *(
        case
        for flags in ("nuw", "nsw", "nuw nsw")
        for case in cases("N = N N", "ADD SUB MUL SHL", flags=flags)
    ),
    *cases("N = N N", "UDIV SDIV LSHR ASHR", flags="exact"),
    *cases("N N = N N", "UDIVREM SDIVREM"),
    *cases("N N = N N", "SADDO SSUBO UMULO SMULO"),
    *cases("N 1 = N N 1", "SADDE SSUBE"),
    *cases("N = N N", "UMULFIX SMULFIX UDIVFIX SDIVFIX", (Immediate(1),)),
    *cases("N = N N", "UMULFIXSAT SMULFIXSAT UDIVFIXSAT SDIVFIXSAT", (Immediate(2),)),
    *cases("N = N N N", "FSHL FSHR UBFX SBFX"),
    *cases("N N = W", "UNMERGE_VALUES"),
    *cases("1 = N N", "ICMP", (Predicate("ult", False),), "samesign"),
]
WHOLE = [
    *cases("s16 = s16", "BSWAP"),
    *cases("p0 = p0 s32", "PTR_ADD PTRMASK"),
    *cases("<2xs32> = s64", "BITCAST"),
    *cases("<3xs16> = <2xs24>", "BITCAST"),
    *cases("s32 = <4xs8>", "BITCAST"),
    *cases("<2xs8> <2xs8> = <4xs8>", "UNMERGE_VALUES"),
    *cases("s16 s16 = <4xs8>", "UNMERGE_VALUES"),
    *cases("<3xs8> = s8 s8 s8", "BUILD_VECTOR"),
    *cases("<2xs8> = s32 s32", "BUILD_VECTOR_TRUNC"),
    *cases("<4xs8> = <2xs8> <2xs8>", "CONCAT_VECTORS"),
    *cases("<4xs8> = s32", "SPLAT_VECTOR"),
    *cases("<4xs8> =", "STEP_VECTOR", (IntLiteral(8, 6),)),
    *cases("s8 =", "VSCALE", (IntLiteral(8, 6),)),
    *(case for bit in (0, 5, 16) for case in cases("s16 = <4xs8>", "EXTRACT", (Immediate(bit),))),
    *(
        case
        for bit in (0, 5, 16)
        for case in cases("<4xs8> = <4xs8> s16", "INSERT", (Immediate(bit),))
    ),
    *cases("s32 = s32 <2xs4>", "INSERT", (Immediate(24),)),
    *cases("<2xs8> = <4xs8>", "EXTRACT_SUBVECTOR", (Immediate(2),)),
    *cases("<4xs8> = <4xs8> <2xs8>", "INSERT_SUBVECTOR", (Immediate(2),)),
    *cases("s8 = <3xs8> s2", "EXTRACT_VECTOR_ELT"),
    *cases("s32 = <4xs8> s2", "EXTRACT_VECTOR_ELT"),
    *cases("<3xs8> = <3xs8> s8 s2", "INSERT_VECTOR_ELT"),
    *cases("<3xs8> = <3xs8> s32 s2", "INSERT_VECTOR_ELT"),
    *cases("<3xs8> = <2xs8> <2xs8>", "SHUFFLE_VECTOR", (ShuffleMask((3, None, 0)),)),
    *cases("<3xs8> = <3xs8> <3xs1> <3xs8>", "VECTOR_COMPRESS"),
    *cases("<3xs8> = <3xs1> <3xs8> <3xs8>", "SELECT"),
    *cases("<3xs8> = s8 <3xs8> <3xs8>", "SELECT"),
    *cases("<2xs8> = <2xs8> <2xs8>", "ICMP", (Predicate("sgt", False),)),
    *cases("<2xs8> <2xs1> = <2xs8> <2xs8>", "UADDO"),
    *(
        case
        for shape in ("s8 = <5xs8>", "s32 = <2xs8>")
        for name in ("ADD", "MUL", "AND", "OR", "XOR", "SMIN", "SMAX", "UMIN", "UMAX")
        for case in cases(shape, f"VECREDUCE_{name}")
    ),
]
# Past the lane limit, lanes are summarized.
LONG = [
    *cases("<300xs8> = <300xs8> <300xs8>", "ADD"),
    *cases("<200xs12> = <300xs8>", "BITCAST"),
    *cases("<600xs8> = <300xs8> <300xs8>", "CONCAT_VECTORS"),
    *cases("<300xs8> = <300xs8> s8 s8", "INSERT_VECTOR_ELT"),
    *cases("s8 = <600xs8> s9", "EXTRACT_VECTOR_ELT"),
    *(
        case
        for bit in (4, 8)
        for case in cases("<300xs8> = <300xs8> s16", "INSERT", (Immediate(bit),))
    ),
    *(
        case
        for bit in (4, 8, 16)
        for case in cases("<300xs8> = <400xs16>", "EXTRACT", (Immediate(bit),))
    ),
    *(
        case
        for bit in (4, 8, 16)
        for case in cases("<300xs16> = <900xs8>", "EXTRACT", (Immediate(bit),))
    ),
    *cases("s8 = <300xs8>", "VECREDUCE_ADD VECREDUCE_XOR VECREDUCE_UMAX"),
]


def label(case):
    name, shape, immediates, flags = case
    return " ".join(filter(None, [flags, name, *map(str, immediates), shape]))


def decode(case, width=0, aliases=()):
    name, shape, immediates, flags = case
    spelled = {"N": f"s{width}", "W": f"s{2 * width}", "1": "s1", "2": "s2"}
    results, operands = (
        tuple(LLT.parse(spelled.get(word, word.replace("x", " x "))) for word in side.split())
        for side in shape.split("=")
    )
    arguments = name, results, operands, ENV, immediates, flags.split()
    return Context(*arguments, aliases=aliases), Operation(*arguments)


@functools.cache
def every_fact(width):
    """With its members."""
    facts = dict.fromkeys(
        Fact.of("".join(text), sign_bits=sign_bits)
        for text in itertools.product("01?", repeat=width)
        for sign_bits in range(1, width + 1)
    )
    return [(f, [v for v in range(1 << width) if v in f]) for f in facts if not f.is_bottom]


def enumerate_rule(case, width, *, same=False):
    """Checks that a rule is sound on all facts, and yields those whose bits could be better."""
    count = len(decode(case, width)[0].operand_types)
    context, operation = decode(case, width, (0, 0, *range(2, count)) if same else ())

    @functools.cache
    def outcomes(*values):
        try:
            return operation.outcomes(*values)
        except UndefinedBehaviour:
            return ()

    inputs = list(itertools.product(*(every_fact(type.width) for type in context.operand_types)))
    if same:
        inputs = [each for each in inputs if each[0] is each[1]]
    for chosen in random.Random(0).sample(inputs, min(len(inputs), 1100)):
        facts, members = zip(*chosen, strict=True)
        tuples = (each for each in itertools.product(*members) if not same or each[0] == each[1])
        rows = {row for values in tuples for row in outcomes(*values)}
        for index, lanes in enumerate(transfer(context, *facts)):
            claim, values = lanes.common, {row[index] for row in rows}
            assert claim.may_be_poison or None not in values, f"{facts} can give poison"
            constants = [Fact.constant(claim.width, value) for value in values - {None}]
            best = functools.reduce(Fact.join, constants, Fact.bottom(claim.width))
            assert claim.join(best) is claim, f"{facts} give {best}, not {claim}"
            if constants and (best.bits, best.sign_bits) != (claim.bits, claim.sign_bits):
                yield facts, claim, best


@pytest.mark.parametrize("case", OPTIMAL, ids=label)
def test_rule_is_sound_and_optimal(case):
    assert list(enumerate_rule(case, 3))[:1] == []


@pytest.mark.parametrize(
    "case", cases("N = N N", "SHL LSHR ROTL ROTR") + cases("N = N N N", "FSHL FSHR"), ids=label
)
def test_shift_knows_every_bit_that_can_be_known(case):
    assert [
        facts
        for facts, claim, best in enumerate_rule(case, 4)
        if claim.bits != best.bits and all(fact.sign_bits == fact.bits.sign_bits for fact in facts)
    ] == []


@pytest.mark.parametrize("case", SOUND, ids=label)
def test_rule_is_sound_and_folds_constants(case):
    for width in (2, 3):
        for facts, claim, _ in enumerate_rule(case, width):
            assert any(fact.value is None for fact in facts), f"{facts} give only {claim}"


@pytest.mark.parametrize(
    "case", [case for case in OPTIMAL + SOUND if "= N N" in case[1]], ids=label
)
def test_rule_is_sound_on_the_same_operand_twice(case):
    weak = list(enumerate_rule(case, 3, same=True))
    assert all(any(fact.value is None for fact in facts) for facts, _, _ in weak)


def draw_lane(generator, width, *, taints):
    """A fact and one of its members, near the edges where carries and bounds go wrong."""
    small = generator.getrandbits(generator.randint(0, min(width, 6)))
    base = generator.choice(
        [0, 0, 1 << width - 1, 1 << generator.randrange(width), generator.getrandbits(width)]
    )
    value = base + generator.choice([small, -small]) & (1 << width) - 1
    hidden = generator.choice(
        [0, -1, generator.getrandbits(width), generator.getrandbits(min(width, 5))]
    )
    exact = Fact.constant(width, value, LLT(width).float_format)
    bits = KnownBits(width, exact.bits.zero & ~hidden, exact.bits.one & ~hidden)
    classes = exact.classes | generator.choice([1023, generator.getrandbits(10)])
    sign_bits = generator.choice([1, generator.randint(1, exact.sign_bits)])
    fact = Fact.of(bits, exact.format, sign_bits=sign_bits, classes=classes)
    if taints and generator.random() < 0.05:
        return generator.choice([fact, Fact.bottom(width, fact.format)]).tainted(poison=True), None
    return fact, value


def sample_rule(case, width, trials):
    (context, operation), generator = decode(case, width), random.Random(width)
    for trial in range(trials):
        facts, values = [], []
        for type in context.operand_types:
            palette = [
                draw_lane(generator, type.width, taints=True) for _ in range(min(type.lanes, 5))
            ]
            lanes, members = zip(*generator.choices(palette, k=type.lanes), strict=True)
            facts.append(Lanes.of(lanes))
            values.append(members if type.is_vector else members[0])
        try:
            results = operation.evaluate(*values, chooser=RandomChooser(trial))
        except UndefinedBehaviour:
            continue
        for claims, result in zip(transfer(context, *facts), results, strict=True):
            lanes = result if isinstance(result, tuple) else [result]
            for claim, lane in zip(claims, lanes, strict=True):
                holds = claim.may_be_poison if lane is None else lane in claim
                assert holds, f"{values} in {facts} give {lane}, not {claim}"


@pytest.mark.parametrize("case", OPTIMAL + SOUND, ids=label)
def test_rule_is_sound_at_real_widths(case):
    for width in (16, 33, 64):
        sample_rule(case, width, 30)


@pytest.mark.parametrize("case", WHOLE + LONG, ids=label)
def test_vector_rule_is_sound(case):
    sample_rule(case, 0, 30 if case in LONG else 80)


@pytest.mark.parametrize("case", OPTIMAL + SOUND, ids=label)
def test_rule_ends_on_very_wide_types(case):
    sample_rule(case, 20_000, 2)
