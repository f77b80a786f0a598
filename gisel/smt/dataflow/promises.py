"""What the IR declares of parameters, of calls' results, and of a launch's segments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gisel.smt.dataflow import accesses
from gisel.smt.dataflow.nodes import Node, builtin
from mir.internal import Passed, Promise, declared_fields

if TYPE_CHECKING:
    from gisel.smt.dataflow.lifter import Lifter

_CONSTANT_SPACE = 4


def _held_to(lifter: Lifter, lane: Node, promise: Promise) -> Node:
    intervals = ((first, last + 1) for first, last in promise.spans)
    return lifter.graph.apply(builtin("in.range", promise.width, *intervals), lane)


def hold_registers(lifter: Lifter, values: Sequence[Passed]) -> None:
    """Makes each lane poison if it breaks its promise."""
    graph, registers = lifter.graph, lifter.registers
    for passed in values:
        names, share, promise = passed.registers, passed.share, passed.promise
        pieces = [piece for name in names for piece in registers.read(name, share)]
        lanes = graph.regroup(pieces, [promise.width] * passed.lanes)
        held = [_held_to(lifter, lane, promise) for lane in lanes]
        for index, name in enumerate(names):
            registers.write(name, graph.pieces(held, index * share, share), is_result=False)


def assume_fields(lifter: Lifter, segment: str, pointer: Node) -> None:
    """A launch that breaks the bounds is ruled out, for the function that is to be refined."""
    if not lifter.graph.is_source:
        return
    space = accesses.space_of(lifter.inputs, _CONSTANT_SPACE)
    base, offset = accesses.split_address(lifter.inputs, pointer)
    for field in declared_fields(lifter.function).get(segment, ()):
        lane = accesses.fetch(lifter, space, base, offset + field.offset, field.promise.width)
        lifter.hazard(builtin("poison", 1), _held_to(lifter, lane, field.promise))
