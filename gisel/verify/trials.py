"""The runs that a check makes: given inputs under many choices, then random inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from gisel.verify.draws import Draws
from gisel.verify.inputs import InputSource
from mir import Function
from mir.interpreter import (
    Chooser,
    Ending,
    Execution,
    Observer,
    Program,
    RandomChooser,
    Supply,
    explore,
)
from mir.interpreter.internal import CROSS_LANE, Role, is_result, role_of, zero
from mir.softfloat import Rounding

STEP_LIMIT = 50_000
_PATIENCE = 2  # runs that reach the step limit, after which most get fewer steps
_DYNAMICALLY_ROUNDED = ("G_STRICT_", "G_INTRINSIC_FPTRUNC_ROUND")
_OPEN_TO_OTHERS = (Role.CALL, Role.EFFECT, Role.ACCESS)
_EXPLORED, _RANDOM = 24, 8  # the combinations of choices that a given input is run under


# Gives the inputs that hold for the whole of a run, such as its rounding mode, by its number.
Settings = Callable[[int], dict[str, int]]


def settings_for(functions: Sequence[Function]) -> Settings:
    """Every rounding mode in turn, and now and then others that write to memory, if they matter."""
    code = [(function, each) for function in functions for each in function.instructions()]
    is_strict = any(each.opcode.startswith(_DYNAMICALLY_ROUNDED) for _, each in code)
    is_shared = any(
        each.operation in CROSS_LANE or role_of(function, each) in _OPEN_TO_OTHERS
        for function, each in code
    )

    def settings(index: int) -> dict[str, int]:
        chosen = {"rounding": (index + 1) % len(Rounding)} if is_strict else {}
        return chosen | {"interference": index} if is_shared and index % 4 == 3 else chosen

    return settings


def executions(
    program: Program,
    aimed_at: Sequence[Function],
    inputs: Iterable[Mapping[str, int]],
    runs: int,
    seed: int,
    observer: Observer | None = None,
    settings: Settings = lambda index: {},
    step_limit: int = STEP_LIMIT,
) -> Iterator[tuple[Execution, Supply | None]]:
    """Each run, with the source of any inputs that it did not read. Given ones may run longer."""
    hardware, random = Chooser(), RandomChooser(seed)

    def run_on(given: Mapping[str, int], supply: Supply) -> Callable[[Chooser], Execution]:
        return lambda chooser: program.run(
            given, chooser=chooser, observer=observer, supply=supply, step_limit=STEP_LIMIT
        )

    for given in inputs:
        run = run_on({**settings(0), **given}, zero)
        for execution in explore(run, limit=_EXPLORED):
            yield execution, None
        for _ in range(_RANDOM if execution.choices else 0):
            yield run(random), None
        # The inputs say nothing of what unknown calls give, nor of what others write.
        is_open = "interference" in settings(3) or execution.machine.applied
        for index in range(_RANDOM if is_open else 0):
            supply = _results_only(InputSource(aimed_at, Draws.seeded(index)).supply())
            yield run_on({**settings(index), **given}, supply)(hardware), supply
    source = InputSource(aimed_at, Draws.seeded(seed))
    endless = 0
    for index in range(runs):
        supply, chooser = source.supply(), random if index % 3 else hardware
        # Where inputs decide a loop's count, runs that never end would take nearly all the time.
        limit = STEP_LIMIT if endless < _PATIENCE or index % 25 == 0 else STEP_LIMIT // 20
        limit = min(limit, step_limit)
        execution = program.run(
            settings(index), chooser=chooser, observer=observer, supply=supply, step_limit=limit
        )
        endless += execution.ending is Ending.STEP_LIMIT
        yield execution, supply


def _results_only(supply: Supply) -> Supply:
    return lambda name, width: supply(name, width) if is_result(name) else 0
