"""What each operation computes. Importing a module here files its kernels in the registry."""

from mir.interpreter.opcodes import (  # noqa: F401
    aarch64,
    aarch64_intrinsics,
    amdgpu,
    amdgpu_division,
    amdgpu_graphics,
    amdgpu_lanes,
    amdgpu_lowered,
    amdgpu_packed,
    approximate,
    control,
    floats,
    integer,
    memory,
    minmax,
    moves,
    nvptx,
    reductions,
    riscv,
    threads,
)
