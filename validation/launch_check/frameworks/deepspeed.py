"""The printed script makes its trainer, and accelerate then starts DeepSpeed's engine."""

from unittest import mock

import torch
from deepspeed.ops.op_builder.builder import OpBuilder
from transformers.integrations.deepspeed import deepspeed_init

from ..job import Facts, Job
from .trainer import make_trainer, understood


def launch(job: Job) -> Facts:
    # It would compile its Adam for CPUs, and its collectives over shared memory.
    mock.patch.object(OpBuilder, "load").start()
    mock.patch("deepspeed.comm.torch.build_shm_op", return_value=None).start()
    trainer = make_trainer(job)
    optimizer, _ = deepspeed_init(trainer, num_training_steps=1)
    engine, _, _ = trainer.accelerator.prepare(trainer.model, optimizer, trainer.get_train_dataloader())
    offloads = {"optimizer": engine.zero_offload_optimizer(), "parameters": engine.zero_offload_param()}
    gradient_types = (engine.communication_data_type, engine.get_data_types()[1])
    experts = engine._config.expert_parallel_config
    tiled = [module for module in engine.modules() if "TiledMLP" in module.forward.__code__.co_names]
    return understood(trainer) | {
        "ulysses": engine.sequence_parallel_size,
        "data": job.gpus // engine.sequence_parallel_size,
        "expert": experts.autoep_size,
        "zero": int(engine.zero_optimization_stage()),
        "shard_group": job.gpus if engine.zero_optimization() else 1,
        "batch": engine.train_batch_size(),
        "gradient_bits": min(torch.finfo(dtype).bits for dtype in gradient_types),
        "optimizer": "muon" if engine.optimizer_name() == "muon" else "adamw",
        "blockwise_ffn": bool(tiled),
        "offload": [name for name, config in offloads.items() if config is not None],
    }
