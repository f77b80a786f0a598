"""Generic MIR as SMT terms. Every module below this one needs the `prove` extra."""

import importlib.util

INSTALL_HINT = (
    "the solvers come with the extra gisel[prove]: run `pip install '.[prove]'` in a checkout"
)


def solver_available() -> bool:
    return importlib.util.find_spec("z3") is not None
