#!/usr/bin/env python3
"""Times the installed Python package against its targets, and exits 1 if it misses one."""

import statistics
import subprocess
import sys
import timeit
from functools import partial

import ringsim

MOST_IMPORT_S = 0.2
MOST_RUN_S = 0.005
LAYOUTS = [{"tensor": 8, "ring": 8}, {"tensor": 8, "ring": 4}, {"tensor": 8, "ring": 2, "pipeline": 4}]
SOFTWARE = [{}, {"software.recompute": "full", "software.zero": 3}]


def import_seconds() -> float:
    program = "import time; start = time.perf_counter(); import ringsim; print(time.perf_counter() - start)"
    return statistics.median(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(11))


def report(name: str, seconds: float, most_s: float) -> bool:
    print(f"{'ok  ' if seconds < most_s else 'MISS'} {seconds * 1e3:6.1f} ms, target {most_s * 1e3:g} ms: {name}")
    return seconds < most_s


def main() -> None:
    met = [report("import ringsim", import_seconds(), MOST_IMPORT_S)]
    for layout in LAYOUTS:
        for software in SOFTWARE:
            run = partial(
                ringsim.run, model="llama-3.1-70b", gpus=64, context="128K", set={"layout": layout, **software}
            )
            step = run()
            seconds = statistics.median(timeit.repeat(run, number=1, repeat=101))
            met.append(report(f"run with {layout | software}, {step.verdict}", seconds, MOST_RUN_S))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
