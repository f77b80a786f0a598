"""Checks the registered transfer rules against the SMT semantics and the interpreter."""

from __future__ import annotations

import difflib
import functools
import signal
from collections.abc import Iterable, Iterator

import analysis
from gisel import plugins
from gisel.prove.findings import Effort, Verdict
from gisel.smt import INSTALL_HINT, solver_available
from mir import MirError

_USUAL = Effort()


def prove_rules(
    *operations: str,
    timeout: float = _USUAL.timeout,
    class_sets: int = _USUAL.class_sets,
    jobs: int = 1,
) -> list[Verdict]:
    """A verdict on the rule that is registered now for each operation, or for every one.

    `timeout` is in seconds, for each question to the solver. A floating-point rule is checked on
    up to `class_sets` combinations of sets of classes, besides its proof on single classes.
    """
    return list(verdicts(choose_operations(operations), Effort(timeout, class_sets), jobs))


def verdicts(operations: Iterable[str], effort: Effort, jobs: int) -> Iterator[Verdict]:
    if not solver_available():
        raise MirError(f"proofs need z3; {INSTALL_HINT}")
    import multiprocessing

    from gisel.prove.prover import check_rule

    check = functools.partial(check_rule, effort=effort)
    # Only a forked process inherits the rules that a user has registered.
    if jobs == 1 or "fork" not in multiprocessing.get_all_start_methods():
        yield from map(check, operations)
        return
    context = multiprocessing.get_context("fork")
    with context.Pool(jobs, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield from pool.imap(functools.partial(plugins.in_worker, check), operations)


def choose_operations(names: Iterable[str]) -> list[str]:
    """The operations with these names, where `G_` and `llvm.` may be left off; with none, all."""
    return list(dict.fromkeys(map(_operation_called, names))) or sorted(analysis.RULES)


def _operation_called(name: str) -> str:
    spellings = (name, name.upper(), f"G_{name.upper()}", f"llvm.{name}")
    for spelling in spellings:
        if spelling in analysis.RULES:
            return spelling
    near = (difflib.get_close_matches(own, analysis.RULES, 2, 0.75) for own in spellings)
    hints = " or ".join(dict.fromkeys(match for matches in near for match in matches))
    raise MirError(f"no rule is registered for '{name}'" + f"; did you mean {hints}?" * bool(hints))
