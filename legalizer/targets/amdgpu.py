"""The rules for AMDGPU."""

from __future__ import annotations

from legalizer.table import RuleSet, Table, register_target
from mir import Target


@register_target("amdgcn")
def table(target: Target) -> Table:
    rules: dict[str, RuleSet] = {}
    return Table("AMDGPU", rules)
