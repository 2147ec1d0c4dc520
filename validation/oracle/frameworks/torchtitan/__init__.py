"""torchtitan's own Trainer, without CUDA graphs."""

from typing import Any
from unittest import mock

import torch

from ...fake_gpu import compile_without_kernels, fake_tensors, start_world
from ...job import Job
from ...tracker import Tracker
from ...training import train
from .config import trainer_config
from .flex_attention import lower_flex_attention_as_on_gpu
from .trainer import build_trainer

PACKAGES = ("torch", "torchtitan", "spmd_types")


def micro_batch(job: Job) -> tuple[dict[str, torch.Tensor], torch.Tensor]:
    """As its data loader yields it: whole sequences, which the Trainer cuts for the context ranks."""
    tokens, positions, labels = (torch.empty(job.micro_batch, job.context, dtype=torch.int64) for _ in range(3))
    return {"input": tokens, "positions": positions}, labels


def run_batch(trainer: Any, job: Job) -> None:
    """The part of Trainer.train_step that comes before the update."""
    valid_tokens = torch.empty((), dtype=torch.int64)
    batches = [micro_batch(job) for _ in range(job.micro_batches)]
    if job.pipeline > 1:
        inputs, labels = map(list, zip(*batches, strict=True))
        trainer.forward_backward_step(input_dict=inputs, labels=labels, global_valid_tokens=valid_tokens)
        return
    for input_dict, label in batches:
        trainer.forward_backward_step(input_dict=input_dict, labels=label, global_valid_tokens=valid_tokens)


def balance_experts(job: Job, tracker: Tracker) -> None:
    """The only values that a step reads are the numbers of rows that it exchanges with each expert rank."""
    rows = job.micro_batch * job.local_context // job.tensor * job.model["top_k"] // job.expert
    tracker.stand_ins[torch.ops.aten._local_scalar_dense.default] = lambda _: rows


def trace(job: Job, stage: int, tracker: Tracker) -> None:
    start_world(job.gpus, rank=stage * job.gpus // job.pipeline)
    compile_without_kernels()  # attention and its mask are compiled in an eager job too
    lower_flex_attention_as_on_gpu()
    if job.expert > 1:
        balance_experts(job, tracker)
    fake_mode = fake_tensors()
    trainer = build_trainer(trainer_config(job), fake_mode)
    autograd_backward = torch.autograd.backward

    def backward(*args: Any, **kwargs: Any) -> None:
        tracker.phase = "backward"
        autograd_backward(*args, **kwargs)
        tracker.phase = "forward"

    with fake_mode, tracker.tracking(), mock.patch.object(torch.autograd, "backward", backward):
        train(tracker, trainer.model_parts, lambda: run_batch(trainer, job), steps=2)
