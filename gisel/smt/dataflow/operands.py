"""An instruction's operation and registers, as nodes."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from analysis import Context
from gisel.smt.dataflow.graph import Graph
from gisel.smt.dataflow.nodes import Node, Value, implies
from gisel.smt.dataflow.registers import Registers
from gisel.smt.step import UnencodableError
from mir import LLT, Environment, Function, Instruction, interpreter

_WIDEST_LANE, _MOST_LANES = 2048, 1024


class Operands:
    def __init__(self, function: Function, env: Environment, graph: Graph) -> None:
        self.function, self.env, self.graph = function, env, graph
        self.registers = Registers(graph, function.target.arch)
        self.values: dict[str, list[tuple[Node, Value]]] = {}
        self._ops: dict[object, Context] = {}

    def context(self, inst: Instruction) -> Context:
        types = tuple(map(self.function.types.get, inst.virtuals))
        # Whether 16 bits are a half or a bfloat depends on where they come from.
        is_usual = all(type and type.width != 16 for type in types)
        key = (inst.form, types) if is_usual else inst
        if key not in self._ops:
            self._ops[key] = _context(self.function, inst, self.env)
        return self._ops[key]

    def operand(self, inst: Instruction, register: str, type: LLT) -> Value:
        widths = [type.width] * type.lanes
        if register in inst.undef_uses:
            return [self.graph.inputs.undef(width) for width in widths]
        if register[0] == "$":
            return self.graph.regroup(self.registers.read(register, type.size), widths)
        value = self.read(register)
        if sum(lane.width for lane in value) != type.size:
            raise UnencodableError("a register that has no type")
        return self.graph.regroup(value, widths)

    def read(self, register: str) -> Value:
        graph, taken = self.graph, self.values.get(register)
        if not taken or register in self.function.not_ssa:
            raise UnencodableError("a register that breaks SSA form")
        sure = (at for at in reversed(range(len(taken))) if implies(graph.guard, taken[at][0]))
        first = next(sure, 0) if len(taken) > 1 else 0
        value = taken[first][1]
        for guard, later in taken[first + 1 :]:
            value = [graph.select(guard, *pair) for pair in zip(later, value, strict=True)]
        return value

    def observe(self, inst: Instruction, names: Sequence[str]) -> Value:
        """The bits of some operands, end to end."""
        lanes = []
        for name in names:
            if name in inst.undef_uses:
                type = self.function.types.get(name) or LLT(self.registers.size(name))
                lanes += self.operand(inst, name, type)
            elif name[0] == "$":
                lanes += self.registers.read(name, self.registers.size(name))
            else:
                lanes += self.read(name)
        return lanes

    def write(self, register: str, value: Value) -> None:
        if register[0] == "$":
            return self.registers.write(register, value)
        self.values.setdefault(register, []).append((self.graph.guard, value))
        for index, lane in enumerate(value):
            if lane.place is None and lane.args:
                lane.place = register, index
        return None


def _context(function: Function, inst: Instruction, env: Environment) -> Context:
    op = interpreter.Operation.of(function, inst, env)
    named = (function.types.get(name) for name in inst.virtuals)
    for type in (*op.types, *op.operand_types, *filter(None, named)):
        if type.is_scalable or not 0 < type.width <= _WIDEST_LANE or type.lanes > _MOST_LANES:
            raise UnencodableError(f"the type {type}")
    return _shared(
        Context(
            inst.operation,
            tuple(op.types),
            tuple(op.operand_types),
            env,
            inst.immediates,
            frozenset(inst.flags),
            tuple(op.formats),
            tuple(op.operand_formats),
        )
    )


@functools.lru_cache(maxsize=8192)
def _shared(op: Context) -> Context:
    """One object for equal operations, which then compare quickly."""
    return op
