"""Gives a verdict on each step that llc took with one function."""

from __future__ import annotations

import shlex
from collections.abc import Hashable, Iterable, Mapping, Sequence

import attrs

from gisel.llc.known_bits import check_claims, read_claims
from gisel.llc.listing import Code
from gisel.llc.passes import PassRun
from gisel.llc.results import OUTPUT, Claims, Failure, GaveUp
from gisel.llc.steps import Step
from gisel.verify import Method, Validation, verify_function
from gisel.verify.outcome import Counterexample
from gisel.verify.record import NOT_CHECKED, Record
from gisel.verify.shape import fingerprint
from mir import Function, MinnumModel, MirError, NanModel
from mir.internal import GENERIC, printable


@attrs.frozen
class Finding:
    """A verdict on one pass and one function, whether or not anything is amiss."""

    record: Record
    run: PassRun
    is_shared: bool = False  # it says why llc failed on a whole file
    is_waived: bool = False

    @property
    def pass_name(self) -> str | None:
        return next(iter(self.run.passes), None)

    @property
    def is_fault(self) -> bool:
        return self.record.verdict in (Method.REFUTED.value, NOT_CHECKED)

    @property
    def place(self) -> str:
        function = "" if self.is_shared else self.record.function
        settings = f"[{' '.join(self.run.settings)}]" if self.run.settings else ""
        how = " ".join(filter(None, (self.pass_name, settings)))
        return printable(": ".join(filter(None, (self.record.file, function, how))))

    def as_json(self) -> dict[str, object]:
        place = {"file": self.record.file, "function": "", "pass": self.pass_name}
        how = {"llc": shlex.join(self.run.settings), "waived": self.is_waived}
        return place | self.record.as_json() | {"function": self.record.function or None} | how


@attrs.frozen
class Judge:
    runs: int
    timeout: float
    nan_model: NanModel = "hardware"
    minnum: MinnumModel = "libm"

    def findings(self, file: str, steps: Sequence[Step]) -> list[Finding]:
        """One for each step. All are of one function."""
        case = _Case(self, file)
        return [Finding(case.record(step), step.run, _is_shared(step)) for step in steps]

    def verdict(
        self, before: Function, after: Function | Claims, inputs: Iterable[Mapping[str, int]] = ()
    ) -> Validation:
        limits = attrs.asdict(self)
        if isinstance(after, Claims):
            return check_claims(before, read_claims(before, after.printed), inputs=inputs, **limits)
        before.require_ssa()
        if after.ssa_faults:  # the pass has broken the code, which `verify` takes for bad input
            env, cause = after.environment(self.nan_model, self.minnum), after.ssa_faults[0].cause
            found = Counterexample(after, env, {}, (), "", "", f"afterwards {cause}", "undefined")
            return Validation(Method.REFUTED, "(found by reading the code)", found)
        return verify_function(before, after, inputs=inputs, **limits)


def _is_shared(step: Step) -> bool:
    return isinstance(step.after, Failure) and not step.after.is_own


class _Case:
    """Most passes leave most functions alone, and most RUN lines make the same code of them."""

    def __init__(self, judge: Judge, file: str) -> None:
        self._judge, self._file = judge, file
        self._parsed: dict[Hashable, Function] = {}
        self._fingerprints: dict[Function, Hashable] = {}
        self._accepted: dict[Hashable, Validation] = {}
        self._spoilt: set[Function] = set()  # valid code that a pass has taken out of SSA form

    def record(self, step: Step) -> Record:
        name, after = step.function, step.after
        if isinstance(after, Failure):
            return Record(self._file, name, NOT_CHECKED, after.cause, error=after.error)
        if isinstance(after, GaveUp):
            detail = ": ".join(filter(None, ("because llc gave up on it", after.reason)))
            return Record(self._file, name, Method.INCONCLUSIVE.value, detail)
        assert step.before
        try:
            validation = self._verdict(self._function(step.before), after)
        except MirError as error:
            if error.location and error.location.file == OUTPUT:
                line = error.location.text.strip()
                error = MirError(f"in {OUTPUT}, at `{line}`: " * bool(line) + error.cause)
            return Record.of_error(self._file, name, error)
        record = Record.of(self._file, name, validation, "-" if step.command else self._file)
        if record.command and step.command:
            return attrs.evolve(record, command=f"{step.command} | {record.command}")
        return record

    def _verdict(self, before: Function, result: Code | Claims) -> Validation:
        after = result if isinstance(result, Claims) else self._function(result)
        is_spoilt = before in self._spoilt
        if (
            isinstance(after, Function)
            and after.ssa_faults
            and (is_spoilt or not before.ssa_faults)
        ):
            self._spoilt.add(after)
        if is_spoilt:
            return Validation(Method.INCONCLUSIVE, "because an earlier pass has broken the code")
        if after in self._spoilt:
            return self._judge.verdict(before, after)
        key = self._key(before), after if isinstance(after, Claims) else self._key(after)
        validation = self._accepted.get(key) or self._judge.verdict(before, after)
        if not (validation.counterexample or validation.suspect):  # a witness names its target
            self._accepted[key] = validation
        return validation

    def _function(self, code: Code) -> Function:
        texts = (section.text for section in code.document.header.sections.values())
        key = code.context.file, code.context.target, code.context.ir.text, *texts
        if key not in self._parsed:
            self._parsed[key] = code.parse()
        return self._parsed[key]

    def _key(self, function: Function) -> Hashable:
        """Generic code means the same on every processor of a triple."""
        if function not in self._fingerprints:
            function.require_ssa()
            target, code = function.target, function.instructions()
            is_generic = all(each.operation in GENERIC or not each.defs for each in code)
            where = (target.triple, target.wave_size, target.llc_flags) if is_generic else target
            banks = [function.bank(each.defs[0]) for each in function.instructions() if each.is_phi]
            self._fingerprints[function] = fingerprint(function), where, *banks
        return self._fingerprints[function]
