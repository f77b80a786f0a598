"""The processors that the check compiles for."""

from __future__ import annotations

from typing import NamedTuple

_AMDGPU, _AARCH64 = "amdgcn-mesa-mesa3d", "aarch64-linux-gnu"


class Machine(NamedTuple):
    triple: str
    cpu: str
    generation: int = 0  # of an AMD GPU

    @property
    def is_gpu(self) -> bool:
        return self.triple == _AMDGPU

    @property
    def flags(self) -> list[str]:
        return [f"-mtriple={self.triple}", f"-mcpu={self.cpu}"]


MACHINES = {
    machine.cpu: machine
    for machine in (
        Machine(_AMDGPU, "gfx600", 6),
        Machine(_AMDGPU, "gfx700", 7),
        Machine(_AMDGPU, "gfx803", 8),
        Machine(_AMDGPU, "gfx900", 9),
        Machine(_AMDGPU, "gfx950", 9),  # packed floats
        Machine(_AMDGPU, "gfx1030", 10),
        Machine(_AMDGPU, "gfx1100", 11),
        Machine(_AMDGPU, "gfx1150", 11),  # floats in the scalar unit
        Machine(_AMDGPU, "gfx1200", 12),
        Machine(_AARCH64, "generic"),
        Machine(_AARCH64, "cortex-a55"),  # arithmetic on halves
    )
}
