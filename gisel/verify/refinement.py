"""Runs a lowered function, and asks whether the original could have given the same results.

A difference counts only once a search of the original's choices has failed to explain it. One on
which the search gives up is handed on, never dropped.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping

import attrs

from gisel.verify import accuracy, packing
from gisel.verify.licences import licensed
from gisel.verify.outcome import Counterexample, Outcome
from gisel.verify.readings import Reading, favouring, readings
from gisel.verify.shape import lowered_unknown
from gisel.verify.trials import STEP_LIMIT, executions, settings_for
from mir import Function, MinnumModel, Module, NanModel
from mir.interpreter import (
    Choice,
    Chooser,
    Ending,
    Execution,
    Program,
    RandomChooser,
    Replay,
    Supply,
    explore,
)
from mir.interpreter.internal import (
    LIBRARY_ULPS,
    AddressMap,
    Difference,
    Finding,
    differences,
    doubt_about,
    search,
    shared_homes,
    zero,
)

TOO_MANY_CHOICES = "the original has too many choices to search"

_SEARCH_LIMIT = 300  # runs of the original, for each run of the lowered function
_SEARCH_STEPS = 100_000  # in all, unless that leaves too few runs
_PATIENCE = 3  # searches that give up, after which the rest get a fraction of the runs
_MOST_UNDECIDED = 24  # more than the solver will be asked about, so the verdict is clear
_SAMPLES = 24
_BRIEF = 200  # steps, against the million that `gisel run` allows


def check_refines(
    before: Function,
    after: Function,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    runs: int = 100,
    inputs: Iterable[Mapping[str, int]] = (),
    seed: int = 0,
    modules: tuple[Module | None, Module | None] = (None, None),
    step_limit: int = STEP_LIMIT,
) -> Outcome:
    """Looks for a run of `after` that `before` does not allow: on `inputs`, then on random ones.

    Calls are followed into the functions of each side's entry in `modules`. A random run of
    `after` is given up after `step_limit` steps.
    """
    given, settled, outcome = list(inputs), readings(before, after), Outcome(0, 0)
    for index, reading in enumerate(settled):
        judge = _Judge(reading, after, nan_model, minnum, modules)
        share = len(range(index, runs, len(settled)))
        settings = settings_for([before, after])
        trials = executions(
            judge.target, [before], given, share, seed, settings=settings, step_limit=step_limit
        )
        has_ended = False
        for count, (execution, supply) in enumerate(trials):
            has_ended |= execution.ending is not Ending.STEP_LIMIT
            if count == _SAMPLES and not has_ended:
                break  # it seems to run for ever
            if len(outcome.undecided) >= _MOST_UNDECIDED:
                return outcome
            outcome += judge.weigh(execution, supply, len(outcome.undecided))
            # A loss of accuracy is measured over all the runs, unless worse turns up.
            if outcome.counterexample and outcome.counterexample.kind != "accuracy":
                return outcome
    return outcome


class _Judge:
    """Weighs runs of the lowered function, in one reading of the two."""

    def __init__(
        self,
        reading: Reading,
        written: Function,
        nan_model: NanModel,
        minnum: MinnumModel,
        modules: tuple[Module | None, Module | None],
    ) -> None:
        self._reading, self._written, self._modules = reading, written, modules
        self._nan_model, self._minnum = nan_model, minnum
        self.target = self._program(reading.after, module=modules[1])
        self.target.homes = shared_homes(reading.before, reading.after)
        self._source = self._following(licensed(reading.before))
        self._is_approximate = accuracy.is_expanded(reading.before, reading.after)
        self._is_inaccurate = False  # whether it has been found so already

    def _program(self, function: Function, module: Module | None) -> Program:
        nan_model, minnum, vscale = self._nan_model, self._minnum, self._reading.vscale
        program = Program(
            function, nan_model=nan_model, minnum=minnum, module=module, vscale=vscale
        )
        program.takes_any_opcode = True
        return program

    def _following(self, function: Function, side: int = 0) -> Program:
        """A program whose objects and arguments lie where the target's do."""
        program = self._program(function, module=self._modules[side])
        program.homes = self.target.homes
        program.addresses = AddressMap(function, self.target.addresses)
        return program

    @functools.cached_property
    def _relaxed(self) -> Program | None:
        function = accuracy.relaxed(self._source.function)
        return self._following(function) if function else None

    @functools.cached_property
    def _lenient(self) -> Program | None:
        """The source, if its arithmetic need not quiet a signaling NaN."""
        if not self._source.env.arithmetic_quiets:
            return None
        program = self._following(self._source.function)
        program.env = attrs.evolve(program.env, nan_model="langref")
        return program

    @functools.cached_property
    def _unpacked(self) -> Program:
        return self._following(packing.with_lanes_apart(self._reading.after), side=1)

    @functools.cached_property
    def _unknown(self) -> str:
        return lowered_unknown(self._reading.before, self._reading.after)

    @functools.cached_property
    def _doubts(self) -> dict[str, str]:
        """By the lowered function's registers, what is not known of how hardware computes them."""
        function = self.target.function
        doubts = ((each, doubt_about(function, each)) for each in function.instructions())
        return {each.defs[0]: doubt for each, doubt in doubts if doubt}

    def weigh(self, execution: Execution, supply: Supply | None, given_up: int) -> Outcome:
        inputs = {**execution.machine.inputs.given, **execution.inputs}
        if execution.ending is Ending.STEP_LIMIT:
            if not self._hangs(execution, inputs):
                return Outcome(1, 0)
            cause = f"it reaches the step limit, but the original returns within {_BRIEF} steps"
            return Outcome(1, 1, self._witness(execution, inputs, cause, kind="effect"))
        usual = self._source.run(inputs, supply=supply or zero, step_limit=STEP_LIMIT)
        is_brief = execution.machine.step_limit - execution.machine.steps_left <= _BRIEF
        if usual.ending is Ending.STEP_LIMIT and is_brief and not usual.machine.lapse:
            cause = f"it ends within {_BRIEF} steps, but the original reaches the step limit"
            found = self._witness(execution, usual.inputs | inputs, cause, kind="effect")
            return Outcome(
                1, 0, undecided=(attrs.evolve(found, doubt="the original runs too long"),)
            )
        if self._is_only_packed(execution, usual):
            return Outcome(1, 1, is_packed=True)
        is_hurried = given_up >= _PATIENCE or self._is_inaccurate
        affordable = _SEARCH_STEPS // (STEP_LIMIT - usual.machine.steps_left + 1)
        limit = max(min(_SEARCH_LIMIT, 0 if is_hurried else affordable), _SEARCH_LIMIT // 8)
        finding = search(self._source, execution, usual.inputs, limit, usual)
        inputs = usual.inputs | inputs  # the comparison may have read more
        if finding.is_allowed:
            is_measured = self._is_approximate and finding.match and not execution.choices
            ulps = accuracy.error(finding.match) if is_measured and finding.match else None
            return Outcome(1, int(not finding.is_excused), ulps=ulps)
        if finding.difference is None:
            return Outcome(1, 0)
        return self._explain(execution, inputs, usual, finding)

    def _is_only_packed(self, execution: Execution, usual: Execution) -> bool:
        """Whether poison has spread from one lane to others, and nothing else is amiss."""
        if usual.ending is not Ending.RETURNED or not packing.has_poison_lane(usual):
            return False
        if not any(each.kind == "poison" for each in differences(usual, execution)):
            return False
        inputs = {**usual.inputs, **execution.machine.inputs.given, **execution.inputs}
        runs = (
            self._unpacked.run(inputs, chooser=chooser, supply=zero, step_limit=STEP_LIMIT)
            for chooser in (Chooser(), RandomChooser(0), RandomChooser(1))
        )
        return all(search(self._source, r, inputs, _SEARCH_LIMIT, usual).is_allowed for r in runs)

    def _explain(
        self, execution: Execution, inputs: Mapping[str, int], usual: Execution, finding: Finding
    ) -> Outcome:
        """What to make of a run that no run of the source has been found to allow."""
        assert finding.difference
        found = self._counterexample(execution, inputs, finding.difference)
        if self._unknown:
            doubt = f"{self._unknown} has no semantics, and is on one side only"
        elif finding.is_allowed is None:
            doubt = ", and ".join([TOO_MANY_CHOICES, *list(self._doubts.values())[:1]])
        elif doubt := self._hardware_doubt(execution, inputs):
            return Outcome(1, 1, unsettled=attrs.evolve(found, doubt=doubt))
        elif accuracy.may_be_regrouped(self._source, usual, finding.difference):
            doubt = "reassoc may allow it"
        if doubt:
            return Outcome(1, 0, undecided=(attrs.evolve(found, doubt=doubt),))
        is_chosen = False  # whether only the lowered function's choices make it wrong
        if execution.choices:  # a witness is plainer without them
            plain = self.target.run(inputs, supply=zero, step_limit=STEP_LIMIT)
            again = search(self._source, plain, inputs, _SEARCH_LIMIT)
            is_chosen = bool(again.is_allowed)
            if again.is_allowed is False and again.difference:
                execution, found = plain, self._counterexample(plain, inputs, again.difference)
        if self._lenient and search(self._lenient, execution, inputs, _SAMPLES).match:
            found = attrs.evolve(found, cause=f"{found.cause}; --nan-model=langref allows that")
        relaxed = self._relaxed and search(self._relaxed, execution, inputs, _SEARCH_LIMIT).match
        ulps = accuracy.error(relaxed, strictly=True) if relaxed else None
        if is_chosen and accuracy.rests_on_a_seed(self.target.function, finding.difference):
            doubt = "it is not known whether rcp and rsq of a double are as bad as documented"
            return Outcome(1, 1, unsettled=attrs.evolve(found, doubt=doubt))
        if not ulps:
            return Outcome(1, 1, found)
        if is_chosen and ulps <= LIBRARY_ULPS:
            doubt = "it is not known whether the hardware's approximation keeps to the true range"
            return Outcome(1, 1, unsettled=attrs.evolve(found, doubt=doubt), ulps=ulps)
        self._is_inaccurate = True
        return Outcome(1, 1, attrs.evolve(found, kind="accuracy", ulps=ulps), ulps=ulps)

    def _hardware_doubt(self, execution: Execution, inputs: Mapping[str, int]) -> str:
        """What is not known of the hardware, if some other answer to it makes the run right."""
        sites = self._doubts
        for run in self._other_answers(execution, inputs, sites) if sites else ():
            if search(self._source, run, inputs, _SEARCH_LIMIT // 8).is_allowed:
                met = (made.choice.site for made in run.decisions if made.choice.site in sites)
                return sites[next(met, next(iter(sites)))]
        return ""

    def _other_answers(
        self, execution: Execution, inputs: Mapping[str, int], sites: Mapping[str, str]
    ) -> Iterator[Execution]:
        def run(chooser: Chooser) -> Execution:
            mixed = _AtSites(sites, chooser, execution)
            return self.target.run(inputs, chooser=mixed, supply=zero, step_limit=STEP_LIMIT)

        return explore(run, limit=_SAMPLES)

    def _hangs(self, execution: Execution, inputs: Mapping[str, int]) -> bool:
        """Whether a run goes on thousands of times as long as the source, however that chooses."""
        for chooser in (Chooser(), *map(RandomChooser, range(_SAMPLES))):
            run = self._source.run(inputs, chooser=chooser, supply=zero, step_limit=_BRIEF)
            if run.ending is not Ending.RETURNED or run.machine.lapse:
                return False
        longer = self.target.run(inputs, chooser=Replay(execution.choices), supply=zero)
        return longer.ending is Ending.STEP_LIMIT

    def _counterexample(
        self, execution: Execution, inputs: Mapping[str, int], difference: Difference
    ) -> Counterexample:
        cause, name, value = difference.blame()
        return self._witness(execution, inputs, cause, name, value, kind=difference.kind)

    def _witness(
        self,
        execution: Execution,
        inputs: Mapping[str, int],
        cause: str,
        name: str = "",
        value: str = "",
        *,
        kind: str,
    ) -> Counterexample:
        reading, choices = self._reading, execution.choices
        if reading.condition:
            choices = self._choices_as_written(execution, inputs)
        cause += reading.condition
        env, vscale = self._source.env, reading.vscale
        return Counterexample(self._written, env, inputs, choices, name, value, cause, kind, vscale)

    def _choices_as_written(
        self, execution: Execution, inputs: Mapping[str, int]
    ) -> tuple[int, ...]:
        """Those that repeat a run in a settled mode on the function as its file has it."""

        def run(program: Program, chooser: Chooser) -> Execution:
            return program.run(inputs, chooser=chooser, supply=zero, step_limit=STEP_LIMIT)

        module = self._modules[1]
        if _same_results(run(self._program(self._written, module=module), Chooser()), execution):
            return ()
        twin = self._program(favouring(self._written, self._reading.after), module=module)
        attempts = explore(
            functools.partial(run, twin), hints=execution.choices, limit=_SEARCH_LIMIT
        )
        return next(
            (each for each in attempts if _same_results(each, execution)), execution
        ).choices


class _AtSites(Chooser):
    """Follows one chooser at some sites, and elsewhere repeats a run as far as it can."""

    def __init__(self, sites: Mapping[str, str], chooser: Chooser, run: Execution) -> None:
        self._sites, self._chooser = sites, chooser
        self._rest = Replay(made.value for made in run.decisions if made.choice.site not in sites)

    def choose(self, choice: Choice) -> int:
        return (self._chooser if choice.site in self._sites else self._rest).choose(choice)


def _same_results(one: Execution, other: Execution) -> bool:
    return one.results == other.results and one.machine.returned == other.machine.returned
