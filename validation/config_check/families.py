"""A random config of each family, with its optional keys and older spellings."""

from collections.abc import Callable

from .draw import Draw, Keys

FULL, SLIDING, LINEAR = "full_attention", "sliding_attention", "linear_attention"
# For the families whose own code ties the head where the key asks for it, and whose class in Transformers cannot.
UNTIED = {"tie_word_embeddings": False}


def frame(d: Draw) -> Keys:
    sizes = {"hidden_size": d.hidden, "num_hidden_layers": d.layers, "vocab_size": d.size(100, 999)}
    return sizes | {"pad_token_id": 0} | d.some(tie_word_embeddings=d.flag())


def heads(d: Draw) -> Keys:
    return {"num_attention_heads": d.pick(32, 64)} | d.some(num_key_value_heads=d.pick(1, 2, 4))


def decoder(d: Draw) -> Keys:
    return frame(d) | heads(d) | {"intermediate_size": d.width()} | d.some(head_dim=d.size(2, 8, 8))


def biased(d: Draw) -> Keys:
    return decoder(d) | d.some(attention_bias=d.flag())


def experts(d: Draw, *spellings: str) -> Keys:
    return d.spelt(d.size(16, 40), *spellings) | {"num_experts_per_tok": d.size(1, 4)}


def window(d: Draw) -> Keys:
    return d.some(sliding_window=d.pick(None, d.size(8, 99)))


def windowed_layers(d: Draw) -> Keys:
    return d.some(sliding_window=d.size(8, 99), layer_types=d.each_layer(FULL, SLIDING))


def qwen_window(d: Draw) -> Keys:
    return d.some(use_sliding_window=d.flag(), sliding_window=d.size(8, 99), max_window_layers=d.size(0, d.layers))


def qwen2(d: Draw) -> Keys:
    return decoder(d) | qwen_window(d)


def qwen2_vl(d: Draw) -> Keys:
    return {key: value for key, value in qwen2(d).items() if key != "head_dim"}


def sparse_qwen(d: Draw) -> Keys:
    sparse = d.some(decoder_sparse_step=d.size(1, 2), mlp_only_layers=d.some_layers())
    return experts(d, "num_experts") | {"moe_intermediate_size": d.width()} | sparse


def qwen2_moe(d: Draw) -> Keys:
    return qwen2(d) | sparse_qwen(d) | {"shared_expert_intermediate_size": d.width()} | d.some(qkv_bias=d.flag())


def delta_qwen(d: Draw) -> Keys:
    return biased(d) | d.some(
        linear_num_key_heads=d.pick(2, 4),
        linear_num_value_heads=d.pick(16, 48),
        linear_key_head_dim=d.size(1, 8, 8),
        linear_value_head_dim=d.size(1, 8, 8),
        linear_conv_kernel_dim=d.size(2, 5),
        full_attention_interval=d.size(1, 5),
        layer_types=d.pick(None, d.each_layer(FULL, LINEAR)),
        mamba_ssm_dtype="float32",
    )


def qwen3_5_moe(d: Draw) -> Keys:
    widths = d.some(moe_intermediate_size=d.width(), shared_expert_intermediate_size=d.width())
    return delta_qwen(d) | experts(d, "num_experts") | widths


def deepseek_experts(d: Draw) -> Keys:
    optional = d.some(n_shared_experts=d.size(1, 3), first_k_dense_replace=d.size(0, 3))
    return experts(d, "n_routed_experts") | {"moe_intermediate_size": d.width()} | optional


def latent(d: Draw) -> Keys:
    count = d.size(2, 9)
    sizes = {key: d.size(1, 8, 8) for key in ("kv_lora_rank", "qk_rope_head_dim", "qk_nope_head_dim", "v_head_dim")}
    counts = {"num_attention_heads": count, "num_key_value_heads": count, "intermediate_size": d.width()}
    return frame(d) | sizes | counts | d.some(attention_bias=d.flag())


def deepseek(d: Draw) -> Keys:
    return latent(d) | deepseek_experts(d) | d.some(q_lora_rank=d.pick(None, d.width()))


def mlp_layers(d: Draw) -> Keys:
    return d.some(mlp_layer_types=d.pick(None, d.each_layer("dense", "sparse")))


def indexer(d: Draw) -> Keys:
    return d.some(index_n_heads=d.size(1, 9), index_head_dim=d.size(8, 12, 8), index_topk=d.size(8, 99))


