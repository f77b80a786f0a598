"""The rules of target opcodes and intrinsics, registered as a user's own would be."""

from analysis.targets import (  # noqa: F401
    aarch64,
    aarch64_intrinsics,
    amdgpu,
    amdgpu_float,
    amdgpu_graphics,
    amdgpu_lanes,
    amdgpu_packed,
    nvptx,
    riscv,
)
