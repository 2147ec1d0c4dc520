#!/usr/bin/env python3
"""Fits the presets' host times and sustained clocks to the published runs, and cross-validates the fit by source.

Each constant is tried at a few values, one constant at a time, and the effects on each case's log time are taken to add
up. Every error that is printed comes from a real run with the chosen values. It takes about ten minutes.
Sources marked `held_out` take no part.
"""

import argparse
import json
import math
import re
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TRAINERS = tuple(f"software/{name}" for name in ("megatron", "torchtitan", "deepspeed", "ring-flash-attn"))
WORST_COUNTED = 0.3  # log error; a run that was slow for a reason of its own pulls no harder than this
LEAST_GAIN = 2e-4  # in the mean error, for a constant to leave its first value


@dataclass(frozen=True)
class Constant:
    key: str
    files: tuple[str, ...]  # under share/ringsim
    values: tuple[str, ...]  # the first is the estimate that holds where no source says otherwise


# Host times that one source alone decides stay in a narrow range, since it may have been slow for another reason.
# Below 0.92 the H100 gains nothing in the medians, and falls further behind the best documented runs (nvidia_dgxc).
CONSTANTS = (
    Constant("sustained_clock", ("gpus/datasheets/a100",), ("1", "0.97", "0.94", "0.91", "0.88")),
    Constant("sustained_clock", ("gpus/datasheets/h100", "gpus/datasheets/h200"), ("0.95", "0.92")),
    Constant("launch_time", ("software/megatron",), ("10us", "50us", "80us", "110us")),
    Constant("tensor_overlap_cost", ("software/megatron",), ("0.2", "0")),
    Constant("tensor_overlap_cost", ("software/torchtitan",), ("0.2", "0.45", "0.7")),
    Constant("step_stall", TRAINERS, ("10ms", "30ms", "60ms")),
    Constant("gather_host_time", ("software/deepspeed",), ("2ms", "4ms", "6ms")),
    Constant("host_update_bandwidth", TRAINERS, ("40GB/s", "25GB/s", "18GB/s")),
    Constant("ring_step_stall", ("software/serving",), ("0s", "0.3ms", "0.6ms")),
)

Choice = list[int]  # an index into each constant's values
Errors = dict[str, list[float]]  # log(predicted / measured) of each source's timed cases


def write_constants(share: Path, choice: Choice) -> None:
    for constant, index in zip(CONSTANTS, choice, strict=True):
        for name in constant.files:
            file = share / f"{name}.yaml"
            line = re.compile(rf"^{constant.key}: \S+( *)", re.MULTILINE)
            old = line.search(file.read_text())
            if old is None:
                raise SystemExit(f"{file} has no line for {constant.key}")
            new = f"{constant.key}: {constant.values[index]}"
            file.write_text(line.sub(f"{new} ".ljust(len(old[0])) if old[1] else new, file.read_text()))


def log_errors(tree: Path, choice: Choice, sources: list[str]) -> Errors:
    write_constants(tree / "share/ringsim", choice)
    command = [str(tree / "bin/ringsim"), "validate", "--published", "--json", *(f"--source={s}" for s in sources)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1):
        raise SystemExit(done.returncode)
    return {
        source["name"]: [math.log1p(case["time"]["error"]) for case in source["cases"] if "time" in case]
        for source in json.loads(done.stdout)["sources"]
        if "time" in source["errors"] and not source["held_out"]
    }


def trials_of(tree: Path, start: Errors, position: int) -> list[Errors]:
    """The errors at each value of one constant. A source that its last value does not move is not run again."""
    trials: list[Errors] = []
    moved = list(start)
    for index in range(len(CONSTANTS[position].values) - 1, 0, -1):
        choice = [index if other == position else 0 for other in range(len(CONSTANTS))]
        trials.insert(0, start | log_errors(tree, choice, moved))
        moved = [source for source in moved if trials[0][source] != start[source]]
    return [start, *trials]


def fit(trials: list[list[Errors]], sources: list[str]) -> Choice:
    def source_loss(choice: Choice, source: str) -> float:
        cases = zip(
            trials[0][0][source],
            *(tried[index][source] for tried, index in zip(trials, choice, strict=True)),
            strict=True,
        )
        errors = (first + sum(error - first for error in others) for first, *others in cases)
        return statistics.fmean(min(abs(error), WORST_COUNTED) for error in errors)

    def loss(choice: Choice) -> float:
        changes = sum(index > 0 for index in choice)
        return statistics.fmean(source_loss(choice, source) for source in sources) + LEAST_GAIN * changes

    best = [0] * len(CONSTANTS)
    while True:
        neighbours = (
            [*best[:position], index, *best[position + 1 :]]
            for position, constant in enumerate(CONSTANTS)
            for index in range(len(constant.values))
        )
        better = min(neighbours, key=loss)
        if loss(better) >= loss(best):
            return best
        best = better


def median_error(errors: list[float]) -> float:
    return statistics.median(abs(math.expm1(error)) for error in errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--write", action="store_true", help="put the fitted values in the presets")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        (tree / "bin").mkdir()
        shutil.copy(arguments.build / "bin/ringsim", tree / "bin")
        shutil.copytree(arguments.build / "lib/ringsim", tree / "lib/ringsim")
        shutil.copytree(arguments.build / "share", tree / "share")
        start = log_errors(tree, [0] * len(CONSTANTS), [])
        trials = [trials_of(tree, start, position) for position in range(len(CONSTANTS))]
        best = fit(trials, list(start))
        fitted = log_errors(tree, best, [])
        folds = {source: fit(trials, [other for other in start if other != source]) for source in start}
        left_out = {source: log_errors(tree, choice, [source])[source] for source, choice in folds.items()}

    print("| Constant | Of | Estimate | Fitted | With a source left out |\n|---|---|---|---|---|")
    for position, constant in enumerate(CONSTANTS):
        owners = ", ".join(Path(name).name for name in constant.files)
        seen = ", ".join(constant.values[index] for index in sorted({choice[position] for choice in folds.values()}))
        print(f"| `{constant.key}` | {owners} | {constant.values[0]} | {constant.values[best[position]]} | {seen} |")
    print("\n| Source | Estimates | Fitted | Left out of the fit |\n|---|---|---|---|")
    rows = {source: [median_error(errors[source]) for errors in (start, fitted, left_out)] for source in start}
    rows["mean"] = [statistics.fmean(column) for column in zip(*rows.values(), strict=True)]
    for name, medians in rows.items():
        print(f"| {name} | {' | '.join(f'{median:.1%}' for median in medians)} |")
    if arguments.write:
        write_constants(arguments.build / "share/ringsim", best)  # its folders are links to the sources


if __name__ == "__main__":
    main()
