"""The rules for AArch64."""

from __future__ import annotations

from legalizer.table import RuleSet, Table, register_target
from mir import Target


@register_target("aarch64")
def table(target: Target) -> Table:
    rules: dict[str, RuleSet] = {}
    return Table("AArch64", rules)
