"""Runs a function, and compares each value with its facts, where it is made and where read."""

from __future__ import annotations

import itertools
import json
import shlex
from collections.abc import Iterable, Iterator, Mapping

import attrs

import analysis
from analysis import Fact, Facts
from gisel.testing.places import Place, Watched
from gisel.testing.steering import Steering
from gisel.verify.draws import Draws
from gisel.verify.inputs import InputSource
from gisel.verify.outcome import Counterexample, Outcome
from gisel.verify.trials import STEP_LIMIT, executions
from mir import Function, MinnumModel, NanModel
from mir.interpreter import Chooser, Ending, Execution, RandomChooser, Value
from mir.interpreter.internal import CROSS_LANE, Lane, lanes_of, spell

_WAVE_SIZE = 3


@attrs.frozen
class WrongFact(Counterexample):
    place: Place | None = None  # None if the run entered a block that is said to be unreached
    wave: tuple[Mapping[str, int], ...] = ()  # each thread's inputs, if it takes several

    def command(self, file: str) -> str:
        if not self.wave:
            return super().command(file)
        lines = [json.dumps({k: hex(v) for k, v in lane.items()}) for lane in self.wave]
        feed, run = shlex.join(["printf", r"%s\n", *lines]), attrs.evolve(self, wave=(), inputs={})
        return f"{feed} | {run.command(file)} --lockstep --inputs -"


def check_sound(
    subject: Function | Facts,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    runs: int = 100,
    inputs: Iterable[Mapping[str, int]] = (),
    seed: int = 0,
) -> Outcome:
    """Looks for a run that contradicts a fact: on `inputs` first, then on `runs` random ones.

    Given `Facts`, it checks those, under their own assumptions.
    """
    facts = subject if isinstance(subject, Facts) else analysis.analyze(subject, nan_model, minnum)
    return FactCheck(facts, seed).run(runs, inputs)


class FactCheck:
    """`checked` has each place and value that a conclusive run has shown."""

    def __init__(self, facts: Facts, seed: int = 0) -> None:
        self.program, self._function, self._seed = Watched(facts), facts.function, seed
        self.checked: set[tuple[Place, Value]] = set()
        places = itertools.chain(self.program.definitions.values(), *self.program.readings.values())
        self._steering = Steering(facts.function, places, Draws.seeded(~seed))

    def run(self, runs: int, inputs: Iterable[Mapping[str, int]] = ()) -> Outcome:
        count = conclusive = 0
        for wave in self._runs(runs, inputs):
            count += 1
            # No fact need hold in a run that has undefined behaviour, even before it.
            if wave[0].ending is not Ending.UNDEFINED:
                conclusive += 1
                if found := self._contradiction(wave):
                    return Outcome(count, conclusive, found)
            self.program.seen.clear()
            self.program.entered.clear()
        return Outcome(count, conclusive)

    def _runs(self, runs: int, inputs: Iterable[Mapping[str, int]]) -> Iterator[list[Execution]]:
        """One thread at a time; and a third of the runs in lockstep, if threads read each other."""
        program, functions, seed = self.program, [self._function], self._seed
        is_wave = any(each.operation in CROSS_LANE for each in self._function.instructions())
        waves, steering = runs // 3 if is_wave else 0, self._steering
        given = executions(program, functions, inputs, 0, seed, program.observe) if inputs else ()
        drawn = executions(
            program, functions, (), runs - waves, seed, program.observe, steering.inputs
        )
        for execution, _ in itertools.chain(given, drawn):
            yield [execution]
        source = InputSource(functions, Draws.seeded(seed)) if waves else None
        for index in range(waves):
            assert source
            # Only vector registers may differ from lane to lane.
            aims = [steering.aimed() for _ in range(_WAVE_SIZE)]
            lanes = [
                aims[0] | {k: v for k, v in aim.items() if k.startswith("$vgpr")} for aim in aims
            ]
            yield program.run_lockstep(
                lanes,
                chooser=RandomChooser(seed + index) if index % 2 else Chooser(),
                observer=program.observe,
                supply=source.supply(),
                step_limit=STEP_LIMIT // 20,
            )

    def _contradiction(self, wave: list[Execution]) -> WrongFact | None:
        program = self.program
        news = [sighting for sighting in program.seen if sighting not in self.checked]
        # A definition comes first, since `gisel analyze` can show its fact.
        for place, value in sorted(news, key=lambda sighting: sighting[0].reader is not None):
            for index, (fact, lane) in enumerate(zip(place.lanes, lanes_of(value), strict=False)):
                if not (fact.may_be_poison if lane is None else lane in fact):
                    name = place.register
                    if self._function.types[name].is_vector:
                        name = f"lane {index} of {name}"
                    seen = f"{name} is {_describe(lane, fact)}{place.where}"
                    cause = f"{seen}, but the analysis says {fact!r}"
                    return self._counterexample(wave, place, value, cause)
        for block in program.entered:
            if block in program.unreached:
                cause = f"bb.{block} is entered, but the analysis says that it is never reached"
                return self._counterexample(wave, None, None, cause)
        self.checked.update(news)
        if len(wave) == 1:
            self._steering.note(wave[0], news)
        return None

    def _counterexample(
        self, wave: list[Execution], place: Place | None, value: Value, cause: str
    ) -> WrongFact:
        program, execution = self.program, wave[0]
        entered, choices = list(program.entered), execution.choices
        if len(wave) == 1:
            program.seen.clear()
            program.entered.clear()
            usual = program.run(execution.inputs, observer=program.observe, step_limit=STEP_LIMIT)
            is_repeated = (place, value) in program.seen if place else [*program.entered] == entered
            choices = () if is_repeated and usual.ending is not Ending.UNDEFINED else choices
        name, spelled = "", ""
        if place:
            name, spelled = place.register, execution.spell(place.register, value)
        lanes = tuple(each.inputs for each in wave) if len(wave) > 1 else ()
        given = self._function, program.env, execution.inputs, choices
        return WrongFact(*given, name, spelled, cause, place=place, wave=lanes)


def _describe(lane: Lane, fact: Fact) -> str:
    text = spell(lane, fact.width)
    return (
        f"{text} ({fact.format.classify(lane).names[0]})"
        if fact.format and lane is not None
        else text
    )
