"""Whether a G_FCANONICALIZE of a value would change nothing."""

from __future__ import annotations

from analysis.domains.fact import Fact
from mir import Environment, FPClass


def is_canonical(fact: Fact, env: Environment, *, made_by: str | None = None) -> bool:
    """Whether the value is never an sNaN, nor a subnormal that the mode might flush.

    That arithmetic made it is no help: flushing a result is only permitted, and a minimum may
    ignore the mode. But `made_by` G_FCANONICALIZE, it is flushed already if the mode flushes.
    """
    if not fact.format or not fact.never_snan:
        return False
    if not env.denormals(fact.format).may_flush or made_by == "G_FCANONICALIZE":
        return True
    return not fact.may_be(FPClass.SUB)
