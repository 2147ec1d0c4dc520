"""Megatron-LM's flags, through the configuration classes and the process groups of megatron-core.

Its argument parser is not on PyPI. Most flags are named after a field of those classes, and the rest are listed here.
"""

import dataclasses
import os
import shlex
from typing import Any
from unittest import mock

import torch

from ..job import Facts, Job

# megatron-core names torch.jit.script on import, and this PyTorch no longer has it.
with mock.patch.object(torch.jit, "script", lambda function: function, create=True):
    from megatron.core import parallel_state, utils
    from megatron.core.datasets.gpt_dataset import GPTDatasetConfig
    from megatron.core.distributed import DistributedDataParallelConfig
    from megatron.core.distributed.fsdp.mcore_fsdp_adapter import FullyShardedDataParallel
    from megatron.core.num_microbatches_calculator import ConstantNumMicroBatchesCalculator
    from megatron.core.optimizer import OptimizerConfig
    from megatron.core.transformer import MLATransformerConfig, TransformerConfig
    from megatron.core.transformer.enums import CudaGraphScope
    from megatron.core.transformer.moe import moe_utils
    from megatron.core.transformer.transformer_block import get_num_layers_to_build

TRANSFORMER_ENGINE = "2.12.0"
FIELD_OF_FLAG = {
    "fp8_format": "fp8",
    "fp4_format": "fp4",
    "rope_fusion": "apply_rope_fusion",
    "bias_swiglu_fusion": "bias_activation_fusion",
    "bias_gelu_fusion": "bias_activation_fusion",
    "overlap_p2p_communication": "overlap_p2p_comm",
    "create_attention_mask_in_dataloader": "create_attention_mask",
    "num_virtual_stages_per_pipeline_rank": "virtual_pipeline_model_parallel_size",
    "decoder_first_pipeline_num_layers": "num_layers_in_first_pipeline_stage",
    "decoder_last_pipeline_num_layers": "num_layers_in_last_pipeline_stage",
}
# The training script's own flags, and those fields whose default it changes.
SCRIPT_DEFAULTS = {
    "seq_length": None,
    "max_position_embeddings": None,
    "micro_batch_size": None,
    "global_batch_size": None,
    "distributed_timeout_minutes": 10,
    "ckpt_format": "torch_dist",
    "sft": False,
    "use_tp_pp_dp_mapping": False,
    "grad_reduce_in_bf16": False,
    "accumulate_allreduce_grads_in_fp32": False,
    "create_attention_mask": True,
    "overlap_p2p_comm": True,
    "gradient_accumulation_fusion": True,
    "cp_comm_type": "p2p",
    "dataloader_type": "single",
    "check_for_nan_in_loss_and_grad": True,
    "te_rng_tracker": False,
}
CLASSES = (TransformerConfig, DistributedDataParallelConfig, OptimizerConfig, GPTDatasetConfig)
DTYPES = {"bf16": torch.bfloat16, "fp8": torch.uint8}


def value_of(word: str) -> Any:
    if word.replace(".", "", 1).isdigit():
        return float(word) if "." in word else int(word)
    return DTYPES.get(word, word)


def parse(settings: list[str]) -> Facts:
    known = {field.name for config in CLASSES for field in dataclasses.fields(config)} | set(SCRIPT_DEFAULTS)
    args: Facts = dict(SCRIPT_DEFAULTS)
    for flag, *words in map(shlex.split, settings):
        name = flag.removeprefix("--").removeprefix("no-").replace("-", "_")
        name = FIELD_OF_FLAG.get(name, name)
        if name not in known:
            raise ValueError(f"{flag} is no flag of Megatron-LM")
        values = [value_of(word) for word in words] or [not flag.startswith("--no-")]
        args[name] = values if len(values) > 1 or name in ("recompute_modules", "cuda_graph_scope") else values[0]
    return args


def model_fields(model: Facts) -> Facts:
    """What the user's own flags would say."""
    return {
        "num_layers": model["layers"],
        "hidden_size": model["hidden"],
        "num_attention_heads": model["heads"],
        "num_query_groups": model.get("kv_heads"),
        "kv_channels": model.get("head_dim"),
        "ffn_hidden_size": model.get("ffn"),
        "add_bias_linear": model.get("ffn_bias", False),
        "num_moe_experts": model.get("experts"),
        "moe_ffn_hidden_size": model.get("expert_ffn"),
        "moe_router_topk": model.get("top_k", 2),
        "moe_layer_freq": [int(layer >= model.get("dense_layers", 0)) for layer in range(model["layers"])],
        "multi_latent_attention": "latent" in model,
    }


def build(config: Any, args: Facts) -> Any:
    return config(**{field.name: args[field.name] for field in dataclasses.fields(config) if field.name in args})


