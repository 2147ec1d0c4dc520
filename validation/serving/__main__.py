"""Prints the errors of `ringsim serving` on measured services. Each row is predicted with constants that were fitted
without its model. Exits with 1 if the targets are missed or one of their rows is refused.
"""

import argparse
import json
import math
import re
import statistics
import sys
from pathlib import Path

from .predicting import Constants, Prediction, Predictor, applies, spelled
from .rows import TARGET, Row, read_rows

ROOT = Path(__file__).resolve().parents[2]
FOLDS = Path(__file__).with_name("folds.json")
TARGETS = {"tpot_s.mean": 0.1, "ttft_s.mean": 0.2}

Pairs = list[tuple[Row, Prediction]]


def write_fit(constants: Constants, folds: dict[str, Constants]) -> None:
    for engine in ("vllm", "sglang"):
        file = ROOT / f"scenarios/software/{engine}.yaml"
        text = file.read_text()
        for name, value in constants.items():
            if applies(name, engine):
                text = re.sub(rf"(?m)^({name.split('.')[-1]}): \S+", rf"\1: {spelled(name, value)}", text)
        file.write_text(text)
    rounded = {model: {name: float(f"{value:.3g}") for name, value in fold.items()} for model, fold in folds.items()}
    FOLDS.write_text(json.dumps(rounded, indent=2) + "\n")


def errors_of(pairs: Pairs, figure: str) -> list[float]:
    return [got[figure] / row.measured_s[figure] - 1 if got else math.inf for row, got in pairs]


def cell(pairs: Pairs, figure: str) -> str:
    errors = errors_of(pairs, figure)
    sizes = sorted(map(abs, errors))
    return f"{statistics.median(sizes):.1%} / {sizes[len(sizes) * 9 // 10]:.0%} ({statistics.median(errors):+.0%})"


def print_table(title: str, groups: dict[str, Pairs], figures: list[str]) -> None:
    print(f"| {title} | Rows | Refused | {' | '.join(figures)} |\n|---|---|---|{'---|' * len(figures)}")
    for name, pairs in groups.items():
        cells = " | ".join(cell(pairs, figure) for figure in figures)
        print(f"| {name} | {len(pairs)} | {sum(not got for _, got in pairs)} | {cells} |")
    print()


def grouped(pairs: Pairs, field: str) -> dict[str, Pairs]:
    names = sorted({getattr(row, field) for row, _ in pairs})
    return {name: [pair for pair in pairs if getattr(pair[0], field) == name] for name in names}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m validation.serving", description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="holds the folder serving")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/ringsim")
    parser.add_argument("--fit", action="store_true", help="first fit the presets and folds.json again; needs NumPy")
    arguments = parser.parse_args()
    if not (arguments.data / "serving").is_dir():
        parser.error(f"{arguments.data} has no folder serving; give --data")
    rows = read_rows(arguments.data.resolve())
    targeted = [row for row in rows if row.group == TARGET]
    predict = Predictor(arguments.program)
    if arguments.fit:
        from .fit import fit

        write_fit(*fit(predict, targeted))

    folds = json.loads(FOLDS.read_text())
    pairs: Pairs = []
    for model in sorted({row.model for row in rows}):
        own = [row for row in rows if row.model == model]
        pairs += zip(own, predict(own, folds.get(model, {})), strict=True)
    groups = grouped(pairs, "group")
    print("The median / 90th percentile of the errors' size, and the median error.\n")
    print_table("Rows", groups, list(TARGETS))
    for field in ("model", "engine", "gpu"):
        print_table(TARGET, grouped(groups[TARGET], field), list(TARGETS))
    print_table(
        "With the presets' own fit", {TARGET: list(zip(targeted, predict(targeted, {}), strict=True))}, [*TARGETS]
    )
    swept = [pair for pair in pairs if "ttft_s.p99" in pair[0].measured_s]
    print_table("Percentiles", grouped(swept, "group"), list(swept[0][0].measured_s))
    is_met = all(statistics.median(map(abs, errors_of(groups[TARGET], key))) <= most for key, most in TARGETS.items())
    return 0 if is_met and all(got for _, got in groups[TARGET]) else 1


if __name__ == "__main__":
    sys.exit(main())
