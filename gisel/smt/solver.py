"""One question to a solver. Terms are z3's; bitwuzla, which is far faster on floats, reads them
as SMT-LIB text and answers first where it is installed."""

from __future__ import annotations

import contextlib
import importlib.util
import time
from collections.abc import Sequence

import z3

from gisel.smt import floats
from gisel.smt.terms import FALSE, Term

HAS_BITWUZLA = importlib.util.find_spec("bitwuzla") is not None


class UndecidedError(Exception):
    """The solver ran out of time, which proves nothing either way."""


class Deadline:
    """A limit that several questions share. It counts CPU time, so load does not matter."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._end = seconds, time.process_time() + seconds

    def has_passed(self) -> bool:
        return time.process_time() >= self._end

    def left(self) -> float:
        """In seconds; raises UndecidedError if nothing is."""
        if self.has_passed():
            raise UndecidedError
        return self._end - time.process_time()

    def restarted(self) -> Deadline:
        return Deadline(self._seconds)

    def share(self, fraction: float) -> Deadline:
        return Deadline(self.left() * fraction)


def solve(formula: Term, observed: Sequence[Term], deadline: Deadline) -> list[int] | None:
    """The values of the observed bit-vectors in some model of the formula; None if it has none."""
    if formula.eq(FALSE):
        return None
    deadline.left()
    if HAS_BITWUZLA:
        import bitwuzla

        # Some of its builds refuse formats that IEEE 754 does not name, such as bfloat.
        with contextlib.suppress(bitwuzla.BitwuzlaException):
            return _ask_bitwuzla(formula, observed, deadline)
    return _ask_z3(formula, observed, deadline)


def for_z3(term: Term) -> Term:
    """The term with z3's own operator in place of each float encoder."""
    meanings = [
        (encoder, z3.fpToIEEEBV(z3.Var(0, encoder.domain(0))))
        for encoder in floats.encoders.values()
    ]
    return z3.substitute_funs(term, *meanings) if meanings else term


def _ask_z3(formula: Term, observed: Sequence[Term], deadline: Deadline) -> list[int] | None:
    solver = z3.Solver()
    solver.set(timeout=min(max(int(1000 * deadline.left()), 1), 2**31))
    solver.add(for_z3(formula))
    answer = solver.check()
    if answer == z3.unsat:
        return None
    if answer != z3.sat:
        raise UndecidedError
    model = solver.model()
    return [model.eval(for_z3(term), model_completion=True).as_long() for term in observed]


def _ask_bitwuzla(formula: Term, observed: Sequence[Term], deadline: Deadline) -> list[int] | None:
    import bitwuzla

    names = [f"observed_{index}" for index in range(len(observed))]
    links = [
        z3.BitVec(name, term.size()) == term for name, term in zip(names, observed, strict=True)
    ]
    whole = z3.And(formula, *links) if links else formula
    # z3's usual printer can take minutes over a deep term, and a solver's rewrites its operators.
    text = z3.Z3_benchmark_to_smtlib_string(
        whole.ctx_ref(), "", "", "unknown", "", 0, None, whole.as_ast()
    )

    manager, options = bitwuzla.TermManager(), bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(manager, options)
    parser.configure_terminator(deadline.has_passed)
    parser.parse(text.removesuffix("(check-sat)\n"), True, False)
    solver = parser.bitwuzla()
    for bits in _encoder_calls(solver.get_assertions()):
        number = bits[1]
        shape = [number.sort().fp_exp_size(), number.sort().fp_sig_size()]
        decoded = manager.mk_term(bitwuzla.Kind.FP_TO_FP_FROM_BV, [bits], shape)
        solver.assert_formula(manager.mk_term(bitwuzla.Kind.EQUAL, [decoded, number]))

    answer = solver.check_sat()
    if answer == bitwuzla.Result.UNSAT:
        return None
    if answer != bitwuzla.Result.SAT:
        raise UndecidedError
    return [int(solver.get_value(parser.parse_term(name)).value(16), 16) for name in names]


def _encoder_calls(assertions: list[Term]) -> list[Term]:
    import bitwuzla

    calls, seen, pending = [], set(), list(assertions)
    while pending:
        term = pending.pop()
        if term.id() not in seen:
            seen.add(term.id())
            pending += term.children()
            is_call = term.kind() == bitwuzla.Kind.APPLY
            if is_call and term[0].symbol().startswith(floats.ENCODER_PREFIX):
                calls.append(term)
    return calls
