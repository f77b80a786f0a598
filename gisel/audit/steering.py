"""Changes one input so that a run comes nearer to a block, or a register to a value.

A wish for a value is passed back through the trace, from a result to one of its operands, until it
reaches an input. No opcode is inverted by a rule of its own: likely operands are guessed, and the
interpreter says which of them give the result. So a step may be wrong, and only a run can tell.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gisel.audit.runs import Run, work_of
from gisel.audit.trace import Event, Trace
from gisel.verify.draws import Draws
from mir import Environment, FloatFormat, Function, Instruction, MirError
from mir.interpreter import Ending, Operation, UndefinedBehaviour, Value
from mir.interpreter.internal import Kind, lanes_of, ones, pack, unpack

_LONGEST_CHAIN, _TRIES = 60, 4
_SMALL = 1024
_PACKED_ID_WIDTH = 10  # AMDGPU passes the three work-item ids in one register
_WIDEST_FIELD_SEARCH = 512
_MOST_GUESSED_LANES = 256  # each of a hundred guesses would compute them all


class _Wish(NamedTuple):
    event: Event
    bits: int  # all lanes, lane 0 lowest


class Steering:
    def __init__(self, function: Function, env: Environment, draws: Draws) -> None:
        self._function, self._draws = function, draws
        self.work = 0
        self._operation = functools.cache(lambda each: Operation.of(function, each, env))
        self._distances = functools.lru_cache(16)(functools.partial(_distances_to, function))
        self._stored = {e.uses[0] for e in function.instructions() if e.opcode == "G_STORE"}

    def towards(
        self, run: Run, trace: Trace, place: Instruction, register: str, lanes: Sequence[int]
    ) -> dict[str, int] | None:
        """The run's inputs, changed so that the register may hold one of `lanes` at `place`."""
        self.work += len(trace.events) // 2
        for _ in range(_TRIES):
            wish = self._first_wish(run, trace, place, register, lanes)
            for _ in range(_LONGEST_CHAIN):
                if wish and wish.event.inputs:
                    return _granted(wish, dict(run.inputs), run.widths)
                wish = wish and self._passed_back(trace, wish)
        return None

    def _first_wish(
        self, run: Run, trace: Trace, place: Instruction, register: str, lanes: Sequence[int]
    ) -> _Wish | None:
        draws = self._draws
        if run.ending is Ending.UNDEFINED and run.stopped_at:
            culprits = [trace.latest[name] for name in run.stopped_at.reads if name in trace.latest]
            return _Wish(draws.pick(culprits[-2:]), draws.between(1, 64)) if culprits else None
        if place.block.number not in run.blocks:
            return self._detour(trace, place.block.number)
        if run.ending is Ending.STEP_LIMIT and trace.turns:
            turn = draws.pick(trace.turns[: draws.pick((8, 32))])
            return _Wish(turn.condition, int(not turn.condition.value))
        events = [event for event in trace.events if event.register == register]
        if not events:
            return None
        event, type = draws.pick((events[-1], *events[:2])), self._function.types[register]
        shift = type.width * draws.below(len(lanes_of(event.value)))
        return _Wish(
            event, self._bits(event) & ~(ones(type.width) << shift) | draws.pick(lanes) << shift
        )

    def _detour(self, trace: Trace, block: int, then: int | None = None) -> _Wish | None:
        """A branch to turn so as to come to the block, and from there perhaps to `then`."""
        distances, options = self._distances(block), []
        taken = {turn[:2] for turn in trace.turns}
        for turn in trace.turns:
            for other in self._function.cfg.successors(turn.block):
                is_wanted = (turn.block, other) == (block, then)
                if is_wanted or other in distances:
                    distance = -1 if is_wanted else distances[other]
                    if (turn.block, other) not in taken:
                        options.append((distance, turn))
        if not options:
            return None
        nearest = min(distance for distance, _ in options) + 3 * self._draws.chance(20)
        turn = self._draws.pick([turn for distance, turn in options if distance <= nearest][:4])
        return _Wish(turn.condition, int(not turn.condition.value))

    def _passed_back(self, trace: Trace, wish: _Wish) -> _Wish | None:
        event, instruction = wish.event, wish.event.instruction
        if not event.operands:
            return None
        if instruction.is_phi:
            return self._through_phi(trace, wish)
        if instruction.memory:  # it read no input, so it read what the function had stored
            earlier = trace.events[: trace.events.index(event)]
            stored = [e for e in earlier if e.register in self._stored and e.value == event.value]
            return _Wish(stored[-1], wish.bits) if stored else None
        variables = [each for each in event.operands if each.operands or each.inputs]
        if poisoned := [each for each in variables if each.value is None]:
            return _Wish(self._draws.pick(poisoned), wish.bits)
        options = list(self._solutions(wish, variables))
        if options:
            # Small numbers keep loops short, and the witness plain.
            small = [each for each in options if each.bits < _SMALL]
            options = small if small and self._draws.chance(85) else options
            chosen = self._draws.pick(options).event
            options = [each for each in options if each.event is chosen]
            if self._draws.chance(50):
                return min(options, key=lambda each: abs(each.bits - self._bits(chosen)))
            return self._draws.pick(options)
        # No one operand is enough, as in `false & false`: begin with any that differs.
        if self._bits(event) ^ wish.bits == 1 >= wish.bits and self._is_effect(instruction):
            options = [_Wish(each, int(not each.value)) for each in variables]
        else:
            options = [_Wish(each, wish.bits & ones(self._size(each))) for each in variables]
        options = [each for each in options if each.bits != self._bits(each.event)]
        return self._draws.pick(options) if options else None

    def _through_phi(self, trace: Trace, wish: _Wish) -> _Wish | None:
        phi, (source,) = wish.event.instruction, wish.event.operands
        others = [block for name, block in phi.incoming if name != source.register]
        if others and (not (source.operands or source.inputs) or self._draws.chance(25)):
            return self._detour(trace, self._draws.pick(others), phi.block.number)
        return _Wish(source, wish.bits)

    def _solutions(self, wish: _Wish, variables: Sequence[Event]) -> Iterator[_Wish]:
        """Each guess for one operand that is enough to give the wanted result."""
        event, instruction = wish.event, wish.event.instruction
        if self._is_effect(instruction) or len(event.operands) != len(instruction.uses):
            return
        if max(work_of(each.value) for each in event.operands) > _MOST_GUESSED_LANES:
            return
        position = instruction.defs.index(event.register)
        for operand in variables:
            type = self._function.types[operand.register]
            others = [self._bits(each) for each in event.operands if each is not operand]
            guesses = self._guesses(instruction, operand, others[:2], self._bits(event), wish.bits)
            for bits in dict.fromkeys(guess & ones(type.size) for guess in guesses):
                value = unpack(bits, 0, type)
                values = [value if each is operand else each.value for each in event.operands]
                result = self._evaluate(instruction, values, position)
                if pack(result, self._function.types[event.register].width) == (wish.bits, 0):
                    yield _Wish(operand, bits)

    def _guesses(
        self, user: Instruction, operand: Event, others: Sequence[int], had: int, wanted: int
    ) -> Iterator[int]:
        own, change, size = self._bits(operand), had ^ wanted, self._size(operand)
        yield from (wanted, own ^ change, own + wanted - had, own - wanted + had, -wanted, ~wanted)
        # The operation may move a field: a lane, a half, or by a shift's amount.
        fields = range(8, min(max(size, change.bit_length()), _WIDEST_FIELD_SEARCH), 8)
        for shift in (*fields, *(other for other in others if other < size)) if change > 1 else ():
            yield from (own ^ change << shift, own ^ change >> shift)
        if format := self._function.operand_format(user, operand.register):
            yield from _ordinary_floats(format) if user.operation.startswith("G_F") else ()
        for other in others:
            step = self._draws.pick((2, 5, 70))
            yield from (other, other + 1, other - 1, other + step, max(other - step, 0))
            yield from (wanted // (other or 1), wanted * other)
            yield from (own ^ change << other,) if other < size else ()

    def _evaluate(self, instruction: Instruction, values: Sequence[Value], position: int) -> Value:
        self.work += max(map(work_of, values))
        try:
            return self._operation(instruction).evaluate(*values)[position]
        except (UndefinedBehaviour, MirError):
            return None

    def _is_effect(self, instruction: Instruction) -> bool:
        registers = (*instruction.defs, *instruction.uses)
        if not all(register in self._function.types for register in registers):
            return True
        return self._operation(instruction).semantics.kind is Kind.EFFECT

    def _size(self, event: Event) -> int:
        type = self._function.types.get(event.register)
        return type.size if type else 64

    def _bits(self, event: Event) -> int:
        type = self._function.types.get(event.register)
        return pack(event.value, type.width if type else 64)[0]


@functools.cache
def _ordinary_floats(format: FloatFormat) -> list[int]:
    one, binade = format.bias << format.fraction_bits, 1 << format.fraction_bits
    return [0, one, one - binade, one + binade, one | format.sign_bit, format.quiet_nan]


def _distances_to(function: Function, block: int) -> dict[int, int]:
    import networkx as nx

    return dict(nx.single_target_shortest_path_length(function.cfg, block))


def _granted(wish: _Wish, inputs: dict[str, int], widths: Mapping[str, int]) -> dict[str, int]:
    """The inputs that the wish's event read, lowest first, take its bits."""
    bits, names = wish.bits, wish.event.inputs
    for name in names:
        width = _PACKED_ID_WIDTH if name.startswith("workitem") else widths.get(name, 0)
        inputs.pop(name, None)  # of two settings that overlap, the later one wins
        inputs[name], bits = bits & ones(width), bits >> width
    return inputs
