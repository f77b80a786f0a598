"""The lattices against brute force, in a float format small enough to enumerate."""

import copy
import itertools
import pickle
import random

import pytest
import z3

from analysis import Fact, KnownBits, Lanes
from analysis.algebra.bounds import within
from analysis.domains import DOMAINS
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import signed
from mir.floats import BFLOAT, FLOAT, HALF, FloatFormat, FPClass

TINY = FloatFormat("tiny", 2, 2)


def every_bits(width):
    return [KnownBits.parse("".join(text)) for text in itertools.product("01?", repeat=width)]


def members(fact):
    return [value for value in range(1 << fact.width) if value in fact]


def summary(width, values, format):
    """The best bits, sign bits and classes for a set of values, computed without the lattice."""
    columns = zip(*(f"{value:0{width}b}" for value in values), strict=True)
    bits = "".join(column[0] if len(set(column)) == 1 else "?" for column in columns)
    classes = sum({int(format.classify(value)) for value in values}) if format else FPClass.ALL
    return bits, min(sign_bits_of(width, value) for value in values), classes


def sign_bits_of(width, value):
    text = f"{value:0{width}b}"
    return width - len(text.lstrip(text[0]))


def random_fact(generator, format=TINY):
    bits = "".join(generator.choices("01????", k=format.width))
    sign_bits, classes = generator.choice([1, 1, 2, 3]), generator.getrandbits(10)
    return Fact.of(bits, format, sign_bits=sign_bits, classes=classes)


@pytest.mark.parametrize("format", [None, TINY])
def test_the_reduction_is_exact_and_complete(format):
    generator = random.Random(1)
    for bits, sign_bits, _ in itertools.product(every_bits(5), range(1, 6), range(3)):
        classes = generator.getrandbits(10) if format else FPClass.ALL
        values = [
            value
            for value in range(32)
            if value in bits
            and sign_bits_of(5, value) >= sign_bits
            and (not format or format.classify(value) & classes)
        ]
        fact = Fact.of(bits, format, sign_bits=sign_bits, classes=classes)
        assert members(fact) == values
        if values:
            assert (str(fact.bits), fact.sign_bits, fact.classes) == summary(5, values, format)
        else:
            assert fact is Fact.bottom(5, format)


def test_join_is_the_least_upper_bound_and_meet_the_intersection():
    generator = random.Random(2)
    for _ in range(1000):
        left, right = random_fact(generator), random_fact(generator)
        assert members(left.meet(right)) == [value for value in members(left) if value in right]
        joined, values = left.join(right), members(left) + members(right)
        if values:
            assert (str(joined.bits), joined.sign_bits, joined.classes) == summary(5, values, TINY)


@pytest.mark.parametrize("is_signed", [False, True])
def test_within_keeps_just_the_members_of_an_interval(is_signed):
    generator = random.Random(3)
    for _ in range(1500):
        fact = random_fact(generator).as_format(generator.choice([None, TINY]))
        least, greatest = generator.randint(-20, 20), generator.randint(-10, 35)
        read = (lambda value: signed(value, 5)) if is_signed else int
        inside = [value for value in members(fact) if least <= read(value) <= greatest]
        narrowed = within(fact, Interval(least, greatest), is_signed)
        assert set(inside) <= set(members(narrowed)) <= set(members(fact))
        if inside and not fact.format:
            assert (str(narrowed.bits), narrowed.sign_bits) == summary(5, inside, None)[:2]


def test_bounds_are_the_extreme_members():
    for bits, sign_bits in itertools.product(every_bits(4), range(1, 5)):
        fact = Fact.of(bits, sign_bits=sign_bits)
        if values := members(fact):
            readings = [signed(value, 4) for value in values]
            assert (fact.umin, fact.umax) == (min(values), max(values))
            assert (fact.smin, fact.smax) == (min(readings), max(readings))


def test_join_gathers_taints_and_meet_keeps_its_own():
    poisoned, undefined = Fact.top(8).tainted(poison=True), Fact.top(8).tainted(undef=True)
    assert poisoned.join(undefined) is Fact.top(8).with_taints(True, True)
    assert poisoned.meet(undefined) is poisoned


def test_the_same_bits_are_other_classes_in_another_format():
    half = Fact.constant(16, 0x7C01, HALF)
    assert (half.classes, half.as_format(BFLOAT).classes) == (FPClass.SNAN, FPClass.PNORM)


@pytest.mark.parametrize(
    "value",
    [
        Fact.of("01??"),
        Fact.of("????", sign_bits=3, may_be_undef=True),
        Fact.bottom(16, HALF).tainted(poison=True),
        Fact.of_classes(FLOAT, FPClass.of("qnan norm")),
        Lanes.of([Fact.of("01"), Fact.of("1?")]),
        Lanes.splat(Fact.of("01"), 3),
    ],
    ids=repr,
)
def test_a_repr_a_copy_and_a_pickle_give_the_same_object_back(value):
    assert eval(repr(value)) is value
    assert copy.deepcopy(value) is value
    assert pickle.loads(pickle.dumps(value)) is value


def test_malformed_facts_are_refused():
    with pytest.raises(ValueError, match="not a string of"):
        KnownBits.parse("0x?")
    with pytest.raises(ValueError, match="does not have 2 bits"):
        Fact.of("01", FLOAT)


@pytest.mark.parametrize("format", [None, TINY])
@pytest.mark.parametrize("domain", DOMAINS, ids=lambda domain: domain.name)
def test_a_domain_tells_the_checkers_the_truth(domain, format):
    lane, below, bits = Fact.top(5, format), random.Random(0).randrange, z3.BitVec("bits", 5)
    assert domain.top(5) in domain.every(5)
    for member in range(32):
        drawn = domain.draw(member, lane, below)
        assert domain.contains(drawn, member, lane)
        part = lane.meet_part(domain, drawn).part(domain)
        encoded = domain.encode(part, bits, lane)
        for value in range(32) if part != domain.bottom(5) else ():
            term = z3.simplify(z3.substitute(encoded, (bits, z3.BitVecVal(value, 5))))
            assert z3.is_true(term) == domain.contains(part, value, lane)


def test_a_part_of_no_domain_is_refused():
    with pytest.raises(TypeError, match="no domain is called 'signbits'"):
        Fact.of("????", signbits=2)
