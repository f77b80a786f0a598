"""The rules of target opcodes and intrinsics, registered as a user's own would be."""

from analysis.targets import aarch64, amdgpu, amdgpu_float, nvptx, riscv

__all__ = ["aarch64", "amdgpu", "amdgpu_float", "nvptx", "riscv"]
