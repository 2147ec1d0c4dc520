"""A job as ringsim predicts it, and how a framework's reading of its settings is compared with that."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

SCENARIOS = Path(__file__).parents[2] / "scenarios"
Facts = dict[str, Any]

# Settings round a sequence up to what the framework can split. A plan's longest context is itself good to 1%.
MOST_PADDING = 0.01
# The keys that a resolved scenario and its preset may both leave out.
SOFTWARE_DEFAULTS = {
    "shard_group": 0,
    "lora_rank": 0,
    "offload": [],
    "overlap_tensor": False,
    "weight_bits": "auto",
    "optimizer": "adamw",
    "dispatch_sms": "auto",
}


def preset(kind: str, name: str) -> Facts:
    return yaml.safe_load((SCENARIOS / kind / f"{name}.yaml").read_text())


@dataclass(frozen=True)
class Job:
    framework: str
    model_name: str
    gpus: int
    step_s: float
    predicted: Facts
    environment: dict[str, str]
    settings: list[str]
    unmatched: list[str]

    @property
    def model(self) -> Facts:
        return preset("models", self.model_name)


def job_of(result: Facts) -> Job:
    scenario, launch = result["scenario"], result["launch"]
    layout, workload, framework = scenario["layout"], scenario["workload"], scenario["software"]["base"]
    software = SOFTWARE_DEFAULTS | preset("software", framework) | scenario["software"]
    predicted = software | layout | workload
    replicas = layout["data"] * layout["ring"] * layout["ulysses"]
    predicted["shard_group"] = (software["shard_group"] or replicas) if software["zero"] > 0 else 1
    predicted["context"] += result["padding_tokens"]
    predicted["overlap_tensor"] &= layout["tensor"] > 1
    predicted["packed"] = "documents" in workload and not workload.get("padded")
    predicted["overlap_dispatch"] &= layout["expert"] > 1
    if layout["expert"] * layout["expert_tensor"] == 1:
        predicted["dispatcher"] = "all_to_all"
    predicted["context_by_sample"] &= predicted["packed"] and layout["ring"] * layout["ulysses"] > 1
    if software["recompute"] == "none":
        predicted["recompute_layers"] = 0
    environment = dict(variable.split("=", 1) for variable in launch["environment"])
    step_s = result["step_time_s"]
    return Job(
        framework,
        scenario["model"],
        scenario["gpus"],
        step_s,
        predicted,
        environment,
        launch["settings"],
        launch["unmatched"],
    )


def predict(ringsim: Path, arguments: list[str]) -> list[Job]:
    """The jobs that fit, of a `run` or of a `plan` at a usable pace and at its longest contexts."""
    outcome = subprocess.run([ringsim, *arguments, "--json"], capture_output=True, text=True)
    if outcome.returncode not in (0, 1):  # 1 says that nothing fits
        raise ValueError(outcome.stderr.strip())
    result = json.loads(outcome.stdout)
    rows = [*result.get("usable_rows", []), *result.get("rows", [result])]
    scenarios = {json.dumps(row["scenario"]): row for row in rows if row.get("fits")}
    return [job_of(row) for row in scenarios.values()]


def differences(job: Job, launched: Facts) -> list[str]:
    found = []
    for name, value in launched.items():
        if name == "timeout_s":
            wanted, agrees = f"a step of {job.step_s:.0f} s", value > 2 * job.step_s
        elif name == "context":
            wanted = job.predicted[name]
            agrees = 0 <= value / job.predicted[name] - 1 <= MOST_PADDING
        else:
            wanted = job.predicted[name]
            agrees = value == wanted
        if not agrees:
            found.append(f"{name} is {value}, but the prediction has {wanted}")
    return found
