"""A proof on terms is worth nothing unless the terms behave as Python's integers do."""

import itertools

import pytest
import z3

from analysis.domains.unknowns import branchless, greater, lesser
from gisel.prove.symbolic import Paths, Symbolic

PROGRAMS = [
    "a + b - 20",
    "-a * (b - 3)",
    "~a & b | (a - 5) ^ b",
    "(a - 4) & (b - 4)",
    "(a - 4) << b",
    "(a - 4) * 9 >> b",
    "-1 << a >> b",
    "(a - 5).bit_length() + (b - 6).bit_count()",
    "abs(a - b * 2)",
    "max(a, b, 2) if a != 3 and b else min(a - b, 1)",
    "merged(lambda x, y: (x - 9 if x & y else y if x > 5 else 7, 0))(a, b)[0] if b != 2 else a",
]


@pytest.mark.parametrize("extremes", [{}, {"min": lesser, "max": greater}])
@pytest.mark.parametrize("program", PROGRAMS)
def test_terms_compute_what_python_does(program, extremes):
    variables, paths = z3.BitVecs("a b", 3), Paths(z3.BoolVal(True))
    a, b = (Symbolic.unsigned(paths, variable) for variable in variables)
    names = {"a": a, "b": b, "merged": branchless, **extremes}
    outcomes = list(paths.each(lambda: a.lift(eval(program, names))))
    for values in itertools.product(range(8), repeat=2):
        model = z3.Model()
        for variable, value in zip(variables, values, strict=True):
            model.update_value(variable, z3.BitVecVal(value, 3))
        (result,) = [result for taken, result in outcomes if z3.is_true(model.eval(taken))]
        expected = eval(program, dict(zip("ab", values, strict=True), merged=lambda f: f))
        assert model.eval(result.term).as_signed_long() == expected
        assert result.least <= expected <= result.greatest


def test_code_that_needs_a_real_integer_fails():
    number = Symbolic.unsigned(Paths(z3.BoolVal(True)), z3.BitVec("a", 3))
    with pytest.raises(TypeError):
        range(number)
