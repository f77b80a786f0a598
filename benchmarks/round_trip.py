"""Does llc read our print of a file exactly as it reads the original?

python -m benchmarks.round_trip DIRECTORY     such as LLVM's test/CodeGen/AMDGPU/GlobalISel
"""

import collections
import concurrent.futures
import os
import re
import subprocess
import sys
from pathlib import Path

import analysis
import mir

NOT_LOADED, SAME = "llc does not load it", "same"


def reprint(data, flags):
    """llc's own print of the MIR, or None if it refuses it."""
    command = ["llc-22", "-x", "mir", "-run-pass=none", *flags, "-o", "-"]
    quick_to_fail = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}
    done = subprocess.run(command, input=data, capture_output=True, env=quick_to_fail, timeout=300)
    if done.returncode:
        return None
    # It prints unnamed metadata by its address in memory, which differs from run to run.
    numbers = {}
    return re.sub(
        rb"<0x\w+>", lambda at: b"<%d>" % numbers.setdefault(at[0], len(numbers)), done.stdout
    )


def judge(path):
    original = path.read_bytes()
    run_line = re.search(r"RUN:((?:.*\\\n)*.*)", original.decode(errors="replace"))
    wanted = r"(?<!\S)--?(mtriple|march|mcpu|mattr)[= ]\"?([^\s\"]+)"
    flags = [
        f"-{key}={value}" for key, value in re.findall(wanted, run_line[1] if run_line else "")
    ]
    expected = reprint(original, flags)
    if expected is None:
        return NOT_LOADED
    try:
        module = mir.load(path)
    except mir.MirError as error:
        return str(error)
    for function in module:
        facts = analysis.analyze(function)
        for register in function.types:
            facts.known_bits(register)
    prints = {"kept": str(module), "afresh": module.text(comments=False, afresh=True)}
    for how, text in prints.items():
        data = text.encode(errors="surrogateescape")
        if data != original and reprint(data, flags) != expected:
            return f"{path}: llc reads it differently when printed {how}"
    return SAME


def judge_all(directory):
    """How many files got each verdict."""
    with concurrent.futures.ProcessPoolExecutor() as pool:
        paths = sorted(Path(directory).rglob("*.mir"))
        return collections.Counter(pool.map(judge, paths, chunksize=16))


if __name__ == "__main__":
    verdicts = judge_all(sys.argv[1])
    for verdict, count in verdicts.most_common():
        print(f"{count:5} {verdict}")
    sys.exit(bool(verdicts.keys() - {NOT_LOADED, SAME}))
