"""The printed lines end one of torchtitan's recipes. Its model is then built and parallelized, with no weights."""

import dataclasses
import importlib
import sys
from typing import Any
from unittest import mock

import torch
from torchtitan.components.loss import ChunkedLossWrapper
from torchtitan.components.quantization import float8, mx, nvfp4
from torchtitan.distributed import ParallelDims, utils
from torchtitan.distributed.activation_checkpoint import FullAC, SelectiveAC
from torchtitan.models.common.linear import Linear
from torchtitan.models.common.token_dispatcher import DeepEPTokenDispatcher, HybridEPTokenDispatcher

from ..job import Facts, Job

# A model's package, the recipe to start from, and the model's own flavor.
RECIPES = {
    "llama-3.1-8b": ("llama3", "llama3_8b", "8B"),
    "llama-3.1-70b": ("llama3", "llama3_70b", "70B"),
    "qwen3-32b": ("qwen3", "qwen3_32b", "32B"),
    "qwen3-235b-a22b": ("qwen3", "qwen3_30b_a3b", "235B-A22B"),
    "deepseek-v2-lite": ("deepseek_v3", "deepseek_v3_16b", "16B"),
    "gpt-oss-20b": ("gpt_oss", "gpt_oss_20b", "20b"),
}
REGISTRIES = {
    package: importlib.import_module(f"torchtitan.models.{package}.config_registry")
    for package, _, _ in RECIPES.values()
}
RECOMPUTE = {type(None): "none", SelectiveAC.Config: "selective", FullAC.Config: "full"}
SCHEDULES = {
    "1F1B": "1f1b",
    "Interleaved1F1B": "1f1b",
    "ZBVZeroBubble": "zero_bubble",
    "InterleavedZeroBubble": "zero_bubble",
    "DualPipeV": "dualpipe_v",
}
DISPATCHERS = {"deepep": DeepEPTokenDispatcher, "hybridep": HybridEPTokenDispatcher}


def configure(job: Job) -> Any:
    package, recipe, flavor = RECIPES[job.model_name]
    registry = REGISTRIES[package]
    config = getattr(registry, recipe)()
    config.model_spec = registry.model_registry(flavor)
    for converters in (float8, mx, nvfp4):
        mock.patch.object(converters, "has_cuda_capability", return_value=True).start()
    exec("\n".join(job.settings), vars(registry) | {"config": config})
    # Its command line makes each section anew, which is when their checks run.
    sections = {name: dataclasses.replace(getattr(config, name)) for name in ("training", "parallelism", "compile")}
    return dataclasses.replace(config, **sections)


def precision(model: Any) -> str:
    """Of the layers' matrices. The head and the routers must keep 16 bits."""
    formats = {"Float8": "fp8", "MXFP8": "mxfp8", "NVFP4": "fp4"}
    found = {
        name: next((kind for word, kind in formats.items() if word in str(type(linear).__mro__)), "bf16")
        for name, linear, _, _ in model.traverse(Linear.Config)
    }
    if any(kind != "bf16" for name, kind in found.items() if "lm_head" in name or "router" in name):
        raise ValueError("the head or a router is quantized")
    return next((kind for kind in found.values() if kind != "bf16"), "bf16")


def dispatcher(model: Any) -> str:
    return next((name for name, kind in DISPATCHERS.items() if any(model.traverse(kind.Config))), "all_to_all")


def stage_layers(parallelism: Any) -> list[int]:
    return [sum(name.startswith("layers.") for name in part) for part in parallelism.module_fqns_per_model_part]


def parallelize(config: Any, dims: Any) -> None:
    """As Trainer.__init__ does."""
    utils.set_spmd_backend(config.parallelism.spmd_backend)
    spec = config.model_spec
    spec.model.update_from_config(config=config)
    with torch.device("meta"):
        model = spec.model.build()
    options = {
        "parallel_dims": dims,
        "training": config.training,
        "parallelism": config.parallelism,
        "compile_config": config.compile,
        "ac_config": config.activation_checkpoint,
        "dump_folder": config.dump_folder,
    }
    if dims.pp_enabled:
        loss = config.loss.build(compile_config=config.compile)
        more = {"model_config": spec.model, "parallelize_fn": spec.parallelize_fn, "loss_fn": loss}
        spec.pipelining_fn(model, device=torch.device("cpu"), **options, **more)
    else:
        spec.parallelize_fn(model, **options)


def check_sizes(config: Any, dims: Any) -> None:
    """What the trainer and PyTorch's sharding of the block mask require only once they have a GPU."""
    training = config.training
    divisors = [dims.seq_len_divisor]
    if dims.cp_enabled:
        divisors.append(dims.cp * config.model_spec.model.first_attention.inner_attention.block_size)
    if any(training.seq_len % divisor for divisor in divisors):
        raise ValueError(f"seq_len {training.seq_len} is not a multiple of each of {divisors}")
    if training.global_batch_size % (training.local_batch_size * dims.dp_replicate * dims.dp_shard):
        raise ValueError("global_batch_size is not a multiple of all the local batches")


def launch(job: Job) -> Facts:
    mock.patch("torchtitan.distributed.parallel_dims.device_type", "cpu").start()
    sys.modules["torchtitan.distributed.deepep"] = mock.MagicMock()  # its libraries and buffers need a GPU
    for name in DISPATCHERS:
        sys.modules[f"torchtitan.distributed.deepep.{name}"] = mock.MagicMock()
    config = configure(job)
    training, parallelism, model = config.training, config.parallelism, config.model_spec.model
    dims = ParallelDims.from_config(parallelism, job.gpus)
    dims.build_mesh()
    parallelize(config, dims)
    check_sizes(config, dims)
    shards = dims.dp_shard * dims.cp
    zero = 3 if parallelism.fsdp_reshard_after_forward == "always" else 2
    return {
        "tensor": dims.tp,
        "ring": dims.cp,
        "data": dims.dp_replicate * dims.dp_shard,
        "pipeline": dims.pp,
        "virtual_stages": len(parallelism.module_fqns_per_model_part) // dims.pp if dims.pp_enabled else 1,
        "schedule": SCHEDULES[parallelism.pipeline_parallel_schedule] if dims.pp_enabled else "1f1b",
        **({"stage_layers": stage_layers(parallelism)} if job.predicted["stage_layers"] else {}),
        "expert": dims.ep,
        "dispatcher": dispatcher(model),
        "cuda_graphs": not training.disable_cuda_graphs,
        **({"zero": zero} if shards > 1 else {}),
        "shard_group": shards,
        "batch": training.global_batch_size,
        "micro_batch": parallelism.pipeline_parallel_microbatch_size if dims.pp_enabled else training.local_batch_size,
        "context": training.seq_len,
        "precision": precision(model),
        "recompute": RECOMPUTE[type(config.activation_checkpoint)],
        "chunked_loss": isinstance(config.loss, ChunkedLossWrapper.Config),
        "compile": config.compile.enable and "model" in config.compile.components,
        "overlap_tensor": config.compile.enable_async_tensor_parallel,
        "lora_rank": max(getattr(linear, "rank", 0) for _, linear, _, _ in model.traverse(Linear.Config)),
        "offload": ["optimizer", "parameters"] if training.enable_cpu_offload else [],
        "timeout_s": min(config.comm.init_timeout_seconds, config.comm.train_timeout_seconds),
    }
