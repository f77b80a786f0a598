"""Equal values as one object: memos are keyed by types and formats, and identity hashes fastest."""

from __future__ import annotations

from typing import Any, ClassVar


class Interned(type):
    """A metaclass for frozen classes whose `__reduce__` gives the class and its arguments."""

    _instances: ClassVar[dict[tuple[object, ...], object]] = {}

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        known = None if keywords else cls._instances.get((cls, arguments))
        if known is not None:
            return known
        made = super().__call__(*arguments, **keywords)
        # Keys hold only built-in values, so this is one step: two threads get the same winner.
        return cls._instances.setdefault(made.__reduce__(), made)
