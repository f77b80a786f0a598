"""Hints make the search for an inverse shorter, and never change what it finds."""

import random

import pytest

from analysis import Context, Fact, KnownBits
from analysis.internal import current_book
from analysis.rules import searched_inverses
from mir import S16, S32

FORMS = {
    "G_FPEXT": (S32, S16),
    "G_FPTRUNC": (S16, S32),
    "G_FPTOSI": (S16, S32),
    "G_UITOFP": (S16, S16),
    "G_FADD": (S16, S16, S16),
    "G_FSUB": (S16, S16, S16),
}


def narrowings(operation, count):
    generator, (type, *types) = random.Random(operation), FORMS[operation]
    op = Context(operation, (type,), tuple(types))
    inverse = current_book().inverses[operation]
    for _ in range(count):
        operands = [Fact.top(each.width, each.float_format) for each in types]
        if len(operands) == 2:
            constant = Fact.constant(16, generator.getrandbits(16), op.format)
            operands[generator.randrange(2)] = constant
        ends = sorted(generator.getrandbits(op.width) for _ in range(2))
        yield inverse(op, Fact.of(KnownBits(op.width), op.format, ranges=[tuple(ends)]), *operands)


@pytest.mark.parametrize("operation", FORMS)
def test_hints_change_no_fact(operation, monkeypatch):
    hinted = list(narrowings(operation, 15))
    monkeypatch.setattr(searched_inverses, "_hints", lambda *_: [])
    assert list(narrowings(operation, 15)) == hinted
