"""Runs `ringsim serving` on rows."""

import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .rows import Row

Constants = dict[str, float]  # by software key, or by ENGINE.KEY; times are in seconds
Prediction = dict[str, float]  # as Row.measured_s; empty if the row is refused


def applies(name: str, engine: str) -> bool:
    return "." not in name or name.startswith(f"{engine}.")


def spelled(name: str, value: float) -> str | float:
    if not name.endswith("time"):
        return float(f"{value:.3g}")
    return f"{1e3 * value:.3g}ms" if value >= 1e-4 else f"{1e6 * value:.3g}us"


def scenario_text(row: Row, constants: Constants) -> str:
    own = {name.split(".")[-1]: spelled(name, value) for name, value in constants.items() if applies(name, row.engine)}
    return json.dumps({**row.scenario, "software": {**row.scenario["software"], **own}})


class Predictor:
    def __init__(self, program: Path) -> None:
        self.program = program
        self.results: dict[str, Prediction] = {}  # many rows repeat a scenario

    def run(self, text: str) -> Prediction:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            file.write(text)
            file.flush()
            done = subprocess.run([self.program, "serving", file.name, "--json"], capture_output=True, check=False)
        if done.returncode != 0:
            return {}
        result = json.loads(done.stdout)
        return {f"{key}.{figure}": value for key in ("ttft_s", "tpot_s") for figure, value in result[key].items()}

    def __call__(self, rows: list[Row], constants: Constants) -> list[Prediction]:
        texts = [scenario_text(row, constants) for row in rows]
        new = list(set(texts) - self.results.keys())
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            self.results.update(zip(new, pool.map(self.run, new), strict=True))
        return [self.results[text] for text in texts]
