"""Every environment that a floating-point rule has to be right in."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast, get_args

from analysis import Context
from mir import FLOAT, DenormalMode, Environment, Flush, FPMode, MinnumModel, NanModel

T = TypeVar("T")

_WAYS = [ways for count in (1, 2, 3) for ways in itertools.combinations(Flush, count)]
# The sixteen that an attribute can spell, and those of functions whose two modes disagree.
DENORMAL_MODES = [DenormalMode(i, o) for i in _WAYS for o in _WAYS if Flush.KEEP in o]


def environments_for(form: Context) -> list[Environment]:
    """Each comes after all those that allow less than it does."""
    has_clamp_bit = form.operation.startswith(("G_AMDGPU_", "llvm.amdgcn."))
    product = itertools.product(
        _denormal_modes(form),
        (True, False),
        (True, False) if has_clamp_bit else (True,),
        get_args(NanModel),
        get_args(MinnumModel),
    )
    found = [
        Environment(FPMode(ieee, clamps, *denormals), nan_model=nan_model, minnum=minnum)
        for denormals, ieee, clamps, nan_model, minnum in product
    ]
    return sorted(found, key=lambda env: len(_liberties(env)))


def _denormal_modes(form: Context) -> list[tuple[DenormalMode, DenormalMode]]:
    """For float and for the other formats. A mode that should not matter is left at its default,
    which exposes a rule that reads the wrong one."""
    keep = DenormalMode()
    formats = [format for format in (*form.operand_formats, *form.formats) if format]
    from_float, to_float = formats[0] == FLOAT, formats[-1] == FLOAT
    if from_float == to_float:
        pairs = [(mode, keep) for mode in DENORMAL_MODES]
    else:
        pairs = [(DenormalMode(m.inputs), DenormalMode(outputs=m.outputs)) for m in DENORMAL_MODES]
        pairs += [(mode, mode) for mode in DENORMAL_MODES[1:]]
    return pairs if from_float else [(second, first) for first, second in pairs]


def _liberties(env: Environment) -> frozenset[Hashable]:
    mode = env.mode
    flushes = (
        (side, way)
        for side, ways in enumerate((*_sides(mode.float_denormals), *_sides(mode.other_denormals)))
        for way in ways
    )
    others = {
        "arithmetic signals": not env.arithmetic_quiets,
        "canonicalize signals": not env.canonicalize_quiets,
        "either minnum": env.minnum == "either",
        f"clamp {mode.dx10_clamp}": True,
    }
    return frozenset({*flushes, *(name for name, allowed in others.items() if allowed)})


def _sides(mode: DenormalMode) -> tuple[tuple[Flush, ...], tuple[Flush, ...]]:
    return mode.inputs, mode.outputs


def wider_masks(environments: Sequence[Environment]) -> list[int]:
    """For each environment, a mask of those in which all that it allows can happen too."""
    liberties = [_liberties(env) for env in environments]
    return [sum((own <= other) << at for at, other in enumerate(liberties)) for own in liberties]


class _Watched:
    """An environment that notes what is asked of it."""

    def __init__(self, env: Environment) -> None:
        self._env = env
        self.asked: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        self.asked.add(name)
        return getattr(self._env, name)


def _answer(env: Environment, name: str) -> object:
    if name == "denormals":
        return env.mode.float_denormals, env.mode.other_denormals
    return getattr(env, name)


def in_each(
    environments: Sequence[Environment], compute: Callable[[Environment], T]
) -> list[tuple[int, T]]:
    """A pure function's results, each with the mask of the environments that give it.

    It is not run again where the environment answers all that it asked in the same way.
    """
    results, done = [], 0
    for index, env in enumerate(environments):
        if not done >> index & 1:
            watched = _Watched(env)
            result = compute(cast(Environment, watched))
            mask = ~done & sum(
                all(_answer(other, name) == _answer(env, name) for name in watched.asked) << at
                for at, other in enumerate(environments)
            )
            results.append((mask, result))
            done |= mask
    return results


def members(mask: int) -> list[int]:
    return [index for index in range(mask.bit_length()) if mask >> index & 1]
