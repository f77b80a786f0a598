"""What the proof side tells the verdict side."""

from __future__ import annotations

from collections.abc import Mapping

import attrs


@attrs.frozen
class Proof:
    """The answer to whether AFTER refines BEFORE. It is a proof if there is no `obstacle`."""

    obstacle: str = ""  # ends "not proved: ..."
    suspects: tuple[Mapping[str, int], ...] = ()  # inputs on which the two seem to differ
    # Whether the suspects come from an exact encoding of both whole functions. If so, and the
    # interpreter finds no difference on them, one of our two semantics is at fault.
    is_exact: bool = False
    method: str = "by SMT"  # follows "proved"
    notes: tuple[str, ...] = ()  # whatever the proof assumes
