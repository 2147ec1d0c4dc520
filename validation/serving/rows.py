"""The measured rows, each as the scenario that a user would write for it."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Scenario = dict[str, Any]

DEEPSEEK_EXPERTS = 256
NODE_GPUS = 8
PRECISIONS = {"fp8": "fp8", "nvfp4": "fp4"}  # the other formats are the checkpoint's own


@dataclass(frozen=True)
class Row:
    group: str
    model: str
    gpu: str
    scenario: Scenario
    measured_s: dict[str, float]  # by figure, such as "ttft_s.mean"

    @property
    def engine(self) -> str:
        return str(self.scenario["software"]["base"])


TARGET = "vLLM and SGLang"
UNKNOWN = "vLLM and SGLang, speculation unknown"


def cluster_of(gpu: str) -> str:
    return f"{gpu}-nvl72" if gpu.startswith("gb") else f"dgx-{gpu}"


def layout_of(row: dict[str, str], side: str, has_experts: bool) -> Scenario:
    tensor, data, expert = (int(row[side + key]) for key in ("tp", "dp", "ep"))
    if not has_experts:
        return {"tensor": tensor}
    return {"tensor": tensor, "expert": expert, "expert_tensor": tensor * data // expert}


def group_of(row: dict[str, str]) -> str | None:
    engine = "TensorRT-LLM" if row["engine"] == "trtllm" else "SGLang"
    if row["speculation"] == "none":
        if row["mode"] == "disaggregated":
            return f"{engine}, separate pools"
        return engine if row["engine"] == "trtllm" else TARGET
    # NVIDIA's rows do not say, but none of their models has a layer that drafts.
    if row["source"] == "NVIDIA" and row["mode"] == "aggregated":
        return f"{engine}, speculation unknown" if row["engine"] == "trtllm" else UNKNOWN
    return None


def scenario_of(row: dict[str, str], data: Path) -> Scenario:
    config = row["config"]
    has_experts = not config.startswith(("llama", "qwen3-32b"))
    software: Scenario = {"base": "sglang" if row["engine"] == "sglang" else "vllm"}  # TensorRT-LLM mixes as vLLM does
    if row["kv_dtype"] == "fp8":
        software["kv_cache"] = "fp8"
    if row["token_budget"]:
        software["token_budget"] = int(row["token_budget"])
    scenario = {
        "model": str(file) if (file := data / "models-2026" / config).exists() else config.removesuffix("-fp8.json"),
        "cluster": cluster_of(row["gpu"]),
        "gpus": int(row["gpus"]),
        "layout": layout_of(row, "", has_experts),
        "workload": {"precision": PRECISIONS.get(row["weights"], "bf16")},
        "software": software,
        "traffic": {
            "prompt": int(row["input_tokens"]),
            "output": int(row["output_tokens"]),
            "shortest": float(row["min_length_ratio"] or 1),
            "concurrency": int(row["concurrency"]),
        },
    }
    if row["mode"] == "disaggregated":
        gpus = int(row["prefill_tp"]) * int(row["prefill_dp"]) * int(row["prefill_workers"])
        if config == "deepseek-v3" and DEEPSEEK_EXPERTS % (ranks := int(row["ep"])):
            # The engine fills the ranks up with copies of experts.
            scenario["model"] = {"base": config, "experts": -(-DEEPSEEK_EXPERTS // ranks) * ranks}
        if config == "deepseek-v3":
            software["kv_cache"] = "fp8"  # as in each of its rows that says
        if int(row["ep"]) > NODE_GPUS:
            software["dispatcher"] = "deepep"  # the rows do not say which library carries their tokens
        scenario["prefill_pool"] = {"gpus": gpus, "layout": layout_of(row, "prefill_", has_experts)}
    return scenario


def table(file: Path) -> list[dict[str, str]]:
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines))


def main_rows(data: Path) -> Iterator[Row]:
    for row in table(data / "serving/serving.csv"):
        if group := group_of(row):
            measured = {f"{figure}_s.mean": float(row[f"{figure}_ms"]) / 1e3 for figure in ("ttft", "tpot")}
            yield Row(group, row["model"], row["gpu"], scenario_of(row, data), measured)


def swept_rows(data: Path) -> Iterator[Row]:
    """The one source with percentiles."""
    for row in table(data / "serving/gpt-oss-120b-h200.csv"):
        scenario = {
            "model": "gpt-oss-120b",
            "cluster": "dgx-h200",
            "gpus": 1,
            "layout": {"tensor": 1},
            "software": {"base": "vllm", "token_budget": int(row["max_num_batched_tokens"])},
            "traffic": {
                "prompt": int(row["isl"]),
                "output": int(row["osl"]),
                "shortest": float(row["range_ratio"]),
                "concurrency": int(row["max_concurrency"]),
            },
        }
        measured = {
            f"{figure}_s.{ours}": float(row[f"{theirs}_{figure}_ms"]) / 1e3
            for figure in ("ttft", "tpot")
            for ours, theirs in (("mean", "mean"), ("p50", "median"), ("p99", "p99"))
        }
        yield Row("vLLM 0.22 on one H200", "gpt-oss-120b", "h200", scenario, measured)


def a100_rows(data: Path) -> Iterator[Row]:
    """Their lengths are uniform from one token. Each row's are scaled to the means that it reports."""
    for row in table(data / "serving/llama-70b-a100.csv"):
        requests = int(row["Successful requests"])
        scenario = {
            "model": "llama-3.1-70b",
            "cluster": "dgx-a100",
            "gpus": int(row["tp"]),
            "layout": {"tensor": int(row["tp"])},
            "software": {"base": "sglang"},
            "traffic": {
                "prompt": 2 * int(row["Total input tokens"]) // requests,
                "output": 2 * int(row["Total generated tokens"]) // requests,
                "shortest": 0.002,
                "concurrency": int(row["concurrency"]),
                "requests": requests,
            },
        }
        measured = {f"{figure}_s.mean": float(row[f"Mean {figure.upper()} (ms)"]) / 1e3 for figure in ("ttft", "tpot")}
        yield Row("SGLang on eight A100s", "Llama-3.3-70B", "a100", scenario, measured)


def read_rows(data: Path) -> list[Row]:
    return [*main_rows(data), *swept_rows(data), *a100_rows(data)]
