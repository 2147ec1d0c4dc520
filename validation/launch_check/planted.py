"""Settings that are spoilt on purpose. A check that passes one of them proves nothing."""

from dataclasses import replace
from pathlib import Path

from .job import Job, predict

# For each framework: a layout, a setting that the framework refuses, and one that it takes but that changes the job.
FAULTS = {
    "megatron": (
        "{tensor: 2, ring: 2}",
        ("--tensor-model-parallel-size 2", "--tensor-model-parallel-size 3"),
        ("--context-parallel-size 2", "--context-parallel-size 4"),
    ),
    "torchtitan": (
        "{ring: 2}",
        ("max_seq_len = config.training.seq_len", "max_seq_len = 4096"),
        ("FullAC", "SelectiveAC"),
    ),
    "huggingface": (
        "{ring: 2}",
        ("dp_shard_size=4", "dp_shard_size=3"),
        ('"alltoall"', '"allgather"'),
    ),
    "deepspeed": (
        "{ulysses: 2}",
        ('"stage": 3', '"stage": 4'),
        ("activation_checkpointing=True", "activation_checkpointing=False"),
    ),
}


def sound_and_spoilt(ringsim: Path, framework: str) -> tuple[Job, dict[str, Job]]:
    layout, *faults = FAULTS[framework]
    software = f"software={{base: {framework}, zero: 3, recompute: full}}"
    question = ["run", "--model", "llama-3.1-8b", "--gpus", "8", "--context", "8K", "--set", f"layout={layout}"]
    (job,) = predict(ringsim, [*question, "--set", software])
    return job, {bad: replace(job, settings=[line.replace(good, bad) for line in job.settings]) for good, bad in faults}
