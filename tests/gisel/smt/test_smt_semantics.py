"""The SMT semantics and the interpreter were written apart, and must allow the same results."""

import re

import pytest

import analysis
from gisel.prove.agreement import disagreement
from gisel.smt.semantics import SEMANTICS

# NVPTX's 82 min and max intrinsics share one function.
VARIANT = re.compile(r"llvm\.nvvm\.fm(ax\.|in\..*(16|16x2)$)")
OPERATIONS = [op for op in sorted(SEMANTICS) if op in analysis.RULES and not VARIANT.match(op)]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_allows_what_the_other_gives(operation):
    assert disagreement(operation, 4) is None
