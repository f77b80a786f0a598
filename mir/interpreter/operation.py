"""One instruction, decoded: what a kernel may know, and how it makes choices."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NoReturn

import attrs

from mir.environment import BooleanContents, Environment
from mir.errors import MirError
from mir.floats import FloatFormat
from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter.choices import HARDWARE, Choice, Chooser, Decision, explore
from mir.interpreter.floating import WIDE_FORMATS
from mir.interpreter.lifting import Compute, lift
from mir.interpreter.registers import type_of
from mir.interpreter.registry import SEMANTICS, Semantics
from mir.interpreter.undef import Undef
from mir.interpreter.values import Value, ones
from mir.llt import LLT
from mir.operands import BlockRef, Immediate, IntLiteral, Operand, Predicate

if TYPE_CHECKING:
    from mir.interpreter.machine import Machine

_USUAL = Environment()


@attrs.define
class Running:
    """What changes from run to run. All the operations of a program share one."""

    chooser: Chooser = HARDWARE
    choices: list[Decision] = attrs.Factory(list)
    machine: Machine | None = None
    stopped_at: Instruction | None = None


class Operation:
    """An opcode or intrinsic with its types, immediates, flags and environment.

    `formats` and `operand_formats` say how lanes read as floats, where the types do not.
    """

    def __init__(
        self,
        name: str,
        types: Sequence[LLT],
        operand_types: Sequence[LLT],
        env: Environment = _USUAL,
        immediates: Sequence[Operand] = (),
        flags: Sequence[str] = (),
        *,
        formats: Sequence[FloatFormat | None] | None = None,
        operand_formats: Sequence[FloatFormat | None] | None = None,
        vscale: int = 1,
    ) -> None:
        self.name, self.env, self.vscale = name, env, vscale
        self.immediates, self.flags = tuple(immediates), tuple(flags)
        self.types = [scaled(type, vscale) for type in types]
        self.operand_types = [scaled(type, vscale) for type in operand_types]
        self.formats = formats or [type.float_format for type in types]
        self.operand_formats = operand_formats or [type.float_format for type in operand_types]
        self.function: Function | None = None
        self.instruction: Instruction | None = None
        self.running = Running()
        self.site = ""
        self._parts: dict[str, Compute] = {}
        if types:
            self.type, self.width = self.types[0], types[0].width

    @classmethod
    def of(
        cls,
        function: Function,
        instruction: Instruction,
        env: Environment | None = None,
        vscale: int = 1,
    ) -> Operation:
        """Decodes an instruction. A phi becomes a copy of whichever value comes in."""
        defs, uses = instruction.defs, instruction.uses[: 1 if instruction.is_phi else None]
        op = cls(
            instruction.operation,
            [type_of(function, instruction, register) for register in defs],
            [type_of(function, instruction, register) for register in uses],
            env or function.environment(),
            instruction.immediates,
            instruction.flags,
            formats=[function.operand_format(instruction, register) for register in defs],
            operand_formats=[function.operand_format(instruction, register) for register in uses],
            vscale=vscale,
        )
        op.function, op.instruction, op.site = function, instruction, defs[0] if defs else ""
        return op

    def evaluate(self, *operands: Value, chooser: Chooser = HARDWARE) -> tuple[Value, ...]:
        """The results for these operand values. May raise UndefinedBehaviour."""
        self.running.chooser = chooser
        self.running.choices.clear()
        result = self.compute(*operands)
        return (result,) if len(self.types) == 1 else tuple(result or ())

    def outcomes(self, *operands: Value, hints: Iterable[int] = ()) -> set[tuple[Value, ...]]:
        """The results under every combination of choices, as `explore` finds them."""
        return set(explore(lambda chooser: self.evaluate(*operands, chooser=chooser), hints=hints))

    @functools.cached_property
    def compute(self) -> Compute:
        """Gives the one result, or a tuple of several, with whatever chooser is running."""
        return lift(self, self.semantics, sees_undef=False)

    @property
    def semantics(self) -> Semantics:
        if self.name not in SEMANTICS:
            self.unsupported("the interpreter has no semantics for it")
        return SEMANTICS[self.name]

    def unsupported(self, cause: str) -> NoReturn:
        message = f"cannot run {self.name}: {cause}"
        if self.function is None:
            raise MirError(message)
        raise self.function.error(self.instruction, message, self.name)

    @functools.cached_property
    def format(self) -> FloatFormat:
        """That of the first result."""
        format = self.formats[0] or self.wide_format(self.width)
        return format or self.unsupported("its result is not a float")

    @functools.cached_property
    def source_format(self) -> FloatFormat:
        """That of the first operand."""
        format = self.operand_formats[0] or self.wide_format(self.operand_types[0].width)
        return format or self.unsupported("its operand is not a float")

    def wide_format(self, width: int) -> FloatFormat | None:
        """How a float operation reads 80 or 128 bits. PowerPC's may be a pair of doubles."""
        arch = self.function.target.arch if self.function else ""
        return None if arch.startswith(("ppc", "powerpc")) else WIDE_FORMATS.get(width)

    @functools.cached_property
    def predicate(self) -> str:
        first = self.immediates[0]
        return first.name if isinstance(first, Predicate) else self.unsupported("no predicate")

    @functools.cached_property
    def is_big_endian(self) -> bool:
        return self.function is not None and self.function.target.is_big_endian

    @functools.cached_property
    def generation(self) -> int:
        """6 for AMDGPU's gfx6, and so on; 0 for no such target."""
        return (self.function.target.generation or 0) if self.function else 0

    @functools.cached_property
    def block(self) -> int:
        """The number of the block that a branch names."""
        first = self.immediates[0]
        return (
            first.number if isinstance(first, BlockRef) else self.unsupported("it names no block")
        )

    def immediate(self, index: int) -> int:
        operand = self.immediates[index] if index < len(self.immediates) else None
        if isinstance(operand, IntLiteral):
            return operand.signed
        if not isinstance(operand, Immediate):
            self.unsupported("a number is missing from its operands")
        return operand.value

    def bit_count(self, index: int, least: int = 0) -> int:
        """An immediate that counts bits of the first operand."""
        count = self.immediate(index)
        if not least <= count <= self.operand_types[0].size:
            self.unsupported(f"{count} is out of range for {self.operand_types[0]}")
        return count

    def on_lanes(
        self, name: str, *, operands: int = 2, immediate: int | None = None, converts: bool = False
    ) -> Compute:
        """Another opcode, on lanes of the last operand, with this one's flags and chooser.

        It gives a lane of that operand too, unless it `converts` to a lane of the result.
        """
        if name not in self._parts:
            lane, format = self.operand_types[-1].element, self.operand_formats[-1]
            part = Operation(
                name,
                [self.type.element if converts else lane],
                [lane] * operands,
                self.env,
                () if immediate is None else (Immediate(immediate),),
                self.flags,
                formats=[self.formats[0] if converts else format],
                operand_formats=[format] * operands,
            )
            part.function, part.instruction = self.function, self.instruction
            part.running, part.site = self.running, self.site
            self._parts[name] = part.compute
        return self._parts[name]

    @property
    def machine(self) -> Machine:
        return self.running.machine or self.unsupported("it runs only as part of a function")

    @property
    def chooser(self) -> Chooser:
        """To hand to another Operation, so that its choices count as this one's."""
        return _Delegate(self)

    def note_lapse(self, cause: str) -> None:
        """Says that behaviour is undefined, though the run can go on as it likely would."""
        if self.running.machine:
            self.running.machine.note_lapse(cause)

    def pick(self, *options: int) -> int:
        """One of several allowed values. The first is what ordinary hardware gives."""
        if self.running.chooser is HARDWARE or len(set(options)) == 1:
            return options[0]
        return self.choose(Choice(self.site, tuple(dict.fromkeys(options))))

    def any_of(self, width: int, admit: Callable[[int], int], *likely: int) -> int:
        """A member of a set too large to list. `admit` maps any pattern to a member."""
        if self.running.chooser is HARDWARE:
            return likely[0]
        return self.choose(Choice(self.site, tuple(dict.fromkeys(likely)), width, admit))

    def choose(self, choice: Choice) -> int:
        value = self.running.chooser.choose(choice)
        self.running.choices.append(Decision(choice, value))
        return value

    def arbitrary(self, width: int) -> int:
        return self.any_of(width, int, 0) if width else 0

    def any_extension(self, bits: int, width: int, wider: int) -> int:
        """`bits` below, and anything above."""
        if wider <= width:
            return bits & ones(wider)
        return self.any_of(wider, lambda pattern: pattern >> width << width | bits, int(bits))

    def undefined_lane(self, width: int) -> int:
        return Undef(self.arbitrary(width), functools.partial(self.arbitrary, width))

    def undefined(self, type: LLT) -> Value:
        lanes = tuple(self.undefined_lane(type.width) for _ in range(type.lanes))
        return lanes if type.is_vector else lanes[0]

    def boolean(self, truth: bool, *, is_float: bool = False, result: int = 0) -> int:
        """A truth value, as the target spells it in the given result."""
        type = self.types[result]
        if type.width == 1:
            return truth
        contents = self.env.booleans.contents(is_vector=type.is_vector, is_float=is_float)
        if contents is BooleanContents.UNDEFINED:
            return self.any_extension(truth, 1, type.width)
        return -truth if contents is BooleanContents.ZERO_OR_ALL_ONES else truth


class _Delegate(Chooser):
    def __init__(self, op: Operation) -> None:
        self._op = op

    def choose(self, choice: Choice) -> int:
        if self._op.running.chooser is HARDWARE:
            return choice.options[0]
        return self._op.choose(attrs.evolve(choice, site=self._op.site))


def scaled(type: LLT, vscale: int) -> LLT:
    return attrs.evolve(type, lanes=type.lanes * vscale) if type.is_scalable else type
