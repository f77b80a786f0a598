"""Every EXPECT line in ../shared/cases and missed, which are rebuilt from public bug reports."""

import re

import pytest

import analysis
import mir
from tests.support import SHARED

CASES = sorted(path for name in ("cases", "missed") for path in (SHARED / name).glob("*.mir"))
EXPECTATIONS = [
    (path, *line.split(maxsplit=3))
    for path in CASES
    for line in re.findall(r"^# EXPECT: (.*)", path.read_text(), re.MULTILINE)
]


def knows_bits(fact, pattern):
    wanted = analysis.KnownBits.parse(pattern)
    return fact.bits.meet(wanted) == fact.bits


CHECKS = {
    "may": lambda fact, names: mir.FPClass.of(names) in fact.classes,
    "never": lambda fact, names: not fact.may_be(mir.FPClass.of(names)),
    "holds": lambda fact, value: int(value, 16) in fact,
    "bits": knows_bits,
}


def check(path, function, register, kind, argument):
    triple, cpu = re.search(r"# TARGET: -mtriple=(\S+) -mcpu=(\S+)", path.read_text()).groups()
    fact = analysis.analyze(mir.load(path, triple=triple, cpu=cpu)[function]).fact(register)
    assert not fact.is_bottom
    assert CHECKS[kind](fact, argument), f"{path.name}: {function} {register} is {fact}"


@pytest.mark.shared
def test_every_expectation_holds():
    assert {path.parent.name for path, *_ in EXPECTATIONS} == {"cases", "missed"}
    for expectation in EXPECTATIONS:
        check(*expectation)
