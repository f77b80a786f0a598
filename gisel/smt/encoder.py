"""Encodes a whole function, as one thread runs it, with every path at once."""

from __future__ import annotations

import collections
from collections.abc import Callable

import networkx as nx
import z3

from analysis import Context
from gisel.smt import floats, terms
from gisel.smt.effects import EFFECTS
from gisel.smt.semantics import SEMANTICS
from gisel.smt.semantics.moves import regroup, select_lane, with_flags
from gisel.smt.solver import Deadline
from gisel.smt.state import Inputs, Memory, Registers
from gisel.smt.step import Identity, Lane, Setting, Step, UnencodableError, Value
from gisel.smt.terms import FALSE, TRUE, Term, all_of, any_of, negation
from mir import LLT, Block, Function, Instruction, ShuffleMask, interpreter
from mir.arguments import float_arguments
from mir.block import is_return
from mir.interpreter import registry

_LARGEST_VALUE = 2048  # in bits
_MOST_CHOICES = 20_000
_TAIL_CALL_MARKS = ("_TC", "TCRETURN", "TAIL")

# Sees each lane that an instruction computes: its register, its index, itself, the choices that
# the instruction made, and when it runs. It may put a lane in its place that the choices allow.
Settle = Callable[[str, int, Lane, list[Term], Term], Lane]


