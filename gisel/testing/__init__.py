"""Property tests for rules and lowerings: compare what is claimed with what the interpreter does.

Only the strategies need Hypothesis.
"""

from gisel.testing.assertions import Refuted, assert_refines, assert_sound
from gisel.testing.soundness import check_sound
from gisel.testing.strategies import facts, floats, functions, seeded_function
from gisel.verify.outcome import Counterexample, Outcome
from gisel.verify.refinement import check_refines

__all__ = [
    "Counterexample",
    "Outcome",
    "Refuted",
    "assert_refines",
    "assert_sound",
    "check_refines",
    "check_sound",
    "facts",
    "floats",
    "functions",
    "seeded_function",
]
