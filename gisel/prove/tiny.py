"""Checks a floating-point rule on every interval of a format so small that all can be listed.

Rules and the interpreter take the format as a parameter, so the same code rounds, overflows and
flushes here as at half or float.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import attrs

from analysis.internal import RANGES
from gisel.prove import exhaustive
from gisel.prove.forms import trials
from gisel.prove.trial import Slot, Trial
from mir import FLOAT, HALF, LLT, DenormalMode, Environment, FloatFormat, FPMode

FAMILY = (RANGES,)


def _format(exponent_bits: int, fraction_bits: int) -> FloatFormat:
    return FloatFormat(f"e{exponent_bits}m{fraction_bits}", exponent_bits, fraction_bits)


# What stands for half, what for float in a conversion between the two, and an integer's width.
_SCALES = (
    (_format(3, 2), _format(4, 3), 5),
    (_format(2, 1), _format(3, 2), 3),
)
_ENVIRONMENTS = [
    Environment(FPMode(other_denormals=DenormalMode.parse(mode)))
    for mode in ("ieee", "preserve-sign", "positive-zero", "dynamic")
]


def largest_forms(operation: str, budget: int, slots: Callable[[Trial], list[Slot]]) -> list[Trial]:
    """The forms in each denormal mode, in the largest format whose `slots` are within budget.

    There are none if the operation has fixed formats, or too many operands.
    """
    at_float = {trial.form for trial in trials(operation, 32, "s32")}
    for narrow, wide, width in _SCALES:
        found = [
            _shrunk(trial, narrow, wide)
            for trial in trials(operation, width, "s16")
            if trial.has_floats and not trial.needs_machine
        ]
        is_fixed = any(trial.form in at_float for trial in trials(operation, 32, "s16"))
        if not is_fixed and all(exhaustive.cost(slots(own), FAMILY) <= budget for own in found):
            return [trial.under(env) for trial in found for env in _ENVIRONMENTS]
    return []


def format_names(forms: Sequence[Trial]) -> list[str]:
    slots = [slot for trial in forms for slot in (*trial.operands, *trial.results)]
    return sorted({slot.format.name for slot in slots if slot.format})


def _shrunk(trial: Trial, narrow: FloatFormat, wide: FloatFormat) -> Trial:
    form, tiny = trial.form, {HALF: narrow, FLOAT: wide}

    def shrink(types: Sequence[LLT]) -> tuple[tuple[LLT, ...], tuple[FloatFormat | None, ...]]:
        formats = [tiny.get(type.float_format) if type.float_format else None for type in types]
        pairs = zip(types, formats, strict=True)
        shrunk = [type.with_width(format.width) if format else type for type, format in pairs]
        return tuple(shrunk), tuple(formats)

    types, formats = shrink(form.types)
    operand_types, operand_formats = shrink(form.operand_types)
    form = attrs.evolve(
        form,
        types=types,
        formats=formats,
        operand_types=operand_types,
        operand_formats=operand_formats,
    )
    return Trial(trial.function, trial.inst, form)
