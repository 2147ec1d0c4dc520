"""megatron-core's GPT model, optimizer and schedules, on Transformer Engine's own Python."""

import warnings

from ...fake_gpu import start_world
from ...job import Job
from ...tracker import Tracker
from .cuda import fuse_compiled_functions, pretend_cuda
from .kernels import import_transformer_engine

PACKAGES = ("torch", "megatron-core", "transformer-engine")


def fullest_rank(job: Job, stage: int) -> int:
    """A ring's last rank keeps the most partial outputs. After an all-gather, the first attends to the most keys."""
    context_rank = 0 if job.exchange == "all_gather" else job.context_ranks - 1
    return stage * job.gpus // job.pipeline + context_rank * job.tensor


def trace(job: Job, stage: int, tracker: Tracker) -> None:
    warnings.simplefilter("ignore")  # about the missing extensions, and the addresses of fake tensors
    start_world(job.gpus, fullest_rank(job, stage))
    pretend_cuda(tracker)
    fuse_compiled_functions(tracker)
    import_transformer_engine()
    from .pretrain import pretrain  # Megatron looks for Transformer Engine as it is imported

    pretrain(job, tracker)
