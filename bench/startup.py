"""What importing paceline and taking a first permit add to a program."""

import subprocess
import sys
from statistics import median

PROBE = """
import resource, sys, time
def peak_mb():
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # Linux's ru_maxrss includes the parent's peak from before exec.
    return next(int(l.split()[1]) for l in open("/proc/self/status") if "VmHWM" in l) * 1024 / 1e6
before, started = peak_mb(), time.perf_counter()
{code}
print((time.perf_counter() - started) * 1000, peak_mb() - before)
"""
CASES = {
    "import paceline": "import paceline",
    "import, Governor() and a first permit": (
        "import paceline\nwith paceline.Governor().permit('binance', 'GET', '/api/v3/time'): pass"
    ),
    "import pyrate_limiter": "import pyrate_limiter",
}


def main():
    for name, code in CASES.items():
        command = [sys.executable, "-c", PROBE.format(code=code)]
        runs = [subprocess.check_output(command).split() for _ in range(11)]
        milliseconds, megabytes = (median(map(float, column)) for column in zip(*runs, strict=True))
        print(f"{name:44}{milliseconds:8.1f} ms {megabytes:6.1f} MB")
