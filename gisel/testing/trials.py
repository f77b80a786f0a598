"""The runs that a check makes: given inputs under many choices, then random inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from gisel.testing.draws import Draws
from gisel.testing.inputs import InputSource
from mir import Function
from mir.interpreter import Chooser, Execution, Program, RandomChooser, explore
from mir.interpreter.inputs import Supply
from mir.interpreter.machine import Observer

STEP_LIMIT = 50_000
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
    for index in range(runs):
        supply, chooser = source.supply(), random if index % 3 else hardware
        yield (
            program.run(chooser=chooser, observer=observer, supply=supply, step_limit=STEP_LIMIT),
            supply,
        )
