"""What `gisel.measure` finds."""

from __future__ import annotations

import collections
from typing import Literal, get_args

import attrs

from gisel.llc.assembly import Cost
from gisel.verify import Method, Validation
from gisel.verify.record import NOT_CHECKED
from mir.internal import printable

Compiler = Literal["gisel", "global_isel", "selection_dag"]

_TITLES = {"gisel": "gisel", "global_isel": "GlobalISel", "selection_dag": "SelectionDAG"}
_MOST_LISTED = 10


@attrs.frozen
class MeasuredFunction:
    """A cost is None where that compiler gave no code. SelectionDAG gives none for MIR."""

    file: str
    name: str
    gisel: Cost | None
    global_isel: Cost | None
    selection_dag: Cost | None
    validation: Validation | None = None  # None if it was not checked

    @property
    def growth(self) -> int:
        """How many more instructions it has than GlobalISel gives it."""
        ours, theirs = self.gisel, self.global_isel
        return ours.instructions - theirs.instructions if ours and theirs else 0

    @property
    def verdict(self) -> str:
        return self.validation.method.value if self.validation else NOT_CHECKED


@attrs.frozen
class Measurement:
    """`str` gives a table of the totals, and names the functions that need a look."""

    functions: tuple[MeasuredFunction, ...]
    notes: tuple[str, ...] = ()  # why something could not be compiled or checked

    @property
    def longer(self) -> list[MeasuredFunction]:
        """Than in GlobalISel's code, the worst first."""
        return sorted((f for f in self.functions if f.growth > 0), key=lambda f: -f.growth)

    @property
    def wrong(self) -> list[MeasuredFunction]:
        return [each for each in self.functions if each.verdict == Method.REFUTED.value]

    @property
    def verdicts(self) -> collections.Counter[str]:
        return collections.Counter(each.verdict for each in self.functions)

    def total(self, compiler: Compiler = "gisel") -> Cost | None:
        """Over the functions that have a cost in every column, so that the totals compare."""
        if compiler not in get_args(Compiler):
            raise ValueError(f"compiler must be one of {get_args(Compiler)}, not {compiler!r}")
        if compiler not in self._columns:
            return None
        return sum((getattr(each, compiler) for each in self._comparable), Cost())

    @property
    def _columns(self) -> list[Compiler]:
        return [c for c in get_args(Compiler) if any(getattr(f, c) for f in self.functions)]

    @property
    def _comparable(self) -> list[MeasuredFunction]:
        columns = self._columns
        return [each for each in self.functions if all(getattr(each, c) for c in columns)]

    def __str__(self) -> str:
        totals = [self.total(compiler) for compiler in self._columns]
        count, everything = len(self._comparable), len(self.functions)
        heading = f"{count} function" + "s" * (count != 1)
        heading += f" of {everything}" if count < everything else ""
        lines = [f"{heading:24}" + "".join(f"{_TITLES[each]:>14}" for each in self._columns)]
        for field in attrs.fields_dict(Cost):
            cells = "".join(f"{getattr(total, field):14,}" for total in totals)
            lines.append(f"{field.replace('_', ' '):24}{cells}")

        longer = self.longer
        lines.append(f"longer than GlobalISel's: {len(longer)}")
        lines += [f"  {f.file}: {f.name}: +{f.growth}" for f in longer[:_MOST_LISTED]]
        if len(longer) > _MOST_LISTED:
            lines.append(f"  and {len(longer) - _MOST_LISTED} more")
        tally = ", ".join(f"{number} {verdict}" for verdict, number in self.verdicts.most_common())
        lines.append(f"verify: {tally}")
        for each in self.wrong:
            found = each.validation and each.validation.counterexample
            lines.append(f"  {each.file}: {each.name}: {found.cause if found else each.validation}")
        return "\n".join(map(printable, [*lines, *self.notes]))
