"""A job as Megatron's configurations, set as the flags of scenarios/software/launch/megatron.yaml would set them."""

from typing import Any

import torch
from megatron.core.distributed import DistributedDataParallelConfig
from megatron.core.optimizer import OptimizerConfig
from megatron.core.transformer import MLATransformerConfig, TransformerConfig
from megatron.core.transformer.enums import AttnBackend

from ...job import Job

# The switches that a case may set, with the preset's values.
DEFAULTS = {
    "base": "megatron",
    "zero": 1,
    "recompute": "none",
    "recompute_layers": 0,
    "recompute_modules": [],
    "gradient_bits": 32,
    "sequence_parallel": True,
    "logit_bytes": 6,
}
MODEL_KEYS = {
    *("format_version", "description", "layers", "hidden", "vocab", "heads", "kv_heads", "head_dim", "qk_norm"),
    *("ffn", "gated", "experts", "top_k", "expert_ffn", "shared_ffn", "dense_layers", "latent", "value_dim"),
    "quantization",  # of the checkpoint, which training widens
}
FUSES_LOSS = {6: False, 10: True}  # by logit_bytes: the default cross entropy, and the native fusion
FSDP_STRATEGIES = {2: "optim_grads", 3: "optim_grads_params"}
VOCABULARY_MULTIPLE = 128


def software_of(job: Job) -> dict[str, Any]:
    software = dict(job.software)
    if software.pop("overlap_tensor", True) and job.tensor > 1:
        raise ValueError("the overlap's buffers lie outside PyTorch's allocator; set software.overlap_tensor to false")
    if unknown := software.keys() - DEFAULTS.keys():
        raise ValueError(f"the Megatron driver does not take software.{min(unknown)}")
    if (job.precision, job.routing) != ("bf16", "balanced"):
        raise ValueError("the Megatron driver runs bf16 with balanced routing only")
    return DEFAULTS | software