def deepseek_v32(d: Draw) -> Keys:
    return latent(d) | deepseek_experts(d) | mlp_layers(d) | indexer(d) | d.some(q_lora_rank=d.width())


def shared_indexers(d: Draw) -> Keys:
    letters = "F" + "".join(d.each_layer("F", "S")[1:])
    words = ["full" if letter == "F" else "shared" for letter in letters]
    periodic = d.some(index_topk_freq=d.size(1, 4), index_skip_topk_offset=d.size(1, 3))
    return d.one_of(periodic, {"indexer_types": words}, {"index_topk_pattern": d.pick(letters, words)})


def mistral_large4(d: Draw) -> Keys:
    period = d.size(2, 4)
    rotary = [int((index + 1) % period != 0) for index in range(d.layers)]
    sources = [rotary.index(kind) if d.flag() else index for index, kind in enumerate(rotary)]
    positions = d.one_of({"no_rope_layers": rotary}, {"no_rope_layer_interval": period})
    sizes = latent(d) | deepseek_experts(d) | mlp_layers(d) | indexer(d) | shared_indexers(d)
    return sizes | positions | d.some(kv_source_layers=sources)


def deepseek_v4(d: Draw) -> Keys:
    sparse, heavy = "compressed_sparse_attention", "heavily_compressed_attention"
    rates = {sparse: d.pick(2, 4), heavy: d.pick(8, 16)}
    layers = d.one_of(
        {},
        {"compress_ratios": [*d.each_layer(0, 4, 128), 0]},
        {"layer_types": d.each_layer(SLIDING, sparse, heavy), "compress_rates": rates},
        {"compress_rate_csa": rates[sparse], "compress_rate_hca": rates[heavy]},
    )
    sizes = d.some(
        num_attention_heads=d.pick(8, 16),
        head_dim=d.pick(128, 256),
        q_lora_rank=d.width(),
        o_groups=d.pick(1, 2, 4),
        o_lora_rank=d.width(),
        moe_intermediate_size=d.width(),
        hc_mult=d.size(2, 5),
        num_hash_layers=d.size(0, 3),
        sliding_window=d.size(8, 99),
    )
    return frame(d) | experts(d, "n_routed_experts") | indexer(d) | layers | sizes


def kimi_linear(d: Draw) -> Keys:
    full = [index + 1 for index in d.some_layers()]
    lists = {"full_attn_layers": full, "kda_layers": [n for n in range(1, d.layers + 1) if n not in full]}
    count, size, taps = d.size(1, 9), d.size(1, 8, 8), d.size(2, 5)
    nested = d.some(num_heads=count, head_dim=size, short_conv_kernel_size=taps) | d.one_of({}, lists)
    flat = d.some(linear_num_heads=count, linear_head_dim=size, linear_conv_kernel_dim=taps)
    flat |= d.some(layer_types=d.each_layer(FULL, LINEAR))
    routed = d.spelt(d.size(8, 40), "num_experts", "num_local_experts")
    routed |= d.spelt(d.size(1, 4), "num_experts_per_tok", "num_experts_per_token")
    routed |= d.spelt(d.size(1, 3), "n_shared_experts", "num_shared_experts")
    optional = d.some(q_lora_rank=d.width(), moe_intermediate_size=d.width(), first_k_dense_replace=d.size(0, 3))
    return latent(d) | d.one_of({"linear_attn_config": nested}, flat) | routed | mlp_layers(d) | optional | UNTIED


def gemma4_unified(d: Draw) -> Keys:
    kinds = [SLIDING, FULL, *d.each_layer(FULL, SLIDING)[2:]]
    sharing = {"layer_types": kinds, "num_kv_shared_layers": d.size(0, d.layers - 2)}
    optional = d.some(
        sliding_window=d.size(8, 99),
        global_head_dim=d.size(2, 8, 8),
        num_global_key_value_heads=d.pick(1, 2),
        attention_k_eq_v=d.flag(),
        use_double_wide_mlp=d.flag(),
        use_bidirectional_attention="vision",
    )
    return biased(d) | d.one_of({}, sharing, sharing) | optional


def gemma4(d: Draw) -> Keys:
    routed = {"num_experts": d.size(4, 20), "top_k_experts": d.size(1, 4), "moe_intermediate_size": d.width()}
    inputs = d.some(hidden_size_per_layer_input=d.pick(0, 8, 24), vocab_size_per_layer_input=d.size(100, 999))
    return gemma4_unified(d) | inputs | d.one_of({}, routed | {"enable_moe_block": True})


