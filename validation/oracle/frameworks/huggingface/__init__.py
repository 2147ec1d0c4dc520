"""Transformers and peft under accelerate, as the Trainer runs them with bf16 and sync_each_batch."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch
import torch.distributed as dist
import torch.nn.functional as F
from accelerate import FullyShardedDataParallelPlugin, ParallelismConfig
from accelerate.utils import convert_outputs_to_fp32, fsdp2_prepare_model
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor.experimental import context_parallel
from torch.distributed.tensor.experimental._attention import set_rotate_method

from ...fake_gpu import compile_without_kernels, fake_tensors, materialize, start_world
from ...job import Job
from ...tracker import Tracker
from ...training import backward, train
from . import kernels
from .models import build_model

PACKAGES = ("torch", "transformers", "accelerate", "peft", "trl", "liger-kernel", "bitsandbytes")

ROTATE_METHODS = {"pass_kv": "alltoall", "all_gather": "allgather"}
IGNORED_LABEL = -100
DDP_BUCKET_MIB = 25  # DistributedDataParallel's default


def is_sharded(job: Job) -> bool:
    return job.gpus > 1 and job.software["zero"] > 0


def parallelism(job: Job) -> ParallelismConfig:
    replicas = job.gpus // (job.software.get("shard_group") or job.gpus)
    return ParallelismConfig(dp_replicate_size=replicas, dp_shard_size=job.data // replicas, cp_size=job.ring)


def shard(job: Job, model: torch.nn.Module, mesh: DeviceMesh) -> None:
    """An Accelerator allows FSDP only on a GPU, so accelerate's wrapping is given just the attributes that it reads."""
    plugin = FullyShardedDataParallelPlugin(
        fsdp_version=2,
        auto_wrap_policy="transformer_based_wrap",
        reshard_after_forward=job.software["zero"] == 3,
        mixed_precision_policy="bf16",
    )
    accelerator = SimpleNamespace(
        state=SimpleNamespace(fsdp_plugin=plugin),
        parallelism_config=parallelism(job),
        torch_device_mesh=mesh,
        mixed_precision="bf16",
        device=torch.device("cpu"),
        is_main_process=False,
    )
    fsdp2_prepare_model(accelerator, model)


def reduce_bucket(_: None, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """DDP's own reduction expects a result that the fake process group does not give."""
    dist.all_reduce(bucket.buffer())
    reduced: torch.futures.Future[torch.Tensor] = torch.futures.Future()
    reduced.set_result(bucket.buffer())
    return reduced


def replicate(job: Job, model: torch.nn.Module) -> torch.nn.Module:
    """What Accelerator.prepare_model does without FSDP."""
    model.forward = convert_outputs_to_fp32(torch.autocast("cpu", torch.bfloat16)(model.forward))
    if job.gpus == 1:
        return model
    # Both the first synchronisation and the usual regrouping of the buckets after one step would read values.
    replica = torch.nn.parallel.DistributedDataParallel(
        model, init_sync=False, forward_sync_buffers=False, bucket_cap_mb_list=[DDP_BUCKET_MIB]
    )
    replica.register_comm_hook(None, reduce_bucket)
    return replica


@contextlib.contextmanager
def micro_batch(job: Job, ring: DeviceMesh | None) -> Iterator[dict[str, Any]]:
    """Under context parallelism, each rank starts from whole sequences and PyTorch cuts them in place."""
    inputs = {name: torch.zeros(job.micro_batch, job.context, dtype=torch.long) for name in ("input_ids", "labels")}
    if ring is None:
        yield inputs
        return
    inputs["shift_labels"] = F.pad(inputs["labels"], (0, 1), value=IGNORED_LABEL)[:, 1:].contiguous()
    inputs["position_ids"] = torch.arange(job.context).repeat(job.micro_batch, 1)
    buffers = list(inputs.values())
    set_rotate_method(ROTATE_METHODS[job.exchange or "pass_kv"])
    with context_parallel(ring, buffers=buffers, buffer_seq_dims=[1] * len(buffers), no_restore_buffers=set(buffers)):
        yield inputs


def trace(job: Job, stage: int, tracker: Tracker) -> None:
    if job.data * job.ring != job.gpus or job.expert > 1 or job.software["recompute"] not in ("none", "full"):
        raise ValueError("the huggingface driver has data and ring parallelism, and full recomputation or none")
    start_world(job.gpus)
    mesh = parallelism(job).build_device_mesh("cpu") if is_sharded(job) else None
    ring = mesh["cp"] if mesh is not None and job.ring > 1 else None  # slicing reads values, which later are stand-ins
    kernels.skip_triton_launches()
    kernels.skip_dense_masks()
    model = build_model(job, tracker)
    loss_options = {"fused_lm_head": True} if job.software["chunked_loss"] else {}
    if job.software["compile"]:
        compile_without_kernels()
        model = torch.compile(model)

    def run_batch() -> None:
        for _ in range(job.micro_batches):
            with micro_batch(job, ring) as inputs:
                backward(tracker, wrapped(**inputs, **loss_options).loss)

    with fake_tensors():
        materialize(model)
        scales = kernels.quantize(model, tracker)
        if mesh is not None:
            shard(job, model, mesh)
        with tracker.tracking():
            tracker.label(list(model.parameters()), "weights")  # before DDP makes its buckets
            tracker.label(scales, "quantization scales")
            wrapped = model if mesh is not None else replicate(job, model)
            train(tracker, [model], run_batch)
