"""The rules for NVPTX."""

from __future__ import annotations

from legalizer.table import RuleSet, Table, register_target
from mir import Target


@register_target("nvptx")
def table(target: Target) -> Table:
    rules: dict[str, RuleSet] = {}
    return Table("NVPTX", rules)
