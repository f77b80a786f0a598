"""Where the real code of a library function does not keep all that its operation promises.

`python -m benchmarks.ocml` holds this table to Debian's OCML 5.2.3. The entries for libdevice
come from the code of that of CUDA 13.0.
"""

from __future__ import annotations

import attrs

from mir.environment import Environment


@attrs.frozen
class Flaw:
    """A call is the function's operation, loosened in these ways."""

    operation: str = ""  # another one, which it computes instead
    flags: tuple[str, ...] = ()  # fast-math flags that it acts as if it had
    quiets: bool = True  # if not, it may return a signaling NaN as it got it
    flushes: bool = True  # if not, it may read a subnormal as it is, whatever the mode

    @property
    def gives_wrong_numbers(self) -> bool:
        """If so, no canonicalize around a call can mend it."""
        return bool(self.operation or self.flags)

    def environment(self, of_caller: Environment) -> Environment:
        env = of_caller if self.quiets else attrs.evolve(of_caller, nan_model="langref")
        return env if self.flushes else attrs.evolve(env, mode=env.mode.or_keeping_subnormals())


FLAWLESS = Flaw()


def _ocml(stems: str, types: str, flaw: Flaw) -> dict[str, Flaw]:
    return {f"__ocml_{stem}_{type}": flaw for stem in stems.split() for type in types.split()}


FLAWS = {
    # Its test for an infinity is inverted, so every finite operand gives a NaN.
    **_ocml("sin", "f16 2f16", Flaw("G_FSIN", ("afn",))),
    # They subtract two exponentials, so -0 gives +0.
    **_ocml("sinh tanh", "f16 2f16", Flaw(flags=("nsz",))),
    **_ocml("pow pown frexp", "f16 2f16", Flaw(quiets=False)),
    **_ocml("frexp", "f32 f64", Flaw(quiets=False)),
    # For a small operand they return its bits, which no instruction has flushed.
    **_ocml("fmod remainder remquo", "f16 2f16 f32 f64", Flaw(flushes=False)),
    **_ocml("sinh", "f32 f64", Flaw(flushes=False)),
    **_ocml("tanh", "f64", Flaw(flushes=False)),
    **dict.fromkeys(("__nv_fmodf", "__nv_remainderf", "__nv_remquof"), Flaw(flushes=False)),
    # It is correctly rounded only if the module asks for that, with __CUDA_PREC_SQRT.
    "__nv_sqrtf": Flaw(operation="llvm.nvvm.sqrt.approx.f"),
}