def llama4(d: Draw) -> Keys:
    optional = d.some(
        intermediate_size_mlp=d.width(),
        interleave_moe_layer_step=d.size(1, 3),
        moe_layers=d.pick(None, d.some_layers()),
        no_rope_layers=d.pick([], d.each_layer(0, 1)),
        no_rope_layer_interval=d.size(2, 4),
        attention_chunk_size=d.pick(None, d.size(8, 99)),
        use_qk_norm=d.flag(),
    )
    return biased(d) | experts(d, "num_local_experts") | optional


def mimo(d: Draw) -> Keys:
    optional = d.some(v_head_dim=d.size(1, 8, 8), moe_intermediate_size=d.width())
    return biased(d) | experts(d, "n_routed_experts") | windowed_layers(d) | mlp_layers(d) | optional


def minimax_m3(d: Draw) -> Keys:
    count, size, block = d.size(1, 4), d.size(8, 12, 8), d.pick(16, 64)
    nested = d.some(sparse_num_index_heads=count, sparse_index_dim=size, sparse_block_size=block)
    older = {"sparse_attention_config": nested | {"sparse_attention_freq": d.each_layer(0, 1)}}
    older |= d.some(moe_layer_freq=d.each_layer(0, 1))
    newer = d.some(index_n_heads=count, index_head_dim=size, index_block_size=block) | mlp_layers(d)
    newer |= d.some(layer_types=d.each_layer(FULL, "indexed_attention"))
    widths = d.some(dense_intermediate_size=d.width(), shared_intermediate_size=d.width())
    return decoder(d) | experts(d, "num_local_experts", "num_experts") | d.one_of(older, newer) | widths


def step(d: Draw) -> Keys:
    sizes = frame(d) | d.spelt(d.pick(1, 2, 4), "num_key_value_heads", "num_attention_groups")
    sizes |= d.spelt(d.size(8, 40), "n_routed_experts", "moe_num_experts")
    sizes |= d.spelt(d.size(1, 4), "num_experts_per_tok", "moe_top_k")
    sizes |= d.spelt(d.width(), "share_expert_dim", "share_expert_dims")
    sizes |= d.some(num_attention_heads=d.pick(8, 16), head_dim=d.size(2, 8, 8), attention_bias=d.flag())
    sizes |= d.some(intermediate_size=d.width(), moe_intermediate_size=d.width())
    drafts = d.size(0, 2)
    layers = {"layer_types": d.each_layer(FULL, SLIDING) + [SLIDING] * drafts, "num_nextn_predict_layers": drafts}
    wider = d.one_of({}, {"num_sliding_attention_heads": 24}, {"attention_other_setting": {"num_attention_heads": 12}})
    sparse = d.one_of(mlp_layers(d), {"moe_layers_enum": ",".join(map(str, d.some_layers()))})
    return sizes | d.one_of({}, layers, layers) | wider | sparse | {"sliding_window": d.size(8, 99)}


def gpt2(d: Draw) -> Keys:
    sizes = {"n_embd": d.hidden, "n_layer": d.layers, "n_head": 8, "vocab_size": d.size(100, 999)}
    return sizes | d.some(n_inner=d.width(), n_positions=d.size(8, 99), tie_word_embeddings=d.flag())


def vit(d: Draw) -> Keys:
    sizes = {"hidden_size": d.hidden, "num_hidden_layers": d.layers, "num_attention_heads": 8}
    optional = d.some(qkv_bias=d.flag(), patch_size=d.size(4, 16), image_size=d.size(32, 99), num_channels=d.size(1, 4))
    return sizes | {"intermediate_size": d.width()} | optional


def mamba(d: Draw) -> Keys:
    sizes = d.some(state_size=d.size(4, 32), conv_kernel=d.size(2, 5), use_bias=d.flag(), use_conv_bias=d.flag())
    return frame(d) | sizes


def mamba1(d: Draw) -> Keys:
    return mamba(d) | d.some(expand=d.size(1, 3), time_step_rank=d.pick("auto", 5))


