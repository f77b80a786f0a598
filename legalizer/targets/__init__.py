"""One table a target, each registered as a user's would be."""

from legalizer.targets import aarch64, amdgpu, nvptx, riscv

__all__ = ["aarch64", "amdgpu", "nvptx", "riscv"]
