#!/usr/bin/env python3
"""Fits the presets' host times and sustained clocks to the published runs, and cross-validates the fit by source.

Each constant is tried at a few values, one constant at a time, and the effects on each case's log time are taken to add
up. With --write, the presets get the fit to all sources, and each source gets, as `refit`, what differs in the fit
without it. `ringsim validate --published` then shows the errors of both. It takes about five minutes.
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
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TRAINERS = tuple(f"software/{name}" for name in ("megatron", "torchtitan", "deepspeed", "ring-flash-attn"))
WORST_COUNTED = 0.3  # log error; a run that was slow for a reason of its own pulls no harder than this
LEAST_GAIN = 2e-4  # in the mean error, for a constant to leave its first value


@dataclass(frozen=True)
class Constant:
    key: str
    files: tuple[str, ...]  # under share/ringsim
    values: tuple[str, ...]  # the first is the estimate that holds where no source says otherwise


# Each list reaches past its fitted value on both sides, unless that is a bound, as 0 is for a cost.
CONSTANTS = (
    Constant("sustained_clock", ("gpus/datasheets/a100",), ("1", "0.97", "0.94", "0.91", "0.88", "0.85")),
    Constant("sustained_clock", ("gpus/datasheets/h100", "gpus/datasheets/h200"), ("0.95", "0.92", "0.89", "0.86")),
    Constant("call_time", ("software/megatron",), ("100us", "70us", "130us", "160us", "200us")),
    Constant("tensor_overlap_cost", ("software/megatron",), ("0.2", "0", "0.4")),
    Constant("tensor_overlap_cost", ("software/torchtitan",), ("0.2", "0.45", "0.7", "0.9")),
    Constant("step_stall", TRAINERS, ("10ms", "30ms", "60ms", "100ms")),
    Constant("gather_host_time", ("software/deepspeed",), ("2ms", "1ms", "4ms", "6ms")),
    Constant("host_update_bandwidth", TRAINERS, ("40GB/s", "25GB/s", "18GB/s")),
    Constant("ring_step_stall", ("software/serving",), ("0s", "0.3ms", "0.6ms", "0.9ms", "1.2ms")),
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


def write_refit(file: Path, fitted: Choice, fold: Choice) -> None:
    changes: dict[str, list[str]] = {}
    for constant, index, fold_index in zip(CONSTANTS, fitted, fold, strict=True):
        for preset in map(Path, constant.files if fold_index != index else ()):
            section = "software" if preset.parts[0] == "software" else "cluster.gpu"
            changes.setdefault(preset.name, []).append(f"{section}.{constant.key}: {constant.values[fold_index]}")
    lines = "".join(f"  {preset}: {{{', '.join(settings)}}}\n" for preset, settings in changes.items())
    text = re.sub(r"^refit:\n(  .*\n)*", "", file.read_text(), flags=re.MULTILINE)
    file.write_text(text.replace("\nrecorded:", f"\nrefit:\n{lines}recorded:") if lines else text)


def timed_sources(tree: Path, choice: Choice, sources: list[str]) -> list[dict[str, Any]]:
    write_constants(tree / "share/ringsim", choice)
    command = [str(tree / "bin/ringsim"), "validate", "--published", "--json", *(f"--source={s}" for s in sources)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1):
        raise SystemExit(done.returncode)
    return [source for source in json.loads(done.stdout)["sources"] if "time" in source["errors"]]


def log_errors(sources: list[dict[str, Any]]) -> Errors:
    return {
        source["name"]: [math.log1p(case["time"]["error"]) for case in source["cases"] if "time" in case]
        for source in sources
    }


def trials_of(tree: Path, start: Errors, position: int) -> list[Errors]:
    """The errors at each value of one constant. A source that its last value does not move is not run again."""
    trials: list[Errors] = []
    moved = list(start)
    for index in range(len(CONSTANTS[position].values) - 1, 0, -1):
        choice = [index if other == position else 0 for other in range(len(CONSTANTS))]
        trials.insert(0, start | log_errors(timed_sources(tree, choice, moved)))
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--write", action="store_true", help="put the fitted values in the presets and sources")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        (tree / "bin").mkdir()
        shutil.copy(arguments.build / "bin/ringsim", tree / "bin")
        shutil.copytree(arguments.build / "lib/ringsim", tree / "lib/ringsim")
        shutil.copytree(arguments.build / "share", tree / "share")
        first = [0] * len(CONSTANTS)
        for file in (tree / "share/ringsim/published").glob("*.yaml"):
            write_refit(file, first, first)
        sources = timed_sources(tree, first, [])
        start = log_errors(sources)
        trials = [trials_of(tree, start, position) for position in range(len(CONSTANTS))]

    publishers = {source["name"]: source["publisher"] for source in sources}
    best = fit(trials, list(start))
    folds = {name: fit(trials, [other for other in start if publishers[other] != publishers[name]]) for name in start}
    print("| Constant | Of | Estimate | Tried | Fitted | With a source left out |\n|---|---|---|---|---|---|")
    for position, constant in enumerate(CONSTANTS):
        owners = ", ".join(Path(name).name for name in constant.files)
        seen = ", ".join(constant.values[index] for index in sorted({choice[position] for choice in folds.values()}))
        tried = ", ".join(constant.values[1:])
        cells = (f"`{constant.key}`", owners, constant.values[0], tried, constant.values[best[position]], seen)
        print(f"| {' | '.join(cells)} |")
    unfitted = statistics.fmean(source["errors"]["time"]["median_error"] for source in sources)
    print(f"\nWith the estimates, the median errors average {unfitted:.1%}.")
    if arguments.write:
        write_constants(arguments.build / "share/ringsim", best)  # its folders are links to the sources
        for name, fold in folds.items():
            write_refit(arguments.build / f"share/ringsim/published/{name}.yaml", best, fold)


if __name__ == "__main__":
    main()
