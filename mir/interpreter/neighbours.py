"""What a thread that runs alone reads from other lanes, when the input `interference` is set.

The other lane is the same function, run on the same memory with other values in its VGPRs. So
what is uniform stays so, and it does not matter whether a value crosses whole or in pieces.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mir.instruction import Instruction
from mir.interpreter import gpu
from mir.interpreter.events import Step, Values
from mir.interpreter.inputs import MEMORY_NAME, SETTINGS, is_result
from mir.interpreter.machine import Machine, Trapped
from mir.interpreter.operation import Operation
from mir.interpreter.values import Value, ones

if TYPE_CHECKING:
    from mir.interpreter.program import Program

# Which operand is the value that crosses, and which names the lane.
CROSSING = {
    "llvm.amdgcn.readfirstlane": (0, None),
    "llvm.amdgcn.readlane": (0, 1),
    "llvm.amdgcn.ds.bpermute": (1, 0),
    "llvm.amdgcn.ballot": (0, None),
}


def with_neighbours(program: Program, instruction: Instruction, alone: Step) -> Step:
    operand, selector = CROSSING[instruction.operation]
    (result,), uses, running = instruction.defs, instruction.uses, program.running

    def step(values: Values) -> None:
        alone(values)
        machine = running.machine
        assert machine
        if not has_neighbours(machine):
            return
        lane = 0 if selector is None else values.get(uses[selector])
        if not isinstance(lane, int):
            return
        if instruction.operation.endswith("bpermute"):
            lane //= 4  # it is given as a byte's address
        theirs = values_of(machine, lane % (program.function.target.wave_size or 64))
        if result not in theirs:  # it never came here
            return
        own, seen = values[result], theirs.get(uses[operand])
        if not instruction.operation.endswith("ballot"):
            values[result] = seen
        elif isinstance(own, int) and isinstance(seen, int):
            values[result] = own | (seen & 1) << (machine.lane ^ 1)

    return step


def has_neighbours(machine: Machine) -> bool:
    is_alone = len(machine.wave) == 1 and not machine.depth
    return is_alone and bool(machine.inputs.given.get("interference"))


def is_inactive(op: Operation, lane: int) -> bool:
    """Of a lane that is not being run. It is a choice, unless the input `inactive#N` settles it.

    Two functions are compared under that input, so that the pieces of a value see the same lanes.
    """
    machine, name = op.machine, f"inactive#{lane}"
    if machine.entry.takes_any_opcode or name in machine.inputs.given:
        return bool(machine.inputs.result(name, 1))
    return bool(op.pick(0, 1))


def values_of(machine: Machine, lane: int) -> dict[str, Value]:
    if lane not in machine.neighbours:
        given = machine.inputs.given
        settings = {name: given[name] for name in SETTINGS - {"interference"} if name in given}
        other = Machine(
            machine.entry,
            settings,
            lambda name, width: _input_of(machine, lane, name, width),
            machine.step_limit,
        )
        machine.neighbours[lane] = other.values
        try:
            machine.entry.follow(other)
        except Trapped:
            pass
        finally:
            machine.entry.running.machine = machine
        machine.note_lapse(other.lapse)
    return machine.neighbours[lane]


def _input_of(machine: Machine, lane: int, name: str, width: int) -> int:
    if name[0] == "$":
        # These bits leave a pointer aligned, and a float of its class.
        change = lane + 1 << 12 if "vgpr" in name else 0
        return (machine.registers.initial(name, width) ^ change) & ones(width)
    if match := MEMORY_NAME.fullmatch(name):
        location = machine.entry.addresses.parse(match["address"])
        assert isinstance(location, int)
        return int.from_bytes(machine.memory.initial(location, width // 8), "little")
    if is_result(name):
        return machine.inputs.result(name, width)
    if ".id." in name:
        return gpu.thread_id(machine, name) + (lane + 1 if name == "workitem.id.x" else 0)
    return lane + 1 if name == "lane" else 0
