"""The rules of the generic opcodes. Importing a module registers its rules."""

from analysis.rules import (  # noqa: F401
    arithmetic,
    bitwise,
    comparison,
    division,
    fp_arithmetic,
    fp_compare,
    fp_convert,
    fp_library,
    fp_reductions,
    fp_signs,
    inverses,
    memory,
    moves,
    searched_inverses,
    vectors,
)
