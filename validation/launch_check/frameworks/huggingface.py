"""The printed script makes its trainer, and accelerate then shards the model and sets up the ring."""

import torch
from torch.distributed.fsdp import CPUOffloadPolicy

from ..job import Facts, Job
from .trainer import make_trainer, understood


def launch(job: Job) -> Facts:
    trainer = make_trainer(job)
    accelerator = trainer.accelerator
    if not accelerator.is_fsdp2:
        return understood(trainer) | {"ring": 1, "data": accelerator.num_processes, "shard_group": 1, "offload": []}
    accelerator.prepare(trainer.model, trainer.create_optimizer())
    degrees, fsdp = accelerator.parallelism_config, accelerator.state.fsdp_plugin
    syncs = accelerator.gradient_state.plugin_kwargs.get("sync_each_batch")
    if trainer.args.gradient_accumulation_steps > 1 and not syncs:
        raise ValueError("whole gradients accumulate on each rank, and the prediction has shards")
    launched = understood(trainer) | {
        "ring": degrees.cp_size,
        "data": degrees.data_parallel_size,
        "zero": 3 if fsdp.reshard_after_forward else 2,
        "shard_group": accelerator.torch_device_mesh["dp_shard_cp"].size(),
        "gradient_bits": torch.finfo(fsdp.mixed_precision_policy.reduce_dtype).bits,
        "offload": ["optimizer", "parameters"] if isinstance(fsdp.cpu_offload, CPUOffloadPolicy) else [],
    }
    if degrees.cp_enabled:
        launched["exchange"] = {"alltoall": "pass_kv", "allgather": "all_gather"}[degrees.cp_handler.cp_comm_strategy]
    return launched
