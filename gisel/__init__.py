"""The front door: the command line, fixtures, proofs and reports."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gisel.llc.measuring import Cost, MeasuredFunction, Measurement, measure
    from gisel.plugins import load_plugins
    from gisel.prove import prove_rules
    from gisel.prove.findings import Verdict
    from gisel.smt.hook import SmtOperation, smt_semantics
    from gisel.verify import Validation, verify_function

__version__ = "0.1.0"

__all__ = [
    "Cost",
    "MeasuredFunction",
    "Measurement",
    "SmtOperation",
    "Validation",
    "Verdict",
    "__version__",
    "load_plugins",
    "measure",
    "prove_rules",
    "smt_semantics",
    "verify_function",
]

# Imported on first use, because every command starts by importing this package.
_LAZY = {
    **dict.fromkeys(("Cost", "MeasuredFunction", "Measurement", "measure"), "gisel.llc.measuring"),
    "SmtOperation": "gisel.smt.hook",
    "load_plugins": "gisel.plugins",
    "smt_semantics": "gisel.smt.hook",
    "Verdict": "gisel.prove",
    "Validation": "gisel.verify",
    "prove_rules": "gisel.prove",
    "verify_function": "gisel.verify",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'gisel' has no attribute '{name}'")
    return getattr(importlib.import_module(_LAZY[name]), name)
