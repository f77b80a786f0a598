"""What each operation computes. Importing a module here files its kernels in the registry."""

from mir.interpreter.opcodes import (  # noqa: F401
    aarch64,
    amdgpu,
    amdgpu_division,
    amdgpu_lowered,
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
