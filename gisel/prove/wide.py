"""Proves an integer rule at a real width, by running its own code on solver terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import z3

from analysis import RULES, Fact, KnownBits, Lanes
from analysis.internal import FURTHER_DOMAINS, RANGES, UNTRACKED
from gisel.prove.symbolic import Paths, Symbolic, TooBranchyError
from gisel.prove.trial import Trial
from gisel.smt import terms
from gisel.smt.solver import Deadline, solve
from gisel.smt.step import Setting
from gisel.smt.terms import Term, all_of, any_of, negation


class _Operand:
    """Any fact that `Fact.of` can make of an integer, and any one of its members."""

    def __init__(self, position: int, width: int) -> None:
        self.width = width
        self.variables = [
            z3.BitVec(f"{name}.{position}", width) for name in ("zero", "one", "value")
        ]
        self.variables.append(z3.BitVec(f"sign_bits.{position}", width.bit_length()))
        self.zero, self.one, self.value, self.sign_bits = self.variables

    def is_valid(self, with_sign_bits: bool) -> Term:
        zero, one, count = self.zero, self.one, terms.resize(self.sign_bits, self.width)
        copies = ~z3.LShR(terms.constant(-1, self.width), count)
        after = z3.LShR(copies, 1) & ~copies
        # As `Fact.of` leaves it: the sign bits are known together, and there are no more of them.
        reduced = (
            any_of(known & copies == 0, all_of(known & copies == copies, known & after == 0))
            for known in (zero, one)
        )
        in_range = all_of(count != 0, z3.ULE(count, self.width))
        spelled_out = terms.TRUE if with_sign_bits else any_of(count == 1, (zero | one) < 0)
        return all_of(zero & one == 0, in_range, spelled_out, *reduced)

    def fact(self, paths: Paths) -> Fact:
        zero: Any = Symbolic.unsigned(paths, self.zero)
        one: Any = Symbolic.unsigned(paths, self.one)
        sign_bits: Any = Symbolic(paths, z3.ZeroExt(1, self.sign_bits), 1, self.width)
        return attrs.evolve(
            Fact.top(self.width),
            bits=KnownBits(self.width, zero, one),
            sign_bits=sign_bits,
            ranges=UNTRACKED,
        )


def prove_on_terms(trial: Trial, deadline: Deadline, *, with_sign_bits: bool) -> bool:
    """Whether the rule is proved; False if its code cannot run on terms.

    Without `with_sign_bits`, an operand has only the sign bits that its known bits show. No further
    domain knows anything of it.
    Raises UnsoundError on a counterexample, and UndecidedError when time runs out.
    """
    setting = Setting([trial.form.env], trial.function.target)
    operands = [_Operand(at, slot.width) for at, slot in enumerate(trial.operands)]
    results, defined = trial.encode(setting, [operand.value for operand in operands])
    valid = all_of(*(operand.is_valid(with_sign_bits) for operand in operands))
    paths = Paths(valid)
    facts = [operand.fact(paths) for operand in operands]
    try:
        cases = list(paths.each(lambda: _claims(trial, [o.fact(paths) for o in operands])))
        escapes = [
            all_of(taken, negation(poison), negation(_holds(paths, claim, bits)))
            for taken, claims in cases
            for claim, (bits, poison) in zip(claims, results, strict=True)
        ]
    except (TooBranchyError, TypeError, AttributeError):
        return False
    if setting.stand_ins:
        return False

    given = [
        _holds(paths, fact, operand.value) for fact, operand in zip(facts, operands, strict=True)
    ]
    observed = [variable for operand in operands for variable in operand.variables]
    question = all_of(valid, defined, *given, any_of(*escapes))
    found = solve(question, [*observed, *(lane.bits for lane in results)], deadline.restarted())
    if found is None:
        return True
    facts, values = [], []
    for at, operand in enumerate(operands):
        zero, one, value, sign_bits = found[4 * at : 4 * at + 4]
        facts.append(Fact.of(KnownBits(operand.width, zero, one), sign_bits=sign_bits))
        values.append(value)
    trial.judge(facts, values)
    trial.judge(facts, values, [tuple(found[len(observed) :])])
    return False  # on terms the code took a turn that it does not take on integers


def _claims(trial: Trial, facts: Sequence[Fact]) -> list[Any]:
    """What the rule itself returns for each result, before the engine reduces it."""
    rule = RULES[trial.form.operation]
    groups = trial.grouped(facts)
    alone = attrs.evolve(rule, by_domains=())
    claims = alone.claims(trial.form, [g[0] if rule.lanewise else Lanes.of(g) for g in groups])
    return [
        claim[lane] if isinstance(claim, Lanes) else claim
        for claim, type in zip(claims, trial.form.types, strict=True)
        for lane in range(type.lanes)
    ]


def _holds(paths: Paths, claim: Fact | KnownBits | None, bits: Term) -> Term:
    if not isinstance(claim, Fact | KnownBits):
        return terms.TRUE
    width, value = bits.size(), Symbolic.unsigned(paths, bits)
    known = claim.bits if isinstance(claim, Fact) else claim
    tests = [(value & known.zero).term == 0, (~value & known.one).term == 0]
    if isinstance(claim, Fact):
        spare = terms.resize((width - value.lift(claim.sign_bits)).term, width, signed=True)
        tests.append((bits >> spare) == (bits >> (width - 1)))
        others = FURTHER_DOMAINS if claim.ranges is UNTRACKED else [RANGES, *FURTHER_DOMAINS]
        tests += [domain.encode(claim.part(domain), bits, claim) for domain in others]
    return all_of(*tests)
