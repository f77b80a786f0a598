"""One table a target, each registered as a user's would be, and loaded when it is first used."""

from __future__ import annotations

import functools
import importlib

from legalizer.table import Table, register_target
from mir import Target

_MODULES = {"aarch64": "aarch64", "amdgcn": "amdgpu", "nvptx": "nvptx", "riscv": "riscv"}


def _stock_table(module: str, target: Target) -> Table:
    table: Table = importlib.import_module(f"{__name__}.{module}").table(target)
    return table


for _arch, _module in _MODULES.items():
    register_target(_arch)(functools.partial(_stock_table, _module))