def pretend_transformer_engine() -> None:
    """The classes ask for its version and its fused permutations, and it does not load without a GPU."""
    mock.patch.object(utils, "get_te_version", lambda: utils.PkgVersion(TRANSFORMER_ENGINE)).start()
    for name in (
        "permute",
        "permute_with_probs",
        "sort_chunks_by_index",
        "sort_chunks_by_index_with_probs",
        "unpermute",
    ):
        mock.patch.object(moe_utils, f"fused_{name}", create=True).start()


def make_groups(config: Any, ddp: Any, args: Facts) -> None:
    parallel_state.initialize_model_parallel(
        config.tensor_model_parallel_size,
        config.pipeline_model_parallel_size,
        config.virtual_pipeline_model_parallel_size,
        context_parallel_size=config.context_parallel_size,
        hierarchical_context_parallel_sizes=config.hierarchical_context_parallel_sizes,
        expert_model_parallel_size=config.expert_model_parallel_size,
        expert_tensor_parallel_size=config.expert_tensor_parallel_size,
        num_distributed_optimizer_instances=ddp.num_distributed_optimizer_instances,
        hybrid_context_parallel=config.hybrid_context_parallel,
        order="tp-cp-ep-pp-dp" if args["use_tp_pp_dp_mapping"] else "tp-cp-ep-dp-pp",
        create_gloo_process_groups=False,
    )
    if ddp.use_megatron_fsdp:
        meshes = FullyShardedDataParallel._init_dist_index(mock.Mock(ddp_config=ddp), None)
        meshes.get_fsdp_group(is_expert_parallel=config.num_moe_experts is not None).size()


def check_script(config: Any, ddp: Any, args: Facts) -> None:
    """What only the training script, or a real step, would show."""
    if args["create_attention_mask"] or config.hidden_dropout or config.attention_dropout:
        raise ValueError("the data loader's square mask or dropout is on, and the prediction has neither")
    wants_connections = ddp.use_megatron_fsdp or config.overlap_moe_expert_parallel_comm
    if not wants_connections and config.tensor_model_parallel_size * config.context_parallel_size > 1:
        if os.environ.get("CUDA_DEVICE_MAX_CONNECTIONS") != "1":
            raise ValueError("the training script requires CUDA_DEVICE_MAX_CONNECTIONS=1")
    if "muon" in args.get("optimizer", ""):
        if ddp.use_distributed_optimizer or ddp.overlap_grad_reduce or ddp.overlap_param_gather:
            raise ValueError("the training script gives Muon no distributed optimizer and no overlap")
    if ddp.use_megatron_fsdp and config.gradient_accumulation_fusion:
        raise ValueError("FSDP's backward pass fails with fused accumulation")


def check_finer_choices(config: Any, ddp: Any, args: Facts) -> None:
    """Likewise."""
    captures_all = CudaGraphScope.full_iteration in config.cuda_graph_scope
    if captures_all and args["check_for_nan_in_loss_and_grad"]:
        raise ValueError("a graph of the whole iteration needs the check for NaNs off")
    if captures_all and config.num_moe_experts and not config.moe_pad_expert_input_to_capacity:
        raise ValueError("a graph of the whole iteration cannot wait for the experts' token counts")
    if config.cuda_graph_impl != "none" and args["sft"]:
        raise ValueError("a graph takes no packed sequences")
    expert_ranks = config.expert_model_parallel_size * config.expert_tensor_parallel_size
    if config.moe_token_dispatcher_type == "flex" and expert_ranks == 1:
        raise ValueError("the flex dispatcher has no expert ranks")
    if config.hybrid_context_parallel:
        if config.pipeline_model_parallel_size > 1 or ddp.use_megatron_fsdp or not config.calculate_per_token_loss:
            raise ValueError("hybrid context parallelism needs the per-token loss, and neither a pipeline nor FSDP")
        if config.max_seqlen_per_dp_cp_rank * config.context_parallel_size != args["seq_length"]:
            raise ValueError("the longest sample would not take the context ranks")


def recomputation(job: Job, config: Any) -> Facts:
    """A prediction's selective recomputation is that of the norms and of the whole FFNs."""
    modules = set(config.recompute_modules) if config.recompute_granularity == "selective" else set()
    ffns = (
        {"moe" if has_experts else "mlp" for has_experts in config.moe_layer_freq}
        if config.num_moe_experts
        else {"mlp"}
    )
    is_selective = job.predicted["recompute"] == "selective" and modules >= {"layernorm", *ffns}
    granularity = "full" if config.recompute_granularity == "full" else "selective" if is_selective else "none"
    return {
        "recompute": granularity,
        "recompute_layers": config.recompute_num_layers if config.recompute_method == "block" else 0,
        "recompute_modules": sorted(modules - {"layernorm", "mlp", "moe"} if is_selective else modules),
    }


