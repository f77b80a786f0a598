"""Translation validation: does a lowered function do only what the original may?"""

from __future__ import annotations

import enum
import functools
from collections.abc import Iterable, Iterator, Mapping

import attrs

from gisel.smt import solver_available
from gisel.verify import one_thread, packing, scalar_phis, shape
from gisel.verify.accuracy import is_approximable, is_expanded
from gisel.verify.licences import LICENCES, licensed
from gisel.verify.outcome import Counterexample, Outcome
from gisel.verify.proof import Proof
from gisel.verify.readings import readings
from gisel.verify.refinement import TOO_MANY_CHOICES, check_refines
from gisel.verify.trials import STEP_LIMIT
from mir import Function, Instruction, MinnumModel, Module, NanModel

__all__ = ["Method", "Validation", "verify_function"]

_QUICK_RUNS, _QUICK_STEPS = 40, 4000  # before the solver is asked: at most, and in instructions
_MOST_SETTLED = 8  # inputs on which the search gave up, that the solver is asked about


class Method(enum.Enum):
    PROVED = "proved"
    TESTED = "tested"
    REFUTED = "wrong"
    INCONCLUSIVE = "inconclusive"
    UNSETTLED = "unsettled"


@attrs.frozen
class Validation:
    """What was found, and by what means."""

    method: Method
    detail: str
    counterexample: Counterexample | None = None  # only of a wrong function
    suspect: Counterexample | None = None  # a run that differs, and is not shown to be wrong
    ulps: int | None = None  # the largest error seen in an approximation

    @property
    def kind(self) -> str | None:
        """Of a wrong function: value, poison, undefined, effect or accuracy."""
        return self.counterexample.kind if self.counterexample else None

    def __str__(self) -> str:
        return f"{self.method.value} {self.detail}"


def verify_function(
    before: Function,
    after: Function,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    runs: int = 500,
    timeout: float = 10,
    modules: tuple[Module | None, Module | None] = (None, None),
    inputs: Iterable[Mapping[str, int]] = (),
) -> Validation:
    """Checks that `after` refines `before`: by SMT if it can, else on `runs` directed inputs.

    `timeout` is the solver's, in seconds; 0 leaves the solver out. Calls are followed into the
    functions of each side's entry in `modules`. `inputs` are tried before any others. The
    interpreter confirms every counterexample.
    """
    before.require_ssa()
    after.require_ssa()
    phis = [] if before is after else scalar_phis.newly_shared(before, after)
    is_same = before is after or shape.fingerprint(before) == shape.fingerprint(after)
    if is_same and not phis and shape.is_observable(before):
        return Validation(Method.PROVED, "by comparing the code, which is unchanged")
    source, target = one_thread.as_one_thread(before), one_thread.as_one_thread(after)
    waves = min(runs, _QUICK_RUNS)
    if phis and (clash := scalar_phis.find_clash(target, phis, nan_model, minnum, waves)):
        return Validation(Method.REFUTED, "(found by testing a wave)", clash)
    caveat = one_thread.NOTE if source is not before or target is not after else ""
    caveat = caveat or (scalar_phis.NOTE if phis else "")
    verifier = _Verifier(source, target, nan_model, minnum, timeout, modules, caveat)
    return verifier.verdict(runs, (*inputs,))


