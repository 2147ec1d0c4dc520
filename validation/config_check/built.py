"""Counts of the model that Transformers builds on the meta device, under the names that `ringsim model` gives them."""

import re
from collections import Counter

import torch
import transformers
from torch import nn
from transformers.models.auto import modeling_auto
from transformers.models.step3p7.modeling_step3p7 import Step3p7TextModel

VISION = re.compile(r"(model\.)?(visual|vision_tower|vision_model|embed_vision|multi_modal_projector|mm_projector)\.")
AUDIO = re.compile(r"(model\.)?(audio_tower|embed_audio)\.")
WINDOWED = ("sliding_attention", "chunked_attention", "compressed_sparse_attention", "heavily_compressed_attention")
BF16 = 2


def build(config: transformers.PreTrainedConfig) -> nn.Module:
    if config.model_type in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES and config.sub_configs:
        maker = transformers.AutoModelForImageTextToText
    elif config.model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        maker = transformers.AutoModelForCausalLM
    else:
        maker = transformers.AutoModel
    with torch.device("meta"):
        if config.model_type == "step3p5":  # no automatic class knows it
            return Step3p7TextModel(config)
        return maker.from_config(config)


def outputs(module: nn.Module, *names: str) -> int:
    """The width of the first of the projections that the module has."""
    found = (getattr(module, name, None) for name in names)
    return next((int(projection.out_features) for projection in found if projection is not None), 0)


def cached_elements(attention: nn.Module) -> int:
    if hasattr(attention, "qkv_proj"):
        return 2 * int(attention.num_key_value_heads * attention.head_dim)
    if hasattr(attention, "c_attn"):
        return 2 * int(attention.embed_dim)
    keys = outputs(attention, "k_proj")
    return outputs(attention, "kv_a_proj_with_mqa", "kv_proj") or keys + outputs(attention, "v_proj", "k_proj")


def is_windowed(config: transformers.PreTrainedConfig, layer: int) -> bool:
    if types := getattr(config, "layer_types", None):
        return types[layer] in WINDOWED
    return getattr(config, "sliding_window", None) is not None


def delta_state_bytes(config: transformers.PreTrainedConfig, mixer: nn.Module) -> int:
    is_kda = not hasattr(mixer, "num_v_heads")
    is_fp32 = is_kda or getattr(config, "mamba_ssm_dtype", None) == "float32"
    recurrent = mixer.qkv_dim * mixer.head_dim if is_kda else mixer.value_dim * mixer.head_k_dim
    return int((4 if is_fp32 else BF16) * (recurrent + mixer.conv_dim * (mixer.conv_kernel_size - 1)))


def cache_counts(model: nn.Module, config: transformers.PreTrainedConfig) -> Counter[str]:
    counts = Counter(kv_bytes_per_token=0, windowed_kv_bytes_per_token=0, indexer_bytes_per_token=0)
    for name, module in model.named_modules():
        kind = type(module).__name__
        if VISION.match(name) or AUDIO.match(name):
            continue
        if kind.endswith(("DeltaNet", "DeltaAttention")):
            counts["state_bytes_per_sequence"] += delta_state_bytes(config, module)
        elif kind.endswith("Indexer"):
            counts["indexer_bytes_per_token"] += BF16 * module.head_dim // getattr(module, "compress_rate", 1)
        elif kind.endswith("Compressor"):
            counts["kv_bytes_per_token"] += BF16 * module.head_dim // module.compress_rate
        elif kind.endswith("Attention") and getattr(module, "layer_idx", None) is not None:
            prefix = "windowed_" if is_windowed(config, module.layer_idx) else ""
            counts[f"{prefix}kv_bytes_per_token"] += BF16 * cached_elements(module)
    return counts


def counts_of(config: transformers.PreTrainedConfig) -> dict[str, int]:
    model = build(config)
    text = config.get_text_config()
    counts = cache_counts(model, text) if hasattr(text, "vocab_size") else Counter()
    top_k = getattr(text, "num_experts_per_tok", None) or getattr(text, "top_k_experts", None)
    for name, parameter in model.named_parameters():
        if VISION.match(name):
            counts["vision_parameters"] += parameter.numel()
        elif not AUDIO.match(name):
            counts["parameters"] += parameter.numel()
            # A layer's routed experts are stacked in one tensor.
            counts["active_parameters"] += top_k * parameter[0].numel() if ".experts." in name else parameter.numel()
    # Transformers has only the body of some text models.
    if hasattr(text, "vocab_size") and model.get_output_embeddings() is None:
        head = 0 if getattr(text, "tie_word_embeddings", False) else text.vocab_size * text.hidden_size
        counts.update(parameters=head, active_parameters=head)
    return dict(counts)
