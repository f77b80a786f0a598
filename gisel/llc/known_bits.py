"""Holds the known bits and sign bits that llc prints to the interpreter and the solver.

A claim is about every lane that is not poison, in every run that has no undefined behaviour.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import analysis
from analysis import Fact, KnownBits
from gisel.smt import solver_available
from gisel.verify import Method, Validation
from gisel.verify.outcome import Counterexample, Outcome
from gisel.verify.trials import STEP_LIMIT, executions
from mir import Builder, Function, Instruction, MinnumModel, NanModel
from mir.interpreter import Ending, Program, Value
from mir.interpreter.internal import lanes_of, spell, zero

_LINE = re.compile(r"(?m)^  %\S+ KnownBits:([01?!]*) SignBits:(\d+)")


class Claim(NamedTuple):
    bits: KnownBits
    sign_bits: int

    @property
    def fact(self) -> Fact:
        return Fact.of(self.bits, sign_bits=min(self.sign_bits, self.bits.width))

    def follows_from(self, fact: Fact) -> bool:
        ours, theirs = fact.bits, self.bits
        has_bits = not (theirs.zero & ~ours.zero or theirs.one & ~ours.one)
        return fact.is_bottom or (has_bits and self.sign_bits <= fact.sign_bits)

    def objection(self, value: int) -> str:
        """What llc says that is untrue of this value; empty if nothing is."""
        width = self.bits.width
        if value not in self.bits:
            return f"its bits are {self.bits}"
        magnitude = value ^ (1 << width) - 1 if value >> width - 1 else value
        is_short = width - magnitude.bit_length() < self.sign_bits
        return f"it has {self.sign_bits} sign bits" if is_short else ""


def read_claims(function: Function, printed: str) -> dict[str, Claim]:
    """By the function's own registers. llc numbers them afresh, but keeps their order."""
    lines = _LINE.findall(printed)
    registers = [r for each in function.instructions() for r in each.defs if r in function.types]
    if [function.types[name].width for name in registers] != [len(bits) for bits, _ in lines]:
        raise function.error(None, "llc's known bits do not match this function's registers")
    claims = (Claim(KnownBits.parse(bits), int(count)) for bits, count in lines)
    return dict(zip(registers, claims, strict=True))


def check_claims(
    function: Function,
    every: Mapping[str, Claim],
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    runs: int,
    timeout: float,
    inputs: Iterable[Mapping[str, int]] = (),
) -> Validation:
    function.require_ssa()
    claims = {name: each for name, each in every.items() if each.bits.known or each.sign_bits > 1}
    if not claims:
        return Validation(Method.PROVED, "as llc claims nothing")
    watch = _Watch(_without_nsz(function), claims, nan_model, minnum)
    outcome = watch.run(inputs, runs)
    if outcome.counterexample:
        return Validation(Method.REFUTED, "(found by testing)", outcome.counterexample)
    obstacle = "the extra gisel[prove] is not installed" if timeout else "the solver was left out"
    if timeout and solver_available():
        obstacle, found = watch.ask_solver(timeout)
        if found:
            return Validation(Method.REFUTED, "(found by SMT)", found)
    if not obstacle:
        return Validation(Method.PROVED, "by SMT, for every input")
    if not watch.checked:
        detail = f"after {outcome.runs:,} runs that showed none of the values; {obstacle}"
        return Validation(Method.INCONCLUSIVE, detail)
    seen = f"which gave values to {len(watch.checked):,} of {len(claims):,} registers with claims"
    return Validation(
        Method.TESTED, f"on {outcome.conclusive:,} inputs, {seen}; not proved: {obstacle}"
    )


def _without_nsz(function: Function) -> Function:
    """The flag lets a zero change its sign. llc is free to count on a select not doing so."""
    if not any("nsz" in each.flags for each in function.instructions()):
        return function
    builder = Builder(function.copy())
    for each in [each for each in builder.function.instructions() if "nsz" in each.flags]:
        builder.update(each, flags=[flag for flag in each.flags if flag != "nsz"])
    return builder.function


class _Watch:
    def __init__(
        self,
        function: Function,
        claims: Mapping[str, Claim],
        nan_model: NanModel,
        minnum: MinnumModel,
    ) -> None:
        self._program = Program(function, nan_model=nan_model, minnum=minnum)
        self._program.takes_any_opcode = True
        self._function, self._claims = function, claims
        self._seen: dict[tuple[str, Value], None] = {}  # in the latest run, in order
        self.checked: set[str] = set()

    def _observe(self, instruction: Instruction, register: str, value: Value) -> None:
        if register in self._claims:
            self._seen[register, value] = None

    def run(self, inputs: Iterable[Mapping[str, int]], runs: int) -> Outcome:
        program, count, conclusive = self._program, 0, 0
        for run, _ in executions(program, [self._function], inputs, runs, 0, self._observe):
            count += 1
            found = None
            if run.ending is not Ending.UNDEFINED:
                conclusive += 1
                found = self._contradiction(run.inputs, run.choices)
            self._seen.clear()
            if found and found.choices:  # a witness is plainer without them
                usual = program.run(
                    found.inputs, observer=self._observe, supply=zero, step_limit=STEP_LIMIT
                )
                if usual.ending is not Ending.UNDEFINED:
                    found = self._contradiction(usual.inputs, ()) or found
            if found:
                return Outcome(count, conclusive, found)
        return Outcome(count, conclusive)

    def _contradiction(
        self, inputs: Mapping[str, int], choices: tuple[int, ...]
    ) -> Counterexample | None:
        """The earliest, from which any others may follow."""
        function, env = self._function, self._program.env
        for register, value in self._seen:
            claim = self._claims[register]
            for lane in (lane for lane in lanes_of(value) if lane is not None):
                self.checked.add(register)
                if objection := claim.objection(lane):
                    shown, source = spell(lane, claim.bits.width), function.definitions[register]
                    name = f"a lane of {register}" if isinstance(value, tuple) else register
                    seen = f"{name}, from {source.operation}, is {shown}"
                    cause = f"{seen}, but llc says that {objection}"
                    return Counterexample(function, env, inputs, choices, register, shown, cause)
        return None

    def ask_solver(self, timeout: float) -> tuple[str, Counterexample | None]:
        """Why there is no proof, if there is none, and what a run makes of the solver's input.

        The claims that our own analysis does not share are the likeliest to be wrong, and go first.
        """
        from gisel.smt.witness import find_outside

        function, env = self._function, self._program.env
        ours = analysis.analyze(function, env.nan_model, env.minnum)
        every = {name: claim.fact for name, claim in self._claims.items()}
        doubted = {
            name: fact
            for name, fact in every.items()
            if not self._claims[name].follows_from(ours.fact(name))
        }
        groups = [doubted, every] if doubted else [every]
        for group in groups:
            search = find_outside(function, group, env, timeout / len(groups))
            if search.inputs is not None:
                found = self.run([search.inputs], 0).counterexample
                return "the solver doubts a claim, but no run confirms it", found
        return "" if search.impossible else f"the solver had no answer within {timeout:g} s", None
