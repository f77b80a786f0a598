"""The runs that a check makes: given inputs under many choices, then random inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from gisel.verify.draws import Draws
from gisel.verify.inputs import InputSource
from mir import Function
from mir.interpreter import Chooser, Ending, Execution, Program, RandomChooser, explore
from mir.interpreter.inputs import Supply
from mir.interpreter.machine import Observer

STEP_LIMIT = 50_000
_PATIENCE = 2  # runs that reach the step limit, after which most get fewer steps
_EXPLORED, _RANDOM = 24, 8  # the combinations of choices that a given input is run under


def executions(
    program: Program,
    aimed_at: Iterable[Function],
    inputs: Iterable[Mapping[str, int]],
    runs: int,
    seed: int,
    observer: Observer | None = None,
) -> Iterator[tuple[Execution, Supply | None]]:
    """Each run, with the source of any inputs that it did not read."""
    hardware, random = Chooser(), RandomChooser(seed)

    def run_on(given: Mapping[str, int]) -> Callable[[Chooser], Execution]:
        return lambda chooser: program.run(
            given, chooser=chooser, observer=observer, step_limit=STEP_LIMIT
        )

    for run in map(run_on, inputs):
        for execution in explore(run, limit=_EXPLORED):
            yield execution, None
        for _ in range(_RANDOM if execution.choices else 0):
            yield run(random), None
    source = InputSource(aimed_at, Draws.seeded(seed))
    endless = 0
    for index in range(runs):
        supply, chooser = source.supply(), random if index % 3 else hardware
        # Where inputs decide a loop's count, runs that never end would take nearly all the time.
        limit = STEP_LIMIT if endless < _PATIENCE or index % 25 == 0 else STEP_LIMIT // 20
        execution = program.run(chooser=chooser, observer=observer, supply=supply, step_limit=limit)
        endless += execution.ending is Ending.STEP_LIMIT
        yield execution, supply
