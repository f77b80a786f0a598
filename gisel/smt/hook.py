"""Where users give SMT semantics. That needs no solver, so z3 is imported only when one runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from mir import FloatFormat, FPClass, MirError

if TYPE_CHECKING:
    from gisel.smt.step import Semantics, Step, Value
    from gisel.smt.terms import Term

K = TypeVar("K", bound=Callable[..., Any])

GIVEN: dict[str, Semantics] = {}
ON_CHANGE: list[Callable[[], None]] = []  # each empties a memo that rests on the semantics


class SemanticsError(MirError):
    """A user's SMT semantics is at fault, so nothing that rests on it can be shown."""


def smt_semantics(*operations: str) -> Callable[[K], K]:
    """Says for the solver what an interpreter's kernel says, so that rules for it can be proved.

    The kernel gets an `SmtOperation` and a z3 bit-vector for one lane of each operand. It returns
    one for the result, or a tuple for several. What the interpreter does around its kernel, such
    as vectors, poison, flags and denormal modes, is done around this one too.
    """

    def register(kernel: K) -> K:
        def semantics(step: Step, *operands: Value) -> list[Value]:
            from gisel.smt.given import encode

            return encode(kernel, step, operands)

        GIVEN.update(dict.fromkeys(operations, semantics))
        for forget in ON_CHANGE:
            forget()
        return kernel

    return register


class SmtOperation:
    """One lane of an instruction, as its SMT semantics sees it."""

    def __init__(self, step: Step) -> None:
        self._step, self._choices = step, 0
        self.name, self.flags, self.width = step.operation, step.flags, step.width

    @property
    def format(self) -> FloatFormat:
        """That of the first result."""
        return self._step.format

    @property
    def source_format(self) -> FloatFormat:
        """That of the first operand."""
        return self._step.operand_format

    def immediate(self, index: int) -> int:
        return self._step.number(index)

    def select(self, condition: Term, if_true: Term | int, if_false: Term | int) -> Term:
        """An integer stands for a constant as wide as the first result."""
        from gisel.smt.terms import constant, select

        values = (constant(v, self.width) if isinstance(v, int) else v for v in (if_true, if_false))
        return select(condition, *values)

    def in_classes(self, bits: Term, classes: FPClass) -> Term:
        """The condition that an operand or a result, read as a float, is in one of the classes."""
        from gisel.smt import floats

        return floats.in_classes(bits, classes, self._format_of(bits))

    def to_float(self, bits: Term) -> Term:
        """An operand as one of z3's floats, which have a single NaN."""
        from gisel.smt import floats

        return floats.decode(bits, self._format_of(bits))

    def to_bits(self, number: Term) -> Term:
        """One of z3's floats as a result. Its NaN becomes the default quiet one."""
        import z3

        from gisel.smt import floats, terms

        nan = terms.constant(self.format.quiet_nan, self.width)
        return terms.select(z3.fpIsNaN(number), nan, floats.encode(number, self.format))

    def poison_if(self, condition: Term) -> None:
        self._step.poison_if(condition)

    def undefined_if(self, condition: Term) -> None:
        """Makes running the instruction undefined behaviour under a condition."""
        self._step.undefined_if(condition)

    def arbitrary(self, width: int) -> Term:
        """Bits that the hardware is free to choose."""
        self._choices += 1
        return self._step.anything(f"choice {self._choices}", width)

    def _format_of(self, bits: Term) -> FloatFormat:
        form = self._step.form
        formats = filter(None, (*form.operand_formats, *form.formats))
        return self._step.known(next((f for f in formats if f.width == bits.size()), None))