def speedups(job: Job, config: Any) -> Facts:
    is_flex = config.moe_token_dispatcher_type == "flex"
    dispatcher = config.moe_flex_dispatcher_backend if is_flex else "all_to_all"
    has_sms = is_flex and job.predicted["dispatch_sms"] != "auto"
    return {
        "schedule": "1f1b",
        "dispatcher": dispatcher,
        **({"dispatch_sms": getattr(config, f"moe_{dispatcher}_num_sms")} if has_sms else {}),
        "overlap_dispatch": config.overlap_moe_expert_parallel_comm and config.delay_wgrad_compute,
        "cuda_graphs": config.cuda_graph_impl != "none",
        "context_by_sample": config.hybrid_context_parallel,
    }


def precision(config: Any) -> str:
    if config.fp8:
        return "mxfp8" if config.fp8_recipe == "mxfp8" else "fp8"
    return "fp4" if config.fp4 else "bf16" if config.bf16 else "fp16"


def context_degrees(config: Any) -> Facts:
    ranks = config.context_parallel_size
    if config.cp_comm_type == "a2a+p2p":
        ulysses, ring = config.hierarchical_context_parallel_sizes
    else:
        ulysses, ring = (ranks, 1) if config.cp_comm_type == "a2a" else (1, ranks)
    exchange = {"exchange": "all_gather" if config.cp_comm_type == "all_gather" else "pass_kv"} if ring > 1 else {}
    return {"ulysses": ulysses, "ring": ring, **exchange}


def understood(job: Job, config: Any, ddp: Any, optimizer: Any, args: Facts) -> Facts:
    """With the process groups made."""
    data = parallel_state.get_data_parallel_world_size()
    batches = ConstantNumMicroBatchesCalculator(args["global_batch_size"], args["micro_batch_size"], data, False, 0)
    stages, virtual_stages = config.pipeline_model_parallel_size, config.virtual_pipeline_model_parallel_size
    chunks = [
        (chunk, stage) for chunk in (range(virtual_stages) if virtual_stages else [None]) for stage in range(stages)
    ]
    layout = config.pipeline_model_parallel_layout  # under one, the plain function answers only for this rank
    stage_layers = [
        layout.get_num_layers_to_build(vp_stage=chunk, pp_rank=stage)
        if layout
        else get_num_layers_to_build(config, chunk, stage)
        for chunk, stage in chunks
    ]
    if sum(stage_layers) != config.num_layers:
        raise ValueError(f"the stages have {stage_layers} layers")
    fsdp_stages = {"optim_grads": 2, "optim_grads_params": 3}
    zero = (
        fsdp_stages[ddp.data_parallel_sharding_strategy]
        if ddp.use_megatron_fsdp
        else int(ddp.use_distributed_optimizer or optimizer.optimizer == "dist_muon")
    )
    shards = parallel_state.get_data_parallel_world_size(with_context_parallel=True, partial_data_parallel=True)
    return {
        "tensor": parallel_state.get_tensor_model_parallel_world_size(),
        **context_degrees(config),
        "data": data,
        "pipeline": parallel_state.get_pipeline_model_parallel_world_size(),
        "virtual_stages": virtual_stages or 1,
        **({"stage_layers": stage_layers} if job.predicted["stage_layers"] else {}),
        "expert": parallel_state.get_expert_model_parallel_world_size(),
        **({"expert_tensor": config.expert_tensor_parallel_size} if config.num_moe_experts else {}),
        "zero": zero,
        "shard_group": shards if zero > 0 else 1,
        "batch": batches.get() * args["micro_batch_size"] * data,
        "micro_batch": args["micro_batch_size"],
        "context": args["seq_length"],
        "precision": precision(config),
        "optimizer": "muon" if "muon" in optimizer.optimizer else "adamw",
        "gradient_bits": 32 if ddp.grad_reduce_in_fp32 else 16,
        **recomputation(job, config),
        **speedups(job, config),
        **({"fused_elementwise": config.moe_permute_fusion} if config.num_moe_experts else {}),
        "overlap_tensor": config.tp_comm_overlap,
        "offload": ["optimizer"] if optimizer.optimizer_cpu_offload else [],
        "timeout_s": 60 * args["distributed_timeout_minutes"],
    }


def launch(job: Job) -> Facts:
    pretend_transformer_engine()
    args = model_fields(job.model) | parse(job.settings)
    args["params_dtype"] = args["pipeline_dtype"] = torch.bfloat16 if args.get("bf16") else torch.float16
    args["fp8_param"] = args.get("fp8_param_gather", False)
    by_default = args.get("bf16", False) and not args["grad_reduce_in_bf16"]
    args["grad_reduce_in_fp32"] = by_default or args["accumulate_allreduce_grads_in_fp32"]
    config = build(MLATransformerConfig if args["multi_latent_attention"] else TransformerConfig, args)
    ddp = build(DistributedDataParallelConfig, args)
    check_script(config, ddp, args)
    check_finer_choices(config, ddp, args)
    make_groups(config, ddp, args)
    return understood(job, config, ddp, build(OptimizerConfig, args), args)
