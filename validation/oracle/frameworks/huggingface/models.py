"""Builds a Transformers model on the meta device from the keys of a model preset."""

from typing import Any

import peft
import torch
import transformers
from transformers.integrations.bitsandbytes import replace_with_bnb_linear

from ...job import Job
from ...tracker import Tracker
from . import kernels

MODEL_TYPES = {
    "gemma-3-27b": "gemma3_text",
    "llama-2-7b": "llama",
    "llama-3.1-8b": "llama",
    "llama-3.1-70b": "llama",
    "mixtral-8x7b": "mixtral",
    "qwen2.5-7b": "qwen2",
    "qwen3-32b": "qwen3",
    "qwen3-235b-a22b": "qwen3_moe",
}

# The model type implies the rest of a preset: biases, norms and the pattern of windows.
CONFIG_KEYS = {
    "layers": "num_hidden_layers",
    "hidden": "hidden_size",
    "vocab": "vocab_size",
    "heads": "num_attention_heads",
    "kv_heads": "num_key_value_heads",
    "head_dim": "head_dim",
    "ffn": "intermediate_size",
    "window": "sliding_window",
    "tied_embeddings": "tie_word_embeddings",
    "experts": "num_local_experts",
    "top_k": "num_experts_per_tok",
}


def build_config(job: Job) -> Any:
    model_type = MODEL_TYPES[job.model_name]
    keys = CONFIG_KEYS | {"expert_ffn": "intermediate_size" if model_type == "mixtral" else "moe_intermediate_size"}
    sizes = {keys[key]: value for key, value in job.model.items() if key in keys}
    return transformers.AutoConfig.for_model(model_type, use_cache=False, **sizes)


def build_model(job: Job, tracker: Tracker) -> torch.nn.Module:
    """Trained weights are fp32 and frozen ones bf16, but for QLoRA's adapters, which TRL casts to bf16."""
    software = job.software
    config = build_config(job)
    rank = software.get("lora_rank", 0)
    is_quantized = software.get("weight_bits") == 4
    if software.get("fused_elementwise"):
        kernels.use_liger(config.model_type, tracker)
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(
            config, attn_implementation="sdpa", dtype=torch.bfloat16 if rank else torch.float32
        )
        if is_quantized:
            settings = transformers.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_compute_dtype=torch.bfloat16)
            replace_with_bnb_linear(model, ["lm_head"], settings)
            model.is_loaded_in_4bit = True
        if software["recompute"] == "full":
            model.activation_checkpointing_enable()
        if software["chunked_loss"]:
            kernels.use_trl_loss(model, tracker)
        if rank:
            adapters = peft.LoraConfig(r=rank, target_modules="all-linear", task_type="CAUSAL_LM")
            model = peft.get_peft_model(model, adapters)
    if is_quantized:
        model.bfloat16()
    return model.train()
