import subprocess

import pytest

import mir
from benchmarks import round_trip
from tests.support import SHARED

# What llc reads or writes has no misspelling.
pytestmark = [pytest.mark.needs("llc-22"), pytest.mark.filterwarnings("error::mir.MirWarning")]

PROGRAM = """
extern int table[]; extern float other(float, int *);
float pick(float x, int n, long double *wide) {
  int slot = n; __asm__ volatile("# a; b, c" : "+r"(slot));
  for (int i = 0; i < n; i++) x = __builtin_fminf(x, other(x * 0.1f, &slot) + table[i]);
  switch (n) {
    case 1: return 2; case 2: return x; case 3: return -x;
    case 4: return x * x; case 5: x++;
  }
  return __atomic_fetch_add(table, 1, 5) ? x : 0;
}
int sum(int *p, unsigned char n) { int s = 0; while (n--) s += *p++ >> 3; return p ? s : -1; }
"""


@pytest.mark.shared
def test_llvms_own_tests():
    verdicts = round_trip.judge_all(SHARED / "llvm-tests")
    assert verdicts.keys() <= {round_trip.SAME, round_trip.NOT_LOADED}
    assert verdicts[round_trip.SAME] >= 1148


@pytest.mark.needs("clang-22")
@pytest.mark.parametrize(
    "stop", ["-stop-after=irtranslator", "-stop-after=finalize-isel", "-stop-after=livedebugvalues"]
)
@pytest.mark.parametrize(
    "triple",
    [
        "x86_64",
        "i686",
        "aarch64",
        "thumbv7-none-eabihf",
        "riscv32",
        "riscv64",
        "mipsel",
        "powerpc64le",
    ],
)
def test_other_targets_at_each_stage(triple, stop, tmp_path):
    source = PROGRAM
    if "irtranslator" in stop:  # their GlobalISel cannot all translate inline assembly
        source = source.replace('__asm__ volatile("# a; b, c" : "+r"(slot));', "")
    clang = ["clang-22", f"--target={triple}", "-O1", "-g", "-S", "-emit-llvm", "-xc", "-", "-o-"]
    ir = subprocess.run(clang, input=source.encode(), capture_output=True, check=True).stdout
    selector = ["-global-isel", "-global-isel-abort=0"] * ("irtranslator" in stop)
    path = tmp_path / "a.mir"
    subprocess.run(["llc-22", *selector, stop, "-o", path], input=ir, check=True)
    verdict = round_trip.judge(path)
    if verdict == round_trip.NOT_LOADED:  # llc cannot read all that it writes for PowerPC
        assert triple == "powerpc64le"
        assert str(mir.load(path)) == path.read_text()
    else:
        assert verdict == round_trip.SAME
