"""Chooses the values to canonicalize.

An sNaN flows from its source, through moves, to the operands that must be quiet. Each path must be
cut by a canonicalize, and the moves after the cut must then carry the quiet value. The cheapest
way is a minimum cut, in which an instruction costs more the more loops there are around it.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

import attrs

from legalizer.llc.hazards import Hazards
from legalizer.moves import Lane, Moves
from legalizer.quieting.cut import Node, cheapest_cut
from legalizer.quieting.positions import Position, Positions, Use
from mir import LLT, Flush, Instruction

_TRIPS = 64  # that a loop is taken to make
_CANONICALIZE = 32
_AT_A_JOIN = 1  # more, since before the join only some paths would pay
_CONSTANT = 2  # quieted at compile time
_MOVE = 28
# A move whose original bits have other users is made twice. The rest cost no instruction. A second
# select and a second phi together cost more than a canonicalize after them.
_TWINS = {"G_SELECT": 30, "G_FCOPYSIGN": 30, "G_INSERT_VECTOR_ELT": 4, "G_PHI": 4}
_LITERAL_SIZE = 256  # instructions
_SPELL_A_CONSTANT = frozenset({"G_CONSTANT", "G_FCONSTANT", "G_IMPLICIT_DEF", "COPY"}).union(
    ("G_FNEG", "G_FABS", "G_FCOPYSIGN", "G_BITCAST", "G_TRUNC", "G_ZEXT", "G_AND", "G_OR", "G_XOR"),
    ("G_BUILD_VECTOR", "G_BUILD_VECTOR_TRUNC", "G_SPLAT_VECTOR", "G_CONCAT_VECTORS"),
    ("G_MERGE_VALUES", "G_UNMERGE_VALUES"),
    ("G_INSERT_VECTOR_ELT", "G_EXTRACT_VECTOR_ELT", "G_SHUFFLE_VECTOR"),
)


class Piece(NamedTuple):
    """The lanes of a register that one machine instruction canonicalizes."""

    register: str
    number: int


@attrs.define
class Plan:
    """Each of `uses` is to read a quiet version of its register, which is made in two steps."""

    operands: frozenset[Use]  # all that must be quiet. None needs the original bits
    uses: dict[str, dict[Use, None]] = attrs.Factory(dict)
    carried: dict[str, None] = attrs.Factory(dict)  # first, these are moved from quiet operands
    cuts: dict[str, list[int]] = attrs.Factory(dict)  # then these pieces are canonicalized
    positions: dict[str, Position] = attrs.Factory(dict)
    existing: dict[str, Instruction] = attrs.Factory(dict)  # the input's own, to use instead


@attrs.define
class _Flow:
    """How sNaNs reach one piece. A source has no inputs."""

    inputs: dict[tuple[Use, Piece], None] = attrs.Factory(dict)
    uses: dict[Use, None] = attrs.Factory(dict)
    is_source: bool = False
    is_sink: bool = False


def piece_size(type: LLT, packs_halves: bool) -> int:
    return 2 if packs_halves and type.width == 16 and type.is_vector else 1


def is_literal(hazards: Hazards, register: str) -> bool:
    """Whether it is undef or a constant, which needs no instruction to quiet it.

    The facts alone cannot say. They are of a function whose minimums still have loud operands, and
    a select or a phi that depends on one of those may be constant only until they are quiet.
    """
    definitions = hazards.function.definitions
    if definitions[register].opcode == "G_IMPLICIT_DEF":
        return True
    moves = hazards.moves
    if any(moves.fact(x).value is None and not _is_undef(moves, x) for x in moves.lanes(register)):
        return False
    registers = [register]
    for count, source in enumerate(map(definitions.get, registers)):
        if source is None or source.opcode not in _SPELL_A_CONSTANT or count == _LITERAL_SIZE:
            return False
        registers += dict.fromkeys(source.uses)
    return True


def _is_undef(moves: Moves, lane: Lane) -> bool:
    """Whether it is a lane of a vector that was built with a hole there."""
    source = moves.function.definitions[lane.register]
    if source.opcode != "G_BUILD_VECTOR":
        return False
    part = moves.function.definition(source.uses[lane.number])
    return part is not None and part.opcode == "G_IMPLICIT_DEF"


def escaping(hazards: Hazards, moved: Iterable[str], quiet: Container[Use]) -> set[str]:
    """Of the results of some moves, those whose original bits are read by more than `quiet`."""
    function = hazards.function
    moves = dict.fromkeys(function.definitions[register] for register in moved)
    loud: dict[str, None] = {}
    readers = dict.fromkeys(user for m in moves for name in m.defs for user in function.users(name))
    for user in readers:
        if not user.form.is_plain:
            loud.update(dict.fromkeys(user.reads))
        elif not user.opcode.startswith("DBG_"):
            loud.update((name, None) for i, name in enumerate(user.uses) if (user, i) not in quiet)
    pending = list(loud)
    found: set[str] = set()
    while pending:
        move = function.definitions.get(pending.pop())
        if move in moves and move.defs[0] not in found:
            found.update(move.defs)
            pending += move.uses
    return found


class Planner:
    def __init__(self, hazards: Hazards, positions: Positions, *, packs_halves: bool) -> None:
        self._hazards, self._function, self._positions = hazards, hazards.function, positions
        self._packs_halves = packs_halves
        self._flows: dict[Piece, _Flow] = {}
        self._escaping: set[str] = set()
        self._existing: dict[str, Instruction | None] = {}
        self._literals: dict[str, bool] = {}

    def plan(self, demands: dict[Use, list[Lane]], *, through_moves: bool = True) -> Plan:
        """`demands` gives, for operands that must be quiet, the lanes that may not be."""
        self._trace(demands, through_moves)
        flows = self._flows
        quiet = frozenset(demands).union(*(flow.uses for flow in flows.values()))
        moved = (piece.register for piece, flow in flows.items() if flow.inputs)
        self._escaping = escaping(self._hazards, moved, quiet)
        cut = {piece for network in self._networks() for piece in self._cut(network)}

        plan = Plan(frozenset(demands))
        pending = [(use, self._piece(lane)) for use, lanes in demands.items() for lane in lanes]
        seen = set()
        for use, piece in pending:
            plan.uses.setdefault(piece.register, {})[use] = None
            if piece not in seen:
                seen.add(piece)
                if piece in cut or not flows[piece].inputs:
                    plan.cuts.setdefault(piece.register, []).append(piece.number)
                else:
                    plan.carried[piece.register] = None
                    pending += flows[piece].inputs
        for register in plan.cuts:
            uses = plan.uses[register]
            if register not in plan.carried and (shared := self._shared(register, uses)):
                plan.existing[register], uses = shared, {**uses, Use(shared, 0): None}
            plan.positions[register] = self._positions.best(register, uses)
        return plan

    def _piece(self, lane: Lane) -> Piece:
        size = piece_size(self._function.types[lane.register], self._packs_halves)
        return Piece(lane.register, lane.number // size)

    def _flow(self, lane: Lane) -> _Flow:
        return self._flows.setdefault(self._piece(lane), _Flow())

    def _trace(self, demands: dict[Use, list[Lane]], through_moves: bool) -> None:
        for use, lanes in demands.items():
            for flow in map(self._flow, lanes):
                flow.uses[use], flow.is_sink = None, True
        pending = list(dict.fromkeys(lane for lanes in demands.values() for lane in lanes))
        seen = set(pending)
        for lane in pending:
            flow = self._flow(lane)
            arrivals = self._arrivals(lane) if through_moves else []
            flow.is_source |= not arrivals
            for use, input in arrivals:
                flow.inputs[use, self._piece(input)] = self._flow(input).uses[use] = None
                if input not in seen:
                    seen.add(input)
                    pending.append(input)
        for flow in self._flows.values():
            if flow.is_source:
                flow.inputs.clear()

    def _arrivals(self, lane: Lane) -> list[tuple[Use, Lane]]:
        move = self._function.definitions[lane.register]
        inputs = self._hazards.inputs(lane)
        if not inputs or self._is_literal(lane.register) or self._spoils_a_flush(move):
            return []
        arrivals = ((Use(move, each.position), each.lane) for each in inputs)
        return [(use, input) for use, input in arrivals if self._positions.is_reached(use)]

    def _spoils_a_flush(self, move: Instruction) -> bool:
        """A subnormal flushed to +0 and then negated is not one negated and then flushed."""
        format = self._function.types[move.defs[0]].float_format
        if format is None or move.opcode not in ("G_FNEG", "G_FCOPYSIGN"):
            return False
        mode = self._hazards.facts.env.denormals(format)
        return Flush.POSITIVE_ZERO in mode.inputs + mode.outputs

    def _is_literal(self, register: str) -> bool:
        if register not in self._literals:
            self._literals[register] = is_literal(self._hazards, register)
        return self._literals[register]

    def _shared(self, register: str, uses: Iterable[Use]) -> Instruction | None:
        """The input's own canonicalize of the register, if it can serve without entering a loop."""
        if register not in self._existing:
            plain = (
                user
                for user in self._function.users(register)
                if user.opcode == "G_FCANONICALIZE" and not user.flags and not user.undef_uses
                if self._positions.is_reached(Use(user, 0))
            )
            self._existing[register] = next(plain, None)
        existing, positions = self._existing[register], self._positions
        if existing is None or self._is_literal(register):
            return None
        together = positions.best(register, [*uses, Use(existing, 0)])
        apart = max(map(positions.depth, (existing.block, positions.best(register, uses).block)))
        return existing if positions.depth(together.block) <= apart else None

    def _networks(self) -> Iterator[list[Piece]]:
        """The groups of pieces that must be decided together."""
        moved = {piece: flow for piece, flow in self._flows.items() if flow.inputs}
        if not moved:
            return
        import networkx as nx

        inputs = {piece: self._undecided_inputs(flow) for piece, flow in moved.items()}
        graph: nx.Graph[Piece] = nx.Graph(inputs)
        order = {piece: place for place, piece in enumerate(self._flows)}
        for network in nx.connected_components(graph):
            yield sorted(network, key=order.__getitem__)

    def _undecided_inputs(self, flow: _Flow) -> list[Piece]:
        """A source that is itself an operand has to be cut, and so is free to its other users."""
        flows = self._flows
        pieces = dict.fromkeys(piece for _, piece in flow.inputs)
        return [piece for piece in pieces if flows[piece].inputs or not flows[piece].is_sink]

    def _cut(self, network: list[Piece]) -> list[Piece]:
        numbers = {piece: number for number, piece in enumerate(network)}
        depths = [self._depth(piece) for piece in network]
        outermost = min(depths)
        nodes = []
        for piece, depth in zip(network, depths, strict=True):
            flow, source = self._flows[piece], self._function.definitions[piece.register]
            inputs = tuple(numbers[input] for input in self._undecided_inputs(flow))
            twin = _TWINS.get(source.opcode, 0) if piece.register in self._escaping else 0
            twin *= _TRIPS ** max(self._positions.depth(source.block) - outermost, 0)
            cost = self._price(piece, source) * _TRIPS ** (depth - outermost)
            nodes.append(Node(inputs, flow.is_sink, cost, twin, not flow.inputs))
        return [network[number] for number in cheapest_cut(tuple(nodes))]

    def _depth(self, piece: Piece) -> int:
        uses = self._flows[piece].uses
        return self._positions.depth(self._positions.best(piece.register, uses).block)

    def _price(self, piece: Piece, source: Instruction) -> int:
        uses = self._flows[piece].uses
        if source.opcode == "G_IMPLICIT_DEF" and any(use.user.is_phi for use in uses):
            # A phi of undef takes no instruction, but one of zero takes a move for each word.
            return _MOVE * max(self._function.types[piece.register].width // 32, 1)
        if self._is_literal(piece.register):
            return _CONSTANT
        if self._shared(piece.register, uses):
            return 0
        return _CANONICALIZE + _AT_A_JOIN * source.is_phi
