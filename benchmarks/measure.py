"""The CPU time and peak memory of a command."""

import os
import subprocess
import sys
import tempfile
from typing import NamedTuple

GISEL = [sys.executable, "-m", "gisel"]

# A child's peak memory counts from its parent's at the fork, so a small process starts it.
_LAUNCHER = """
import os, sys
child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ)
_, status, usage = os.wait4(child, 0)
with open(sys.argv[1], "w") as report:
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=report)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(*commands: list[object], repeats: int = 1) -> list[Cost]:
    """Each command's least cost. They take turns, so that a busy moment hits them alike.

    What they print goes to a file.
    """
    rounds = [[_once(command) for command in commands] for _ in range(repeats)]
    return [Cost(*map(min, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def _once(command: list[object]) -> Cost:
    # As installed: modules are compiled once, and output is buffered.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    with tempfile.NamedTemporaryFile("r") as report, tempfile.TemporaryFile() as file:
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, report.name, *map(str, command)]
        if subprocess.run(launcher, stdout=file, stderr=file, env=environment).returncode:
            raise SystemExit(f"failed: {' '.join(map(str, command))}")
        return Cost(*map(float, report.read().split()))
