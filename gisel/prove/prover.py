"""Chooses how each rule is checked, and sums up how far it got."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence

from analysis.internal import DECLARED_LOAD, LIBRARY_CALL
from gisel.prove import exhaustive, sampling, tiny
from gisel.prove.classes import ClassProof
from gisel.prove.environments import environments_for
from gisel.prove.exhaustive import BIT_FAMILY, LATER_DOMAINS, Family
from gisel.prove.findings import Effort, Status, UnsoundError, Verdict
from gisel.prove.forms import trials, with_one_register
from gisel.prove.pieces import has_range_rule, prove_range_rule
from gisel.prove.trial import Slot, Trial
from gisel.prove.wide import prove_on_terms
from gisel.smt.hook import SemanticsError
from gisel.smt.semantics import SEMANTICS
from gisel.smt.solver import Deadline, UndecidedError
from gisel.smt.step import UnencodableError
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
# A range rule is proved at each of these in turn, until a question takes the solver too long.
_RANGE_RULE_WIDTHS, _RANGE_RULE_SECONDS = (8, 32, 64), 2


def check_rule(operation: str, effort: Effort) -> Verdict:
    if operation in (LIBRARY_CALL, DECLARED_LOAD):
        return Verdict(operation, Status.UNCHECKED, "by itself: it applies other operations' rules")
    forms = trials(operation, 32)
    if not forms or not interpreter.can_run(operation):
        lack = "interpreter semantics" if forms else "a signature to make an instruction from"
        return Verdict(operation, Status.UNCHECKED, f"for want of {lack}")
    try:
        verdicts, extras = [], []
        if any(form.has_floats for form in forms):
            verdicts += _check_classes(operation, effort)
            extras += _check_float_ranges(operation, effort)
        if not all(form.has_floats for form in forms):
            verdicts += _check_bits(operation, effort)
            extras += _check_later_domains(operation, effort)
            extras += _check_range_rule(operation, effort)
        if any(form.has_inverse for form in forms):
            extras.append(_check_inverse(operation, effort))
        sampling.sample(real_forms(operation), effort.samples)
    except UnsoundError as error:
        return Verdict(operation, Status.UNSOUND, "", counterexample=error.counterexample)
    except UndecidedError:
        return Verdict(operation, Status.TIMED_OUT, f"after {effort.timeout:g} s")
    except UnencodableError as error:
        return Verdict(operation, Status.UNCHECKED, f"(no SMT semantics covers {error})")
    except SemanticsError:
        raise
    except MirError as error:
        return Verdict(operation, Status.UNCHECKED, f"({error.cause})")
    if not verdicts:
        scope = "at real widths" if extras else "on random facts"
        verdicts = [Verdict(operation, Status.TESTED, scope)]
    judged = [verdict.optimal for verdict in verdicts if verdict.optimal is not None]
    first, *others = verdicts
    return Verdict(
        operation,
        first.status,
        "; ".join(
            [first.scope, *(f"{each.status.value} {each.scope}" for each in others), *extras]
        ),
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
    scope += " on every set of classes" if every_set else " on single classes"
    return [
        Verdict(operation, Status.PROVED, scope, not misses if is_judged else None, tuple(misses))
    ]


def _float_forms(
    operation: str, flags: str = "", types: Sequence[str] = ("s16", "s32")
) -> list[Trial]:
    found = [trial for type in types for trial in trials(operation, 32, type, flags)]
    return _distinct(trial for trial in found if trial.has_floats)


def _check_float_ranges(operation: str, effort: Effort) -> list[str]:
    forms = tiny.largest_forms(operation, effort.facts, _operands)
    for trial in _with_twins(forms):
        exhaustive.check_every_fact(trial, tiny.FAMILY)
    return [f"exhaustive at {_listed(tiny.format_names(forms))} on ranges"] if forms else []


def _check_bits(operation: str, effort: Effort) -> list[Verdict]:
    width, small = _small_forms(operation, BIT_FAMILY, effort.facts, _operands)
    misses = [
        miss
        for trial in small
        for miss in _first_and_count(exhaustive.check_every_fact(trial, BIT_FAMILY))
    ]
    # Where exhaustion has spoken, a proof is worth only part of the time, and may fail to come.
    wide, deadline = _wide_forms(operation), Deadline(effort.timeout / (6 if width else 1))

    def proves(with_sign_bits: bool) -> bool:
        try:
            return all(prove_on_terms(own, deadline, with_sign_bits=with_sign_bits) for own in wide)
        except UndecidedError:
            if not width:
                raise
            return False

    verdicts = []
    if wide and proves(with_sign_bits=False):
        covered = "known bits and sign bits" if proves(with_sign_bits=True) else "known bits alone"
        verdicts.append(Verdict(operation, Status.PROVED, f"at {_sizes(wide)} on {covered}"))
    if width:
        scope = f"at width {width}"
        verdicts.append(Verdict(operation, Status.EXHAUSTIVE, scope, not misses, tuple(misses)))
    return verdicts


def _check_later_domains(operation: str, effort: Effort) -> list[str]:
    shown = []
    for domain in LATER_DOMAINS:
        width, small = _small_forms(operation, (domain,), effort.facts, _operands)
        for trial in small:
            exhaustive.check_every_fact(trial, (domain,))
        if width:
            shown.append(f"exhaustive at width {width} on {domain.name}")
    return shown


def _check_range_rule(operation: str, effort: Effort) -> list[str]:
    if not has_range_rule(operation):
        return []
    deadline = Deadline(min(effort.timeout, _RANGE_RULE_SECONDS))
    flag_sets, proved = ("", *_integer_flags(operation)), []
    for width in _RANGE_RULE_WIDTHS:
        forms = [own for flags in flag_sets for own in _integer_forms(operation, width, flags)]
        if not all(prove_range_rule(trial, deadline) for trial in forms):
            break
        proved.append(str(width))
    return [f"range rule proved at {_listed(proved)} bits"] if proved else []


def _check_inverse(operation: str, effort: Effort) -> str:
    def slots(trial: Trial) -> list[Slot]:
        return [*trial.operands, *trial.results]

    sizes, widths = [], []
    for family in (BIT_FAMILY, *((domain,) for domain in LATER_DOMAINS)):
        width, small = _small_forms(operation, family, effort.facts, slots)
        small = [trial for trial in small if trial.has_inverse]
        for trial in small:
            exhaustive.check_inverse(trial, family)
        widths.append(width if small else 0)
    if min(widths):
        sizes.append(f"width {min(widths)}")
    floats = [own for own in tiny.largest_forms(operation, effort.facts, slots) if own.has_inverse]
    for trial in _with_twins(floats):
        exhaustive.check_inverse(trial, tiny.FAMILY)
    sizes += tiny.format_names(floats)
    return f"inverse exhaustive at {_listed(sizes)}" if sizes else "inverse tested"


def _operands(trial: Trial) -> list[Slot]:
    return trial.operands


def _integer_forms(operation: str, width: int, flags: str = "") -> list[Trial]:
    found = trials(operation, width, flags=flags)
    return [trial for trial in found if not trial.has_floats and not trial.needs_machine]


def _small_forms(
    operation: str, family: Family, budget: int, slots: Callable[[Trial], list[Slot]]
) -> tuple[int, list[Trial]]:
    """The greatest width at which every fact of the `slots` can be tried, and the forms up to it.

    Forms with flags get an eighth of the budget.
    """
    # What a rule says of 32 bits, a width of 3 cannot show.
    at_1, at_2 = (_integer_forms(operation, width) for width in (1, 2))
    if not at_1 or at_1[0].form == at_2[0].form:
        return 0, []
    widest, found = 0, []
    for flags in ("", *_integer_flags(operation)):
        for width in range(1, _WIDEST_EXHAUSTIVE + 1):
            forms = _integer_forms(operation, width, flags)
            cost = sum(exhaustive.cost(slots(trial), family) for trial in forms)
            if cost > (budget // 8 if flags else budget):
                break
            found += _with_twins(forms)
            widest = max(widest, width) if forms else widest
    return widest, found


def _wide_forms(operation: str) -> list[Trial]:
    widths = (32, 64) if operation in SEMANTICS else ()
    return _distinct(own for width in widths for own in _integer_forms(operation, width))


def _sizes(wide: Sequence[Trial]) -> str:
    operation = wide[0].form.operation
    sizes = sorted({min(slot.width for slot in trial.results) for trial in wide})
    if _integer_forms(operation, 32)[0].form != _integer_forms(operation, 64)[0].form:
        sizes = [32, 64]
    return f"{_listed([*map(str, sizes)])} bits"


def _with_twins(forms: Iterable[Trial]) -> list[Trial]:
    return [variant for trial in forms for variant in (trial, *with_one_register(trial))]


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
        trial
        for trial in trials(operation, 8, typeless=True, lanes=4)
        if any(type.lanes == 4 for type in trial.form.operand_types)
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
