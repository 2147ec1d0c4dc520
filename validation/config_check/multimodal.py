"""A random config of each family that wraps a text model and a vision tower."""

from collections.abc import Callable

from .draw import Draw, Keys
from .families import FAMILIES


def tower(d: Draw, depth: str = "num_hidden_layers", heads: str = "num_attention_heads") -> Keys:
    sizes = {depth: d.size(1, 4), heads: d.pick(2, 4), "hidden_size": d.size(1, 4, 64), "intermediate_size": d.width()}
    return {depth: sizes.pop(depth)} | d.some(**sizes, patch_size=d.size(4, 16))


def qwen_tower(d: Draw) -> Keys:
    merging = d.some(spatial_merge_size=d.size(1, 3), temporal_patch_size=d.size(1, 3), in_channels=d.size(1, 4))
    return tower(d, "depth", "num_heads") | merging | {"out_hidden_size": d.hidden}


def qwen2_vl(d: Draw) -> Keys:
    sizes = d.some(embed_dim=d.size(1, 4, 64), mlp_ratio=d.size(2, 4), spatial_merge_size=d.size(1, 3))
    return {"vision_config": sizes | {"depth": d.size(1, 4), "hidden_size": d.hidden}}


def qwen3_5(d: Draw) -> Keys:
    return {"vision_config": qwen_tower(d) | d.some(num_position_embeddings=d.size(2, 9) ** 2)}


def qwen3_vl(d: Draw) -> Keys:
    return {"vision_config": qwen3_5(d)["vision_config"] | d.some(deepstack_visual_indexes=d.some_layers())}


def gemma3(d: Draw) -> Keys:
    sizes = {"patch_size": 8, "image_size": d.pick(128, 256), "vision_use_head": False}
    return {"vision_config": tower(d) | {"num_attention_heads": 4} | sizes} | d.some(mm_tokens_per_image=16)


def gemma4(d: Draw) -> Keys:
    sizes = d.some(head_dim=d.size(2, 8, 8), position_embedding_size=d.size(8, 99), pooling_kernel_size=d.size(1, 3))
    heads = {"num_attention_heads": 4, "num_key_value_heads": d.pick(2, 4)}
    return {"vision_config": tower(d) | sizes | heads}


def llama4(d: Draw) -> Keys:
    projector = {key: d.width() for key in ("projector_input_dim", "projector_output_dim", "vision_output_dim")}
    return {"vision_config": tower(d) | d.some(**projector, image_size=d.size(32, 99))}


def mistral(d: Draw) -> Keys:
    projector = d.some(spatial_merge_size=d.size(1, 3), multimodal_projector_bias=d.flag())
    return {"vision_config": tower(d) | {"model_type": "pixtral"}} | projector


def kimi(d: Draw) -> Keys:
    sizes = tower(d) | d.some(pos_emb_height=d.size(2, 9), pos_emb_width=d.size(2, 9), merge_kernel_size=[3, 3])
    return {"vision_config": sizes, "projection_hidden_size": sizes.get("hidden_size", 1152)}


def minimax(d: Draw) -> Keys:
    merging = d.some(spatial_merge_size=d.size(1, 3), temporal_patch_size=d.size(1, 3))
    return {"vision_config": tower(d) | merging} | d.some(projector_hidden_size=d.width())


def step(d: Draw) -> Keys:
    older = {"layers": d.size(1, 4), "width": d.size(1, 4, 64), "heads": 4}
    sizes = d.one_of(older, tower(d)) | d.some(mlp_ratio=d.pick(2.0, 2.7), image_size=d.size(32, 99))
    return {"vision_config": sizes} | d.some(projector_bias=d.flag())


def wrapping(text_type: str, vision: Callable[[Draw], Keys]) -> Callable[[Draw], Keys]:
    def draw(d: Draw) -> Keys:
        tying = {"tie_word_embeddings": d.flag()}
        return {"text_config": FAMILIES[text_type](d) | {"model_type": text_type} | tying} | vision(d) | tying

    return draw


WRAPPERS = {
    "qwen2_vl": wrapping("qwen2_vl_text", qwen2_vl),
    "qwen2_5_vl": wrapping("qwen2_5_vl_text", lambda d: {"vision_config": qwen_tower(d)}),
    "qwen3_vl": wrapping("qwen3_vl_text", qwen3_vl),
    "qwen3_vl_moe": wrapping("qwen3_vl_moe_text", qwen3_vl),
    "qwen3_5": wrapping("qwen3_5_text", qwen3_5),
    "qwen3_5_moe": wrapping("qwen3_5_moe_text", qwen3_5),
    "gemma3": wrapping("gemma3_text", gemma3),
    "gemma4": wrapping("gemma4_text", gemma4),
    "llama4": wrapping("llama4_text", llama4),
    "mistral3": wrapping("ministral3", mistral),
    "mistral_large4": wrapping("mistral_large4_text", mistral),
    "kimi_k25": wrapping("deepseek_v3", kimi),
    "minimax_m3_vl": wrapping("minimax_m3_vl_text", minimax),
    "step3p7": wrapping("step3p5", step),
}
