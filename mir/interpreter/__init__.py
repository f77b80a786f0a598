"""A bit-exact interpreter for generic MIR. It shares no logic with the transfer rules.

A value is an unsigned integer, None for poison, or a tuple of those for a vector. Wherever the
semantics allow several results, a Chooser decides.
"""

from mir.interpreter import calls, opcodes, runtime  # noqa: F401
from mir.interpreter.choices import Choice, Chooser, RandomChooser, Replay, explore
from mir.interpreter.execution import Ending, Execution
from mir.interpreter.inputs import Supply
from mir.interpreter.machine import Observer
from mir.interpreter.operation import Operation
from mir.interpreter.program import Program, run
from mir.interpreter.registry import can_run, float_semantics, semantics
from mir.interpreter.values import UndefinedBehaviour, Value

__all__ = [
    "Choice",
    "Chooser",
    "Ending",
    "Execution",
    "Observer",
    "Operation",
    "Program",
    "RandomChooser",
    "Replay",
    "Supply",
    "UndefinedBehaviour",
    "Value",
    "can_run",
    "explore",
    "float_semantics",
    "run",
    "semantics",
]