def padded_vocabulary(job: Job) -> int:
    multiple = VOCABULARY_MULTIPLE * job.tensor
    return int(-(-job.model["vocab"] // multiple) * multiple)


def context_options(job: Job) -> dict[str, Any]:
    if job.ulysses == 1:
        return {"cp_comm_type": "all_gather" if job.exchange == "all_gather" else "p2p"}
    if job.ring == 1:
        return {"cp_comm_type": "a2a"}
    if job.exchange == "all_gather":
        raise ValueError("Megatron has no all-gather under Ulysses")
    return {"cp_comm_type": "a2a+p2p", "hierarchical_context_parallel_sizes": [job.ulysses, job.ring]}


def pipeline_options(job: Job) -> dict[str, Any]:
    is_interleaved = job.virtual_stages > 1
    return {
        "pipeline_model_parallel_size": job.pipeline,
        "virtual_pipeline_model_parallel_size": job.virtual_stages if is_interleaved else None,
        "pipeline_model_parallel_layout": job.stage_layers and f"E{'|'.join('t' * n for n in job.stage_layers)}L",
        "pipeline_dtype": torch.bfloat16,
        "deallocate_pipeline_outputs": True,
        "overlap_p2p_comm": is_interleaved,
        "batch_p2p_comm": not is_interleaved,
    }


def expert_options(job: Job) -> dict[str, Any]:
    if "experts" not in job.model:
        return {}
    return {
        "num_moe_experts": job.model["experts"],
        "moe_router_topk": job.model["top_k"],
        "moe_ffn_hidden_size": job.model["expert_ffn"],
        "moe_shared_expert_intermediate_size": job.model.get("shared_ffn"),
        "moe_layer_freq": [int(layer >= job.model.get("dense_layers", 0)) for layer in range(job.model["layers"])],
        "expert_model_parallel_size": job.expert,
        "expert_tensor_parallel_size": job.expert_tensor,
        "moe_token_dispatcher_type": "alltoall",
        "moe_grouped_gemm": True,
        "moe_permute_fusion": True,
    }


def attention_options(job: Job) -> dict[str, Any]:
    model = job.model
    if "latent" not in model:
        return {
            "num_query_groups": model["kv_heads"],
            "kv_channels": model["head_dim"],
            "qk_layernorm": "qk_norm" in model,
            "apply_rope_fusion": True,
        }
    latent = model["latent"]
    return {
        "q_lora_rank": latent["q_rank"],
        "kv_lora_rank": latent["kv_rank"],
        "qk_head_dim": model["head_dim"] - latent["rope_dim"],
        "qk_pos_emb_head_dim": latent["rope_dim"],
        "v_head_dim": model["value_dim"],
        "qk_layernorm": True,
        "rope_type": "rope",
    }


def recompute_options(job: Job) -> dict[str, Any]:
    software = software_of(job)
    recompute, layers, modules = (software[key] for key in ("recompute", "recompute_layers", "recompute_modules"))
    if recompute == "full" and not modules:
        method = "block" if layers else "uniform"
        return {"recompute_granularity": "full", "recompute_method": method, "recompute_num_layers": layers or 1}
    if layers or recompute not in ("none", "selective"):
        raise ValueError("Megatron recomputes either some whole layers, or some modules of every layer")
    if recompute == "selective":
        modules = [*modules, "layernorm", "mlp", "moe"]
    return {"recompute_granularity": "selective", "recompute_modules": modules} if modules else {}


def transformer_config(job: Job) -> TransformerConfig:
    model = job.model
    if unknown := model.keys() - MODEL_KEYS:
        raise ValueError(f"the Megatron driver does not take model.{min(unknown)}")
    return (MLATransformerConfig if "latent" in model else TransformerConfig)(
        num_layers=model["layers"],
        hidden_size=model["hidden"],
        ffn_hidden_size=model.get("ffn"),
        num_attention_heads=model["heads"],
        normalization="RMSNorm",
        gated_linear_unit=model["gated"],
        activation_func=torch.nn.functional.silu,
        add_bias_linear=False,
        hidden_dropout=0.0,
        attention_dropout=0.0,
        bf16=True,
        params_dtype=torch.bfloat16,
        perform_initialization=False,
        attention_backend=AttnBackend.fused,
        bias_activation_fusion=True,
        bias_dropout_fusion=True,
        cross_entropy_loss_fusion=FUSES_LOSS[software_of(job)["logit_bytes"]],
        # With FSDP's fp32 gradients, the output layer's fused product fails.
        gradient_accumulation_fusion=software_of(job)["zero"] not in FSDP_STRATEGIES,
        tensor_model_parallel_size=job.tensor,
        sequence_parallel=software_of(job)["sequence_parallel"] and job.tensor > 1,
        context_parallel_size=job.context_ranks,
        **attention_options(job),
        **context_options(job),
        **pipeline_options(job),
        **expert_options(job),
        **recompute_options(job),
    )


def data_parallel_config(job: Job) -> DistributedDataParallelConfig:
    software = software_of(job)
    zero = software["zero"]
    return DistributedDataParallelConfig(
        grad_reduce_in_fp32=software["gradient_bits"] == 32,
        overlap_grad_reduce=True,
        overlap_param_gather=zero > 0,
        align_param_gather=job.virtual_stages > 1,
        use_distributed_optimizer=zero > 0,
        use_megatron_fsdp=zero in FSDP_STRATEGIES,
        data_parallel_sharding_strategy=FSDP_STRATEGIES.get(zero, "no_shard"),
        bucket_size=max(40_000_000, 1_000_000 * job.data * job.context_ranks),  # Megatron-LM's, in weights
    )


def optimizer_config(job: Job) -> OptimizerConfig:
    is_sharded = software_of(job)["zero"] > 0
    return OptimizerConfig(
        lr=1e-4,
        bf16=True,
        params_dtype=torch.bfloat16,
        use_distributed_optimizer=is_sharded,
        overlap_param_gather=is_sharded,
    )
