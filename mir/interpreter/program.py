"""A function made ready to run many times."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

from mir.abi.arguments import declared_parameters
from mir.environment import MinnumModel, NanModel
from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter import gpu, lockstep, refinement
from mir.interpreter.addresses import AddressMap
from mir.interpreter.choices import HARDWARE, Chooser
from mir.interpreter.decoding import MISSHAPEN, Code, decode, misshapen, undefined_registers
from mir.interpreter.execution import Ending, Execution
from mir.interpreter.influence import Influence
from mir.interpreter.inputs import Supply
from mir.interpreter.machine import LEAVE, Machine, Observer, OutOfSteps, Trapped
from mir.interpreter.operation import Running
from mir.interpreter.values import UndefinedBehaviour
from mir.module import Module

STEP_LIMIT = 1_000_000
_DEEPEST_CALL = 50
_NO_INPUTS: Mapping[str, int] = {}


class Program:
    """Blocks are decoded when first reached, so make a new Program after editing the function.

    Calls to functions of `module` are followed. `vscale` sizes the scalable vectors.
    """

    def __init__(
        self,
        function: Function,
        *,
        nan_model: NanModel = "hardware",
        minnum: MinnumModel = "libm",
        module: Module | None = None,
        vscale: int = 1,
    ) -> None:
        function.require_ssa()
        self.function, self.module, self.vscale = function, module, vscale
        self.env = function.environment(nan_model, minnum)
        self.undefined = undefined_registers(function)
        self.restricted = {
            name: passed for passed in declared_parameters(function) for name in passed.registers
        }
        # Whether an unknown opcode is taken as an unknown intrinsic is, rather than refused.
        self.takes_any_opcode = False
        self.running = Running()
        self._code: dict[int, Code] = {}
        self._callees: dict[Function, Program] = {}

    def run(
        self,
        inputs: Mapping[str, int] = _NO_INPUTS,
        *,
        chooser: Chooser = HARDWARE,
        observer: Observer | None = None,
        supply: Supply | None = None,
        step_limit: int = STEP_LIMIT,
    ) -> Execution:
        """Runs one thread.

        `observer(instruction, register, value)` sees each value that a virtual register takes.
        An input that is read but not given is `supply(name, width)`, or else zero.
        """
        machine = Machine(self, inputs, supply, step_limit)
        return self._attempt([machine], chooser, lambda: self.follow(machine, observer))[0]

    def run_lockstep(
        self,
        lanes: Sequence[Mapping[str, int]],
        *,
        chooser: Chooser = HARDWARE,
        observer: Observer | None = None,
        supply: Supply | None = None,
        step_limit: int = STEP_LIMIT,
    ) -> list[Execution]:
        """Runs a wave, with a thread for each set of inputs. The threads share memory."""
        wave = lockstep.form_wave([Machine(self, lane, supply, step_limit) for lane in lanes])
        return self._attempt(wave, chooser, lambda: lockstep.follow(self, wave, observer))

    def allows(
        self, other: Execution, *, inputs: Mapping[str, int] = _NO_INPUTS, limit: int = 1000
    ) -> bool | None:
        """Whether this function can give the results that another gave, on the same inputs.

        `inputs` supplies any that the other did not read. None means that it is not known: one of
        the two ran out of steps, or `limit` runs were not enough to search the choices.
        """
        return refinement.search(self, other, inputs, limit).is_allowed

    @functools.cached_property
    def addresses(self) -> AddressMap:
        return AddressMap(self.function)

    @functools.cached_property
    def influence(self) -> Influence:
        return Influence(self.function)

    @functools.cached_property
    def homes(self) -> dict[str, tuple[str, int]]:
        return gpu.read_homes(self.function)

    def code(self, block: int) -> Code:
        if block not in self._code:
            self._code[block] = decode(self, self.function.block(block))
        return self._code[block]

    def _attempt(
        self, wave: list[Machine], chooser: Chooser, action: Callable[[], None]
    ) -> list[Execution]:
        running = self.running
        running.chooser, running.choices, running.stopped_at = chooser, [], None
        ending, reason = Ending.RETURNED, ""
        try:
            action()
        except UndefinedBehaviour as fault:
            ending, reason = Ending.UNDEFINED, str(fault)
        except Trapped as fault:
            ending, reason = Ending.TRAPPED, str(fault)
        except OutOfSteps as fault:
            ending, reason = Ending.STEP_LIMIT, str(fault)
        return [Execution(m, running.choices, ending, reason, running.stopped_at) for m in wave]

    def follow(self, machine: Machine, observer: Observer | None = None) -> None:
        """Takes a machine from the first block to the end."""
        self.running.machine = machine
        values, blocks = machine.values, self.function.blocks
        source, number = LEAVE, blocks[0].number if blocks else LEAVE
        instruction = None
        try:
            while number != LEAVE:
                code = self.code(number)
                machine.spend(code.cost)
                if code.phis:
                    code.enter(source, values, observer)
                target = None
                for instruction, step in code.steps:
                    try:
                        target = step(values)
                    except MISSHAPEN as error:
                        raise misshapen(self, instruction, error) from error
                    if observer:
                        for register in instruction.writes:
                            observer(instruction, register, values[register])
                    if target is not None:
                        break
                source, number = number, code.fallthrough if target is None else target
        except (UndefinedBehaviour, OutOfSteps, Trapped):
            self.stop_at(instruction)
            raise

    def stop_at(self, instruction: Instruction | None) -> None:
        self.running.stopped_at = self.running.stopped_at or instruction

    def call(self, machine: Machine, callee: Function) -> None:
        if machine.depth == _DEEPEST_CALL:
            raise OutOfSteps(f"calls nest more than {_DEEPEST_CALL} deep")
        programs = machine.entry._callees
        if callee not in programs:
            env = self.env
            programs[callee] = Program(
                callee,
                nan_model=env.nan_model,
                minnum=env.minnum,
                module=self.module,
                vscale=self.vscale,
            )
            programs[callee].running = self.running
        values, results = machine.values, dict(machine.registers.results)
        returned, exit = list(machine.returned), machine.exit
        machine.program, machine.values, machine.depth = programs[callee], {}, machine.depth + 1
        try:
            machine.program.follow(machine, None)
        finally:
            machine.program, machine.values, machine.depth = self, values, machine.depth - 1
            machine.registers.results, machine.returned, machine.exit = results, returned, exit


def run(
    function: Function,
    inputs: Mapping[str, int] = _NO_INPUTS,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    chooser: Chooser = HARDWARE,
    observer: Observer | None = None,
    supply: Supply | None = None,
    step_limit: int = STEP_LIMIT,
) -> Execution:
    """Runs a function once. See `Program.run`."""
    return Program(function, nan_model=nan_model, minnum=minnum).run(
        inputs, chooser=chooser, observer=observer, supply=supply, step_limit=step_limit
    )