def mamba2(d: Draw) -> Keys:
    return mamba(d) | {"head_dim": 16, "num_heads": d.hidden // 8} | d.some(n_groups=d.pick(1, 2, 4))


def jamba(d: Draw) -> Keys:
    periods = {"attn_layer_period": 3, "attn_layer_offset": d.size(0, 2)} | d.some(expert_layer_period=d.size(2, 3))
    mixer = d.some(mamba_d_state=d.size(4, 32), mamba_d_conv=d.size(2, 5), mamba_expand=d.size(1, 3))
    mixer |= d.some(mamba_conv_bias=d.flag(), mamba_proj_bias=d.flag())
    return decoder(d) | experts(d, "num_experts") | periods | mixer


def nemotron_h(d: Draw) -> Keys:
    layers = d.one_of(
        {"hybrid_override_pattern": "".join(d.each_layer(*"M*-E"))},
        {"layers_block_type": d.each_layer("mamba", "attention", "mlp", "moe")},
    )
    mixer = {"mamba_num_heads": d.pick(8, 16), "ssm_state_size": d.size(4, 32)}
    mixer |= d.some(mamba_head_dim=d.size(1, 8, 8), n_groups=d.pick(1, 2), use_conv_bias=d.flag(), use_bias=d.flag())
    widths = {"moe_intermediate_size": d.width(), "moe_shared_expert_intermediate_size": d.width()}
    widths |= d.some(moe_latent_size=d.pick(None, d.width()))
    return decoder(d) | layers | mixer | experts(d, "n_routed_experts") | widths | UNTIED


def glm4_moe(d: Draw) -> Keys:
    return biased(d) | deepseek_experts(d) | d.some(use_qk_norm=d.flag())


FAMILIES: dict[str, Callable[[Draw], Keys]] = {
    "llama": lambda d: biased(d) | d.some(mlp_bias=d.flag()),
    "granite": lambda d: biased(d) | d.some(mlp_bias=d.flag()),
    "olmo2": biased,
    "mistral": lambda d: decoder(d) | window(d),
    "ministral": lambda d: decoder(d) | {"head_dim": 16} | windowed_layers(d),
    "ministral3": lambda d: decoder(d) | window(d),
    "mixtral": lambda d: decoder(d) | window(d) | experts(d, "num_local_experts"),
    "phi3": lambda d: decoder(d) | window(d),
    "gpt_oss": lambda d: biased(d) | windowed_layers(d) | experts(d, "num_local_experts"),
    "gpt2": gpt2,
    "vit": vit,
    "llama4_text": llama4,
    "glm4_moe": glm4_moe,
    "mimo_v2_flash": mimo,
    "minimax_m2": lambda d: decoder(d) | experts(d, "num_local_experts", "num_experts"),
    "minimax_m3_vl_text": minimax_m3,
    "step3p5": step,
    "qwen2": qwen2,
    "qwen2_vl_text": qwen2_vl,
    "qwen2_5_vl_text": qwen2_vl,
    "qwen2_moe": qwen2_moe,
    "qwen3": lambda d: biased(d) | qwen_window(d),
    "qwen3_vl_text": biased,
    "qwen3_moe": lambda d: biased(d) | qwen_window(d) | sparse_qwen(d),
    "qwen3_vl_moe_text": lambda d: biased(d) | sparse_qwen(d) | UNTIED,
    "qwen3_next": lambda d: qwen3_5_moe(d) | sparse_qwen(d),
    "qwen3_5_text": delta_qwen,
    "qwen3_5_moe_text": qwen3_5_moe,
    "gemma": biased,
    "gemma2": lambda d: biased(d) | windowed_layers(d),
    "gemma3_text": lambda d: biased(d) | windowed_layers(d) | d.some(sliding_window_pattern=d.size(2, 4)),
    "gemma4_text": gemma4,
    "gemma4_unified_text": gemma4_unified,
    "deepseek_v2": lambda d: deepseek(d) | {"num_attention_heads": 8, "num_key_value_heads": 8},
    "deepseek_v3": deepseek,
    "deepseek_v32": deepseek_v32,
    "deepseek_v4": deepseek_v4,
    "glm4_moe_lite": lambda d: deepseek(d) | mlp_layers(d) | {"first_k_dense_replace": 1},
    "glm_moe_dsa": lambda d: deepseek_v32(d) | shared_indexers(d),
    "mistral4": deepseek,
    "mistral_large4_text": mistral_large4,
    "kimi_linear": kimi_linear,
    "mamba": mamba1,
    "falcon_mamba": mamba1,
    "mamba2": mamba2,
    "jamba": jamba,
    "nemotron_h": nemotron_h,
}
