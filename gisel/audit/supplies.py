"""The inputs that the search starts from, and random changes to them.

Inputs are made of 32-bit words. Most are the wanted float, an ordinary float, or a small integer,
which takes a kernel through its loops and bounds checks.
"""

from __future__ import annotations

import functools

from gisel.audit.runs import Run
from gisel.verify.draws import Draws
from gisel.verify.inputs import InputSource
from mir import FLOAT, FloatFormat, Function, softfloat
from mir.interpreter import Supply
from mir.interpreter.internal import THREAD_NAMES, ones, pack

_WORD = 32
_SMALL_NUMBERS = (1, 2, 0, 3, 1, 2, 1, 0, 4, 5, 9, 17)
_ONE = softfloat.from_int(FLOAT, 1)


def word_of(format: FloatFormat, bits: int) -> int:
    """A word that, repeated, gives floats of this one's class in every lane."""
    if format.width > _WORD:
        return bits >> _WORD | 1
    return pack((bits,) * (_WORD // format.width), format.width)[0]


def _is_argument(name: str) -> bool:
    """Whether it is passed to a kernel, by its caller or by the runtime."""
    return any(segment in name for segment in ("kernarg", "implicitarg", "dispatch"))


def _words(width: int) -> range:
    return range(-(-width // _WORD))


def plain(wanted: int) -> Supply:
    """All data is the wanted word, and the thread is the first of a kernel that is given zeros."""

    def supply(name: str, width: int) -> int:
        if name in THREAD_NAMES or _is_argument(name):
            return 0
        return pack(tuple(wanted for _ in _words(width)), _WORD)[0] & ones(width)

    return supply


class RandomInputs:
    def __init__(self, function: Function, draws: Draws) -> None:
        self._function, self._draws = function, draws

    @functools.cached_property
    def _source(self) -> InputSource:
        return InputSource([self._function], self._draws)

    def supply(self, wanted: int) -> Supply:
        draws, other = self._draws, self._source.supply()
        in_data, in_arguments = draws.pick((100, 60, 30, 0)), draws.pick((0, 0, 30))
        floats_in_data, floats_in_arguments = draws.pick((100, 0)), draws.pick((0, 50, 80))
        of_others = draws.pick((0, 0, 0, 30, 100))

        def word(wanted_share: int, float_share: int) -> int:
            if draws.chance(wanted_share):
                return wanted
            if draws.chance(float_share):  # from 1/16 to 4
                return _ONE + (draws.between(-16, 8) << FLOAT.fraction_bits - 2)
            return draws.pick(_SMALL_NUMBERS)

        def supply(name: str, width: int) -> int:
            if name in THREAD_NAMES:
                return draws.pick((0, 0, 0, 1, 1, draws.bits(_WORD)))
            is_argument = _is_argument(name)
            if draws.chance(of_others) and not (is_argument and draws.chance(70)):
                return other(name, width) & ones(width)
            if is_argument and width >= 64 and draws.chance(25):  # pointers, kept well apart
                return pack(tuple(draws.between(1, 255) << 16 for _ in range(width // 64)), 64)[0]
            shares = (
                (in_arguments, floats_in_arguments) if is_argument else (in_data, floats_in_data)
            )
            return pack(tuple(word(*shares) for _ in _words(width)), _WORD)[0] & ones(width)

        return supply

    def mutant(self, run: Run, supply: Supply) -> dict[str, int]:
        """The run's inputs with a word or two changed, and perhaps with the data drawn afresh."""
        draws, inputs = self._draws, dict(run.inputs)
        arguments = [
            name for name in inputs if name[0] == "$" or name in THREAD_NAMES or _is_argument(name)
        ]
        for _ in range(draws.between(1, 3)):
            name = draws.pick(arguments if arguments and draws.chance(50) else list(inputs))
            width = run.widths[name]
            if name in THREAD_NAMES:  # only the interpreter knows an id's range
                inputs.pop(name)
                break
            shift = _WORD * draws.pick(_words(width))
            mask = ones(width) & (ones(_WORD) << shift if draws.chance(70) else -1)
            bits = draws.pick(_SMALL_NUMBERS) << shift if draws.chance(40) else supply(name, width)
            inputs[name] = (inputs[name] & ~mask) | (bits & mask)
        if draws.chance(30):
            return {name: inputs[name] for name in arguments if name in inputs}
        return inputs