@attrs.frozen
class _Verifier:
    before: Function
    after: Function
    nan_model: NanModel
    minnum: MinnumModel
    timeout: float
    modules: tuple[Module | None, Module | None]
    caveat: str  # what one thread cannot show of the real functions, which rules out a proof

    def verdict(self, runs: int, inputs: tuple[Mapping[str, int], ...]) -> Validation:
        before, after = self.before, self.after
        is_observable = shape.is_observable(before) or shape.is_observable(after)
        # Most wrong lowerings fail on the first few special values, before a solver has loaded.
        size = sum(1 for _ in after.instructions())
        quick = min(runs, max(min(_QUICK_RUNS, _QUICK_STEPS // (size + 1)), 2))
        outcome = self._test(runs=quick, inputs=inputs, steps=max(_QUICK_STEPS, 4 * size))
        if outcome.counterexample and outcome.counterexample.kind != "accuracy":
            return _refuted(outcome)
        if gained := shape.gained_flag(before, after):
            return self._refuted_by_flag(*gained)
        if access := shape.changed_policy(before, after):
            env, cause = after.environment(), f"{access.operation} has another cache policy"
            found = Counterexample(after, env, {}, (), "", "", cause, "effect")
            return Validation(Method.REFUTED, "(found by comparing the code)", found)
        if not is_observable:
            return Validation(Method.INCONCLUSIVE, "because nothing is observable")
        proof, suspected = Proof("it is not accurate enough"), Outcome(0, 0)
        if not outcome.counterexample:
            proof, suspected = self._examine(is_packed=outcome.is_packed)
        if suspected.counterexample:
            return _refuted(suspected, "SMT")
        if self.caveat and not proof.obstacle:
            proof = Proof(self.caveat)
        if proof.obstacle and not (outcome.conclusive or outcome.undecided):
            outcome = self._test(runs=runs, inputs=inputs)  # the quick ones may have lacked steps
        elif proof.obstacle or is_expanded(before, after):
            outcome += self._test(runs=runs - quick, seed=1)
        if outcome.counterexample:
            return _refuted(outcome)
        if not proof.obstacle:
            notes = [*proof.notes, *self._accuracy(outcome), *_latitude(before)]
            if outcome.runs >= _QUICK_RUNS and not (outcome.conclusive or outcome.undecided):
                notes.insert(0, "the original was undefined, or did not end, in every run")
            detail = "; ".join([f"{proof.method}, for every input", *notes])
            return Validation(Method.PROVED, detail, ulps=outcome.ulps)
        return self._without_proof(outcome, proof, suspected)

    def _test(
        self,
        *,
        runs: int,
        seed: int = 0,
        inputs: tuple[Mapping[str, int], ...] = (),
        steps: int = STEP_LIMIT,
    ) -> Outcome:
        return check_refines(
            self.before,
            self.after,
            nan_model=self.nan_model,
            minnum=self.minnum,
            runs=runs,
            inputs=inputs,
            seed=seed,
            modules=self.modules,
            step_limit=steps,
        )

    def _examine(self, *, is_packed: bool) -> tuple[Proof, Outcome]:
        """The solver's answer, and what the interpreter makes of any inputs that it suspects."""
        if is_packed:
            proof = attrs.evolve(self, after=packing.with_lanes_apart(self.after))._prove()
            proof = attrs.evolve(proof, notes=(*proof.notes, packing.NOTE))
        else:
            proof = self._prove()
        suspected = self._test(runs=0, inputs=proof.suspects) if proof.suspects else Outcome(0, 0)
        if suspected.is_packed and not (is_packed or suspected.counterexample):
            return self._examine(is_packed=True)
        return proof, suspected

    def _prove(self, given: Mapping[str, int] | None = None, share: float = 1) -> Proof:
        if not self.timeout:
            return Proof("the solver was left out")
        if not solver_available():
            return Proof("the extra gisel[prove] is not installed")
        from gisel.verify.symbolic import prove

        settled, proof = readings(self.before, self.after), Proof()
        timeout = self.timeout * share / len(settled)
        attempt = functools.partial(prove, nan_model=self.nan_model, minnum=self.minnum)
        for each in settled:
            proof = attempt(each.before, each.after, timeout=timeout, given=given)
            if proof.obstacle:
                break
        return proof

    def _without_proof(self, outcome: Outcome, proof: Proof, suspected: Outcome) -> Validation:
        # The solver knows nothing of what flags license.
        is_exact = proof.is_exact and not self._has_licences
        for found in suspected.undecided if is_exact else ():
            if found.doubt == TOO_MANY_CHOICES:
                return Validation(Method.REFUTED, "(found by SMT)", found)
        for index, found in enumerate(outcome.undecided + suspected.undecided):
            settled = self._prove(found.inputs, 1 / 4) if index < _MOST_SETTLED else proof
            is_confirmed = settled.suspects and settled.is_exact and not self._has_licences
            if is_confirmed and found.doubt == TOO_MANY_CHOICES:
                return Validation(Method.REFUTED, "(found by testing, confirmed by SMT)", found)
            if settled.obstacle:
                detail = f"because a difference was not settled: {found.doubt}; {settled.obstacle}"
                return Validation(Method.INCONCLUSIVE, detail, suspect=found)
        if doubted := outcome.unsettled or suspected.unsettled:
            return Validation(Method.UNSETTLED, f"because {doubted.doubt}", suspect=doubted)
        if is_exact and proof.suspects:
            detail = "because the interpreter does not confirm a difference that the solver finds"
            return Validation(Method.INCONCLUSIVE, f"{detail}, which is a fault in gisel")
        if not (count := outcome.conclusive + len(outcome.undecided)):
            detail = f"after {outcome.runs:,} runs that could not be compared; {proof.obstacle}"
            return Validation(Method.INCONCLUSIVE, detail)
        notes = [f"on {count:,} inputs, not proved: {proof.obstacle}", *self._accuracy(outcome)]
        notes += [packing.NOTE] if outcome.is_packed else []
        notes += [self.caveat] if self.caveat not in ("", proof.obstacle) else []
        return Validation(Method.TESTED, "; ".join(notes), ulps=outcome.ulps)

    @property
    def _has_licences(self) -> bool:
        return any(LICENCES.intersection(each.flags) for each in self.before.instructions())

    def _accuracy(self, outcome: Outcome) -> Iterator[str]:
        if outcome.ulps is not None:
            yield f"the largest error seen is {outcome.ulps:,} ulp"

    def _refuted_by_flag(self, instruction: Instruction, flag: str) -> Validation:
        """The witness shows what llc may then make of AFTER, if we can find a use for the flag."""
        place = instruction.defs[0] if instruction.defs else instruction.operation
        gain = f"{place} has gained the flag {flag}"
        taken_up = attrs.evolve(self, after=licensed(self.after))
        found = taken_up._test(runs=5 * _QUICK_RUNS).counterexample
        if found is None:
            env = self.after.environment(self.nan_model, self.minnum)
            found = Counterexample(self.after, env, {}, (), place, "", gain)
        else:
            cause = f"{gain}, and if llc makes use of it, {found.cause}"
            found = attrs.evolve(found, function=self.after, choices=(), cause=cause)
        return Validation(Method.REFUTED, "(found by comparing the flags)", found)


def _refuted(outcome: Outcome, means: str = "testing") -> Validation:
    found = outcome.counterexample
    assert found
    error = f", by up to {found.ulps:,} ulp" if found.ulps else ""
    return Validation(Method.REFUTED, f"(found by {means}){error}", found, ulps=found.ulps)


def _latitude(function: Function) -> Iterator[str]:
    """Says so where a proof means less than it seems to."""
    instructions = function.instructions()
    approximate = {i.operation for i in instructions if "afn" in i.flags and is_approximable(i)}
    if approximate:
        yield f"afn allows any result of {', '.join(sorted(approximate))}"
