"""Chooses how each rule is checked, and sums up how far it got."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from analysis.domains.fact import FURTHER_DOMAINS
from analysis.idioms.calls import LIBRARY_CALL
from gisel.prove import exhaustive, sampling
from gisel.prove.classes import ClassProof
from gisel.prove.environments import environments_for
from gisel.prove.findings import Effort, Status, UnsoundError, Verdict
from gisel.prove.forms import trials, with_one_register
from gisel.prove.trial import Trial
from gisel.prove.wide import prove_on_terms
from gisel.smt.semantics import SEMANTICS
from gisel.smt.solver import Deadline, UndecidedError
from mir import MirError, interpreter

_FLOAT_FLAGS = ("nnan ninf", "nsz", "afn")
_INTEGER_FLAGS = {
    "nuw": "G_ADD G_SUB G_MUL G_SHL G_TRUNC G_PTR_ADD",
    "nsw": "G_ADD G_SUB G_MUL G_SHL G_TRUNC",
    "nuw nsw": "G_ADD G_SUB G_MUL G_SHL",
    "exact": "G_UDIV G_SDIV G_LSHR G_ASHR",
    "disjoint": "G_OR",
    "nneg": "G_ZEXT G_UITOFP",
    "samesign": "G_ICMP",
}
_WIDEST_EXHAUSTIVE = 6


def check_rule(operation: str, effort: Effort) -> Verdict:
    if operation == LIBRARY_CALL:
        return Verdict(operation, Status.UNCHECKED, "by itself: it applies other operations' rules")
    forms = trials(operation, 32)
    if not forms or not interpreter.can_run(operation):
        lack = "interpreter semantics" if forms else "a signature to make an instruction from"
        return Verdict(operation, Status.UNCHECKED, f"for want of {lack}")
    try:
        verdicts = []
        if any(form.has_floats for form in forms):
            verdicts += _check_classes(operation, effort)
        if not all(form.has_floats for form in forms):
            verdicts += _check_bits(operation, effort)
        sampling.sample(real_forms(operation), effort.samples)
    except UnsoundError as error:
        return Verdict(operation, Status.UNSOUND, "", counterexample=error.counterexample)
    except UndecidedError:
        return Verdict(operation, Status.TIMED_OUT, f"after {effort.timeout:g} s")
    except MirError as error:
        return Verdict(operation, Status.UNCHECKED, f"({error.cause})")
    if not verdicts:
        return Verdict(operation, Status.TESTED, "on random facts")
    judged = [verdict.optimal for verdict in verdicts if verdict.optimal is not None]
    first, *others = verdicts
    return Verdict(
        operation,
        first.status,
        "; ".join([first.scope, *(f"{each.status.value} {each.scope}" for each in others)]),
        all(judged) if judged else None,
        tuple(miss for verdict in verdicts for miss in verdict.misses),
    )


def _check_classes(operation: str, effort: Effort) -> list[Verdict]:
    if operation not in SEMANTICS:
        return []
    deadline, misses, is_judged, every_set = Deadline(effort.timeout), [], False, True
    forms = _float_forms(operation)
    for trial in (*forms, *itertools.chain(*map(with_one_register, forms))):
        environments = environments_for(trial.form)
        proof = ClassProof(trial, environments)
        if not proof.is_exact:
            return []
        proof.prove_sound(deadline)
        if sum(bool(slot.format) for slot in trial.operands) > 2:
            # Witnesses for a thousand tuples take minutes: keep to the two extreme environments.
            proof = ClassProof(trial, [environments[0], environments[-1]])
            proof.prove_sound(deadline)
        misses += proof.misses(deadline) if proof.has_classes else []
        is_judged |= proof.has_classes
        every_set &= proof.check_sets(effort.class_sets // len(forms))
    for flags in (*_FLOAT_FLAGS, *_integer_flags(operation)):
        for trial in _float_forms(operation, flags, ["s16"]):
            environments = environments_for(trial.form)
            ClassProof(trial, [environments[0], environments[-1]]).prove_sound(deadline)
    slots = [slot for trial in forms for slot in (*trial.operands, *trial.results)]
    formats = sorted({slot.format for slot in slots if slot.format}, key=lambda own: own.width)
    scope = f"at {_listed([format.name for format in formats])}"
    if every_set:
        scope += ", on every set"
    return [
        Verdict(operation, Status.PROVED, scope, not misses if is_judged else None, tuple(misses))
    ]


def _float_forms(
    operation: str, flags: str = "", types: Sequence[str] = ("s16", "s32")
) -> list[Trial]:
    found = [trial for type in types for trial in trials(operation, 32, type, flags)]
    return _distinct(trial for trial in found if trial.has_floats)


def _check_bits(operation: str, effort: Effort) -> list[Verdict]:
    def forms(width: int, flags: str = "") -> list[Trial]:
        found = trials(operation, width, flags=flags)
        return [trial for trial in found if not trial.has_floats and not trial.needs_machine]

    def affordable(flags: str, budget: int) -> list[int]:
        widths = range(1, _WIDEST_EXHAUSTIVE + 1)
        return [w for w in widths if 0 < sum(map(exhaustive.cost, forms(w, flags))) <= budget]

    # What a rule says of 32 bits, a width of 3 cannot show.
    widths = (
        affordable("", effort.facts) if forms(1) and forms(1)[0].form != forms(2)[0].form else []
    )
    misses: list[str] = []
    for flags in ("", *_integer_flags(operation)):
        for width in affordable(flags, effort.facts // 8) if flags else widths:
            for trial in forms(width, flags):
                for variant in (trial, *with_one_register(trial)):
                    misses += _first_and_count(list(exhaustive.check_every_fact(variant)))

    wide = _distinct([*forms(32), *forms(64)]) if operation in SEMANTICS else []
    deadline = Deadline(effort.timeout)

    def proves(with_sign_bits: bool) -> bool:
        return all(prove_on_terms(trial, deadline, with_sign_bits=with_sign_bits) for trial in wide)

    small = f"at width {max(widths)}" if widths else ""
    optimal = not misses if widths else None
    if wide and proves(with_sign_bits=False):
        sizes = sorted({min(slot.width for slot in trial.results) for trial in wide})
        sizes = [32, 64] if forms(32)[0].form != forms(64)[0].form else sizes
        scope = f"at {_listed([*map(str, sizes)])} bits"
        if not proves(with_sign_bits=True):
            scope += " on known bits alone"
        elif FURTHER_DOMAINS:
            scope += " on known bits and sign bits alone"
        if small:
            scope += f", exhaustive {small}"
        return [Verdict(operation, Status.PROVED, scope, optimal, tuple(misses))]
    return [Verdict(operation, Status.EXHAUSTIVE, small, optimal, tuple(misses))] if widths else []


def real_forms(operation: str) -> list[Trial]:
    has_floats = any(trial.has_floats for trial in trials(operation, 32))
    flag_sets = ("", "", *_FLOAT_FLAGS * has_floats, *_integer_flags(operation))
    found = [
        trial
        for width, type in ((32, "s32"), (16, "s16"), (64, "s64"), (8, "bf16"))
        for flags in flag_sets
        for trial in trials(operation, width, type, flags, typeless=True)
    ]
    found += [
        twin for trial in found[::3] for twin in with_one_register(trial) if not twin.needs_machine
    ]
    return found


def _integer_flags(operation: str) -> list[str]:
    return [flags for flags, owners in _INTEGER_FLAGS.items() if operation in owners.split()]


def _distinct(found: Iterable[Trial]) -> list[Trial]:
    return list({(trial.form, trial.function.target): trial for trial in found}.values())


def _first_and_count(misses: Sequence[str]) -> list[str]:
    return [f"{misses[0]} (1 of {len(misses):,})"] if misses else []


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
