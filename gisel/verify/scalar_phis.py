"""A phi in AMDGPU's scalar bank, at which lanes meet that have come different ways.

A wave has one such register, so all its lanes get the value of the way that ran last. No run of one
thread shows that. Here a few lanes run in lockstep twice: each with its own value, and sharing it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

import attrs

from gisel.verify.draws import Draws
from gisel.verify.inputs import InputSource
from gisel.verify.outcome import Counterexample
from mir import Function, Instruction, MinnumModel, NanModel
from mir.interpreter import Ending, Execution, Program, Supply, Value
from mir.interpreter.internal import Code, Undef, can_part, differences, lanes_of

NOTE = "lanes that have come different ways may meet at a scalar phi"

_STEPS = 10_000
_JOINS = ("llvm.amdgcn.else", "llvm.amdgcn.end.cf", "SI_ELSE", "SI_END_CF")
_MASKS = (*_JOINS, "llvm.amdgcn.if", "llvm.amdgcn.loop", "SI_IF", "SI_LOOP")
_OWN_TO_A_LANE = ("$vgpr", "workitem.id")

Reader = Callable[[dict[str, Value]], Value]


def newly_shared(before: Function, after: Function) -> list[str]:
    """The results of the phis that may have this fault, if it is AFTER that chose the banks."""
    if after.target.arch != "amdgcn" or before.header.get("regBankSelected") == "true":
        return []
    code = list(after.instructions())
    if not any(each.form.targets and can_part(after, each) for each in code):
        return []
    joins = {each.block for each in code if each.operation.startswith(_JOINS)}
    phis = (each for each in code if each.is_phi and each.block in joins)
    scalar = (each for each in phis if after.bank(each.defs[0]) == "sgpr")
    return [each.defs[0] for each in scalar if not _carries_a_mask(after, each)]


def _carries_a_mask(function: Function, phi: Instruction) -> bool:
    """The interpreter gives each lane only its own bit of one."""
    near = (*map(function.definition, phi.uses), *function.users(phi.defs[0]))
    return any(each and each.operation.startswith(_MASKS) for each in near)


def find_clash(
    function: Function, phis: list[str], nan_model: NanModel, minnum: MinnumModel, runs: int
) -> Counterexample | None:
    apart, shared = (_Wave(function, each, nan_model, minnum) for each in ([], phis))
    draws, size = Draws.seeded(0), function.target.wave_size or 64
    source = InputSource([function], draws)
    for _ in range(runs):
        lanes = [{"lane": lane} for lane in (0, 1, draws.pick((2, draws.between(2, size - 1))))]
        supply = apart.supply([source.supply() for _ in lanes])
        right = apart.run_lockstep(lanes, supply=supply, step_limit=_STEPS)
        if any(each.ending is not Ending.RETURNED for each in right):
            continue
        shared.overwritten = None
        given = [lane | each.inputs for lane, each in zip(lanes, right, strict=True)]
        wrong = shared.run_lockstep(given, supply=supply, step_limit=_STEPS)
        if shared.overwritten and wrong[0].ending is not Ending.STEP_LIMIT:
            for inputs, ours, theirs in zip(given, right, wrong, strict=True):
                if difference := next(differences(ours, theirs), None):
                    cause, name, value = difference.blame()
                    cause = (
                        f"{_story(shared.overwritten, right)}; in lane {inputs['lane']}, {cause}"
                    )
                    found = (function, apart.env, inputs, (), name, value, cause)
                    return Counterexample(*found, difference.kind)
    return None


def _story(phi: Instruction, wave: list[Execution]) -> str:
    def own(inputs: Mapping[str, int]) -> str:
        return " ".join(f"{k}={v:#x}" for k, v in inputs.items() if k.startswith(_OWN_TO_A_LANE))

    lanes = " | ".join(own(each.inputs) for each in wave)
    return (
        f"the phi {phi.defs[0]} is one scalar register for lanes that come different ways ({lanes})"
    )


class _Wave(Program):
    def __init__(
        self, function: Function, phis: list[str], nan_model: NanModel, minnum: MinnumModel
    ) -> None:
        super().__init__(function, nan_model=nan_model, minnum=minnum)
        self.takes_any_opcode, self._phis = True, set(phis)
        self.overwritten: Instruction | None = None  # the first phi that changed a lane's value

    def supply(self, supplies: list[Supply]) -> Supply:
        """Only vector registers and thread numbers differ from lane to lane."""
        common = functools.cache(supplies[0])

        def supply(name: str, width: int) -> int:
            machine = self.running.machine
            if machine is None or not name.startswith(_OWN_TO_A_LANE):
                return common(name, width)
            return supplies[machine.wave.index(machine)](name, width)

        return supply

    def code(self, block: int) -> Code:
        """This is asked for each time that some lanes enter a block together."""
        code = super().code(block)
        if self._phis.isdisjoint(
            phi.defs[0] for readers in code.phis.values() for phi, _ in readers
        ):
            return code
        arrived: list[tuple[Instruction, int, dict[str, Value]]] = []

        def sharing(phi: Instruction, source: int, read: Reader) -> Reader:
            def reader(values: dict[str, Value]) -> Value:
                value, register = read(values), phi.defs[0]
                # For an undef nothing is written, and anything will do.
                if not any(isinstance(lane, Undef) for lane in lanes_of(value)):
                    for its_phi, its_source, theirs in arrived:
                        if its_phi is phi and its_source != source and theirs[register] != value:
                            theirs[register], self.overwritten = value, self.overwritten or phi
                    arrived.append((phi, source, values))
                return value

            return reader if phi.defs[0] in self._phis else read

        phis = {
            source: [(phi, sharing(phi, source, read)) for phi, read in readers]
            for source, readers in code.phis.items()
        }
        return attrs.evolve(code, phis=phis)
