# Source: the config.json of Qwen/Qwen3-8B on Hugging Face.
format_version: 1
description: Qwen3 8B
layers: 36
hidden: 4096
vocab: 151936
heads: 32
kv_heads: 8
head_dim: 128
qk_norm: per_head
ffn: 12288
gated: true