class Encoder:
    """After `encode`, its attributes describe the run."""

    def __init__(
        self, function: Function, setting: Setting, inputs: Inputs, settle: Settle | None = None
    ) -> None:
        self.function, self.setting, self.inputs, self._settle = function, setting, inputs, settle
        self.registers, self.memory = Registers(function.target.arch, inputs), Memory(inputs)
        self.values: dict[str, Value] = {}
        self.reached: dict[str, Term] = {}  # when each register gets its value
        self.undefined = FALSE  # whether behaviour has been undefined so far
        self.running = TRUE  # whether control reaches the instruction at hand
        self._edges: dict[int, dict[int, Term]] = collections.defaultdict(dict)  # by destination
        self._undefs: dict[str, list[Term]] = {}  # the choices that each use may make afresh
        self._used: set[str] = set()

    def encode(self, deadline: Deadline, last: Instruction | None = None) -> Encoder:
        """Leaves back edges out, so that a loop runs once at most. With `last`, stops there."""
        self._assume_nofpclass()
        for block in self._blocks(last):
            incoming = self._edges[block.number]
            self.running = (
                any_of(*incoming.values())
                if incoming
                else z3.BoolVal(block is self.function.blocks[0])
            )
            for inst in block:
                deadline.left()
                self._execute(inst)
                if inst is last:
                    return self
            if following := block.fallthrough:
                self.branch(block, following.number, TRUE)
        return self

    def has_loop(self, last: Instruction | None = None) -> bool:
        """Whether there is one at all, or else on the way to `last`."""
        numbers = [block.number for block in self._blocks(last)]
        return not nx.is_directed_acyclic_graph(self.function.cfg.subgraph(numbers))

    def _blocks(self, last: Instruction | None) -> list[Block]:
        if not self.function.blocks:
            return []
        graph, entry = self.function.cfg, self.function.blocks[0].number
        order = list(nx.dfs_postorder_nodes(graph, entry))[::-1]
        if last:
            leads_there = nx.ancestors(graph, last.block.number) | {last.block.number}
            order = [number for number in order if number in leads_there]
        return [self.function.block(number) for number in order]

    def _assume_nofpclass(self) -> None:
        for names, format, lanes, excluded in float_arguments(self.function):
            if excluded:
                size = format.width * lanes // len(names)
                parts = [Lane(self.registers.initial(name, size)) for name in names]
                whole = regroup(parts, format.width)
                whole = [Lane(bits, floats.in_classes(bits, excluded, format)) for bits, _ in whole]
                pieces = [whole] if len(names) == 1 else [[part] for part in regroup(whole, size)]
                for name, value in zip(names, pieces, strict=True):
                    self.registers.write(name, value, TRUE)
        self.registers.results.clear()

    def branch(self, block: Block, destination: int, condition: Term) -> None:
        edges = self._edges[destination]
        edges[block.number] = any_of(
            edges.get(block.number, FALSE), all_of(self.running, condition)
        )
        self.running = all_of(self.running, negation(condition))

    def _execute(self, inst: Instruction) -> None:
        operation, made = inst.operation, self.setting.choices.made
        if operation in registry.IGNORED:
            return None
        if is_return(operation) and not any(mark in operation for mark in _TAIL_CALL_MARKS):
            return self._return(inst)
        step = Step(self.setting, self._form(inst))
        undefs: list[Term] = []
        operands = [
            self._use(step, register, type, register in inst.undef_uses, undefs)
            for register, type in zip(inst.uses, step.form.operand_types, strict=False)
            if not inst.is_phi
        ]
        first = len(made)
        if inst.is_phi:
            results = [self._merge(step, inst, undefs)]
        elif operation in EFFECTS:
            results = EFFECTS[operation](self, step, inst, *operands)
        else:
            results = SEMANTICS.get(operation, _unknown)(step, *operands)
        if len(results) == 1 and not step.has_checked_flags:
            results = [with_flags(step, *results)]
        if len(made) > _MOST_CHOICES:
            raise UnencodableError(f"more than {_MOST_CHOICES:,} choices")
        self.undefined = any_of(self.undefined, all_of(self.running, step.undefined))
        if operation.endswith("IMPLICIT_DEF") or any(
            isinstance(x, ShuffleMask) for x in inst.immediates
        ):
            undefs += made[first:]
        if operation == "G_FREEZE" or operation in EFFECTS:
            undefs = []
        for register, value in zip(inst.defs, results, strict=True):
            if register[0] == "$":
                self.registers.write(register, value, self.running)
                continue
            # Lanes choose apart from each other, but the results of one instruction may not.
            if self._settle and not undefs and (len(results) == 1 or len(made) == first):
                matters = all_of(self.running, negation(self.undefined))
                value = [
                    self._settle(register, *at, made[first:], matters) for at in enumerate(value)
                ]
            self.values[register], self.reached[register] = value, self.running
            self._undefs[register] = undefs
        return None

    def _form(self, inst: Instruction) -> Context:
        op = interpreter.Operation.of(self.function, inst, self.setting.environments[0])
        types = (*op.types, *op.operand_types)
        if any(type.is_scalable or not 0 < type.size <= _LARGEST_VALUE for type in types):
            raise UnencodableError(f"the types of a {inst.operation}")
        if any(register.subregister for register in inst.form.virtuals):
            raise UnencodableError("a subregister")
        if inst.opcode == "COPY" and op.type.size != op.operand_types[0].size:
            raise UnencodableError("a COPY between registers of different sizes")
        return Context(
            inst.operation,
            tuple(op.types),
            tuple(op.operand_types),
            op.env,
            inst.immediates,
            frozenset(inst.flags),
            tuple(op.formats),
            tuple(op.operand_formats),
        )

    def _use(
        self, step: Step, register: str, type: LLT, is_undef: bool, undefs: list[Term]
    ) -> Value:
        """An operand's value. Adds the undef choices that it rests on to `undefs`."""
        if is_undef:
            lanes = [step.anything("undef operand", type.width) for _ in range(type.lanes)]
            undefs += lanes
            return [*map(Lane, lanes)]
        if register[0] == "$":
            return regroup(self.registers.read(register, type.size), type.width)
        value, own = self.values[register], self._undefs[register]
        if own and register in self._used:
            pairs = [(old, self.setting.choices.new(Identity(old), old.size())) for old in own]
            value = [Lane(*(z3.substitute(term, *pairs) for term in lane)) for lane in value]
            own = [new for _, new in pairs]
        self._used.add(register)
        undefs += own
        return value

    def _merge(self, step: Step, phi: Instruction, undefs: list[Term]) -> Value:
        edges, merged = self._edges[phi.block.number], None
        for register, source in phi.incoming:
            if source in edges:
                value = self._use(step, register, step.type, register in phi.undef_uses, undefs)
                pairs = zip(value, merged or value, strict=True)
                merged = [select_lane(edges[source], *pair) for pair in pairs]
        return merged or [Lane(terms.constant(0, step.width), TRUE)] * step.type.lanes

    def _return(self, inst: Instruction) -> None:
        """A virtual register that the return names is a result too."""
        returned = [register for register in inst.reads if register in self.function.types]
        for index, register in enumerate(returned):
            self.registers.write(f"$returned.{index}", self.values[register], self.running)
        self.running = FALSE


def _unknown(step: Step, *operands: Value) -> list[Value]:
    """An operation without effects that only the interpreter knows."""
    known = registry.SEMANTICS.get(step.operation)
    if known is None or known.kind is registry.Kind.EFFECT:
        raise UnencodableError(step.operation)
    lanes = [lane for operand in operands for lane in operand]
    step.enter([lane.bits for lane in lanes])
    arguments = [term for bits, bad in lanes for term in (bits, terms.from_bool(bad))]

    def lane(width: int, *position: int) -> Lane:
        both = step.stand_in(arguments, width + 1, (step.flags, position))
        return Lane(terms.field(both, 0, width), terms.bit(both, width))

    return [
        [lane(type.width, result, index) for index in range(type.lanes)]
        for result, type in enumerate(step.form.types)
    ]
