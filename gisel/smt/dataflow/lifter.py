"""Turns a function into nodes, as one thread runs it, with every path at once.

A loop is cut at its header: the graph has one trip, any trip, whose phis are `carried` variables.
Or else it is unrolled, and the runs that need more trips are left out.
"""

from __future__ import annotations

import collections
import re
from collections.abc import Sequence

import attrs

from analysis import Context
from gisel.smt.dataflow import operations
from gisel.smt.dataflow.effects import EFFECTS
from gisel.smt.dataflow.flow import Edge, Flow, Loop, Visit, schedule
from gisel.smt.dataflow.graph import Graph
from gisel.smt.dataflow.inputs import Inputs
from gisel.smt.dataflow.libraries import call_library
from gisel.smt.dataflow.nodes import WORD, Carried, Event, Node, Value, builtin
from gisel.smt.dataflow.operands import Operands
from gisel.smt.dataflow.promises import hold_registers
from gisel.smt.dataflow.registers import Registers
from gisel.smt.dataflow.unknowns import enter_unknown, is_pure
from gisel.smt.step import UnencodableError
from mir import Block, Environment, Function, Instruction, MirError
from mir.internal import declared_parameters, declared_results
from mir.interpreter.internal import MISSHAPEN, Role, effects, registry

LOOP_START, LOOP_END = "the start of a loop", "the end of a loop's trip"

_MOST_UNROLLED_NODES = 50_000
_DIVISION = re.compile(r"G_[SU](DIV|REM)")
_ROUNDING_MODES = 5


@attrs.define(eq=False)
class Lifted:
    function: Function
    env: Environment
    graph: Graph
    registers: Registers
    # Each virtual register's values, with when it takes each. Only unrolling gives it several.
    values: dict[str, list[tuple[Node, Value]]]
    events: list[Event] = attrs.Factory(list)
    hazards: list[Node] = attrs.Factory(list)  # conditions under which behaviour is undefined
    carried: dict[Node, Carried] = attrs.Factory(dict)
    overruns: list[Node] = attrs.Factory(list)  # those under which a loop needs more trips
    has_loop: bool = False


def lift(
    function: Function,
    env: Environment,
    inputs: Inputs,
    *,
    is_source: bool,
    trips: int = 0,
    last: Instruction | None = None,
) -> Lifted:
    """With `trips`, loops are unrolled that often, and operations on constants are folded.

    With `last`, whatever does not lead to that instruction is left out.
    """
    undefs: set[tuple[str, int]] = set()
    while True:
        lifter = Lifter(function, env, Graph(inputs, is_source=is_source, folds=trips > 0), undefs)
        lifter.run(trips, last)
        # Whether a carried lane may be undef shows only at the end of the trip.
        late = {
            node.place
            for node, _, following, _ in lifter.lifted.carried.values()
            if node.place and following.is_undef and not node.is_undef
        }
        if not late:
            return lifter.lifted
        undefs |= late


