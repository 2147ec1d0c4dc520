"""The training job that a case's scenario describes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

MODEL_PRESETS = Path(__file__).parents[2] / "scenarios" / "models"
COUNT_SUFFIXES = {"K": 2**10, "M": 2**20}


@dataclass(frozen=True)
class Job:
    """The fields are the scenario's keys. The model and the software stay mappings, since drivers differ in need."""

    model: dict[str, Any]  # the preset's keys, with the case's overrides
    model_name: str
    software: dict[str, Any]  # only what the case sets; the rest is the framework's default
    gpus: int
    context: int
    batch: int
    micro_batch: int
    precision: str = "bf16"
    routing: str = "balanced"
    tensor: int = 1
    ulysses: int = 1
    ring: int = 1
    pipeline: int = 1
    virtual_stages: int = 1
    stage_layers: list[int] | None = None
    expert: int = 1
    expert_tensor: int = 1
    exchange: str | None = None

    @property
    def context_ranks(self) -> int:
        return self.ring * self.ulysses

    @property
    def data(self) -> int:
        return self.gpus // (self.tensor * self.context_ranks * self.pipeline)

    @property
    def micro_batches(self) -> int:
        return self.batch // (self.data * self.micro_batch)

    @property
    def local_context(self) -> int:
        """The tokens of one sequence on one context rank."""
        return self.context // self.context_ranks


def read_count(count: int | str) -> int:
    return count if isinstance(count, int) else int(count[:-1]) * COUNT_SUFFIXES[count[-1]]


def read_job(scenario: dict[str, Any]) -> Job:
    """Raises TypeError for a key of the workload or layout that no driver would honour."""
    model = scenario["model"]
    overrides = {"base": model} if isinstance(model, str) else dict(model)
    name = overrides.pop("base")
    workload = scenario["workload"] | {"context": read_count(scenario["workload"]["context"])}
    layout = dict(scenario["layout"])
    data = layout.pop("data", None)
    job = Job(
        model=yaml.safe_load((MODEL_PRESETS / f"{name}.yaml").read_text()) | overrides,
        model_name=name,
        software=scenario["software"],
        gpus=scenario["gpus"],
        **workload,
        **layout,
    )
    if data not in (None, job.data) or job.data * job.tensor * job.context_ranks * job.pipeline != job.gpus:
        raise ValueError(f"the layout's degrees do not multiply to {job.gpus} GPUs")
    if job.micro_batches * job.micro_batch * job.data != job.batch:
        raise ValueError(f"a batch of {job.batch} is not whole micro-batches on {job.data} replicas")
    return job