class Lifter(Operands):
    def __init__(
        self, function: Function, env: Environment, graph: Graph, undefs: set[tuple[str, int]]
    ) -> None:
        super().__init__(function, env, graph)
        self.inputs, self.memory = graph.inputs, graph.inputs.memory
        self.addresses = self.inputs.source_addresses if graph.is_source else self.inputs.addresses
        self.period = 0  # how many events so far have shown memory
        self.lifted = Lifted(function, env, graph, self.registers, self.values)
        self._undefs, self._flow = undefs, Flow(graph)
        self._latest_effect: Node | None = None  # the token of what may have set the rounding mode
        self._visit, self._stays = Visit(self.inputs.true), self.inputs.true
        self._block: Block | None = None
        self._last: Instruction | None = None
        # By the number of its header, the physical registers that a loop writes, with their sizes.
        self._carried_registers: dict[int, dict[str, int]] = collections.defaultdict(dict)

    def run(self, trips: int, last: Instruction | None) -> None:
        parts, self._last = schedule(self.function, last.block if last else None), last
        self.lifted.has_loop = any(isinstance(part, Loop) for part in parts)
        if parts:
            hold_registers(self, declared_parameters(self.function))
            self._find_carried_registers([] if trips else parts)
            self.branch(self.function.blocks[0].number, self.inputs.true)
            self._run_parts(parts, trips)

    # Blocks and loops

    def _find_carried_registers(self, parts: Sequence[Block | Loop]) -> None:
        for loop in (part for part in parts if isinstance(part, Loop)):
            for inst in (inst for block in loop.blocks for inst in block if not inst.form.is_plain):
                for name in (*inst.defs, *inst.implicit_defs):
                    if name[0] == "$":
                        size = self.registers.size(name)
                        self._carried_registers[loop.header.number][name] = size
            self._find_carried_registers(loop.rest)

    def _run_parts(self, parts: Sequence[Block | Loop], trips: int) -> None:
        for part in parts:
            header = part if isinstance(part, Block) else part.header
            if header.number not in self._flow.pending:
                continue
            if isinstance(part, Block):
                self._run_block(part, self._arrive(part))
            elif trips:
                self._unroll(part, trips)
            else:
                self._run_any_trip(part)

    def _arrive(self, block: Block) -> list[Value]:
        self._visit, values = self._flow.join(self._flow.pending.pop(block.number))
        return values

    def _unroll(self, loop: Loop, trips: int) -> None:
        for _ in range(trips):
            self._run_parts([loop.header, *loop.rest], trips)
            if len(self.graph.nodes) > _MOST_UNROLLED_NODES:
                raise UnencodableError("so many trips of a loop")
        if loop.header.number in self._flow.pending:
            self._arrive(loop.header)
            self.lifted.overruns.append(self.graph.guard)

    def _run_any_trip(self, loop: Loop) -> None:
        graph, header = self.graph, loop.header
        firsts = self._arrive(header)
        start = self.event(LOOP_START)
        graph.epoch += 1
        self.forget_memory(start.token)
        names = [phi.defs[0] for phi in _phis(header)] + [*self._carried_registers[header.number]]
        values = [[graph.variable("carried", lane.width) for lane in value] for value in firsts]
        for name, value, first in zip(names, values, firsts, strict=True):
            for index, lane in enumerate(value):
                lane.place = name, index
                lane.is_undef = first[index].is_undef or lane.place in self._undefs
            if name[0] == "$":
                self.registers.write(name, value, is_result=False)
        self._run_block(header, values)
        self._run_parts(loop.rest, 0)
        graph.guard, followings = self.inputs.false, firsts
        if header.number in self._flow.pending:
            followings = self._arrive(header)
        end = self.event(LOOP_END)
        for value, first, following in zip(values, firsts, followings, strict=True):
            for lanes in zip(value, first, following, strict=True):
                self.lifted.carried[lanes[0]] = Carried(*lanes, graph.guard)
        start.carried = end.carried = [lane for value in values for lane in value]

    def _run_block(self, block: Block, merged: list[Value]) -> None:
        self._block, self._stays = block, self.inputs.true
        for phi, value in zip(_phis(block), merged, strict=False):
            self.write(phi.defs[0], operations.with_flags(self.graph, self.context(phi), value))
        for inst in block:
            if not inst.is_phi and self._stays is not self.inputs.false:
                try:
                    self._execute(inst)
                except (MirError, *MISSHAPEN) as error:  # no one checks a target's operands
                    raise UnencodableError(f"this form of {inst.operation}") from error
            if inst is self._last:
                self.stop()
        if self._stays is not self.inputs.false:
            if following := block.fallthrough:
                self.branch(following.number, self.inputs.true)
            else:
                self.leave("the end of the function", [])
        self.registers.end_block()

    def branch(self, destination: int, condition: Node) -> None:
        graph, block = self.graph, self._block
        taken = graph.both(self._stays, condition)
        if taken is not self.inputs.false:
            values = [self._incoming(phi, block) for phi in _phis(self.function.block(destination))]
            for name, size in self._carried_registers[destination].items():
                widths = [WORD] * (size // WORD) or [size]
                values.append(graph.regroup(self.registers.read(name, size), widths))
            self._flow.pending[destination].append(Edge(self._visit, taken, values))
        self._stays = graph.both(self._stays, graph.negation(condition))
        graph.guard = graph.both(self._visit.reached, self._stays)

    def _incoming(self, phi: Instruction, block: Block | None) -> Value:
        for register, source in phi.incoming:
            if block and source == block.number:
                return self.operand(phi, register, self.context(phi).type)
        raise UnencodableError("a phi that lacks an edge")

    def stop(self) -> None:
        """Control goes no further."""
        self._stays = self.inputs.false

    def leave(self, label: str, operands: Value) -> None:
        self.event(label, operands).writes = len(self.registers.writes)
        self.stop()

    # What a run shows

    def event(self, label: str, operands: Value | None = None, shows_memory: bool = True) -> Event:
        graph, lifted = self.graph, self.lifted
        used, token = [graph.use(lane) for lane in operands or ()], graph.variable("token", WORD)
        memory = self.memory if shows_memory else None
        self.period += shows_memory
        lifted.events.append(Event(label, graph.guard, used, memory, token, len(lifted.hazards)))
        if not shows_memory and self.function.target.arch == "amdgcn":
            for half in ("exec_lo", "exec_hi"):
                self.registers.clobber(token, half)
        return lifted.events[-1]

    def forget_memory(self, token: Node) -> None:
        """After this event memory may hold anything, whether it was reached or not."""
        self.memory = self.graph.apply(builtin("memory.after"), token)
        self._latest_effect, self.inputs.is_exact = token, False

    def hazard(self, op: Context, *operands: Node) -> None:
        self.lifted.hazards.append(self.graph.apply(op, self.graph.guard, *operands))

    # Instructions

    def _execute(self, inst: Instruction) -> None:
        operation, role = inst.operation, effects.role_of(self.function, inst)
        is_ignored = operation in registry.IGNORED and operation not in EFFECTS
        # No access may cross the start or the end of an object's life.
        if role is Role.KNOWN and is_ignored and not operation.startswith("LIFETIME_"):
            return
        if any(register.subregister for register in inst.form.virtuals):
            raise UnencodableError("a subregister")
        is_call = effects.is_call(self.function, inst)
        if is_call and call_library(self, inst):
            return
        if is_call or not (operation in EFFECTS or is_pure(inst, role)):
            enter_unknown(self, inst, role)
            hold_registers(self, declared_results(self.function, inst))
            return
        if role is Role.ACCESS:
            enter_unknown(self, inst, role, has_results=False)
        if not inst.form.is_plain and inst.implicit_uses:
            kept = [x for x in effects.observed(self.function, inst) if x in inst.implicit_uses]
            if kept:
                self.event("implicit uses", self.observe(inst, kept), shows_memory=False)
        op = self.context(inst)
        types = zip(inst.uses, op.operand_types, strict=True)
        operands = [self.operand(inst, register, type) for register, type in types]
        if operation in EFFECTS:
            results = EFFECTS[operation](self, op, inst, *operands)
            if len(results) == 1:
                results = [operations.with_flags(self.graph, op, results[0])]
        else:
            results = self.compute(op, operands)
        for register, value in zip(inst.defs, results, strict=True):
            self.write(register, value)

    def compute(self, op: Context, operands: list[Value]) -> list[Value]:
        graph = self.graph
        if _DIVISION.match(op.operation):
            operands = [[graph.use(lane) for lane in value] for value in operands]
            for lanes in zip(*operands, strict=True):
                self.hazard(builtin("division", 1, op.operation.startswith("G_S")), *lanes)
        if op.operation == "G_PTRMASK" and op.operand_types[1].width < op.width:
            self.inputs.is_exact = False  # the interpreter takes it to be undefined
        if op.operation.startswith("G_STRICT_"):
            mode = self.inputs.number("rounding", _ROUNDING_MODES)
            if self._latest_effect:
                mode = graph.apply(builtin("outcome", WORD, "rounding"), self._latest_effect)
            operands = [*operands, [mode]]
        return operations.compute(graph, op, operands)


def _phis(block: Block) -> list[Instruction]:
    return [inst for inst in block if inst.is_phi]
