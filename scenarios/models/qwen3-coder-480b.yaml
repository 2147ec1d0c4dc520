# Source: the config.json of Qwen/Qwen3-Coder-480B-A35B-Instruct on Hugging Face.
format_version: 1
description: Qwen3-Coder 480B, 8 of 160 experts
layers: 62
hidden: 6144
vocab: 151936
heads: 96
kv_heads: 8
head_dim: 128
qk_norm: per_head
gated: true
experts: 160
top_k: 8
expert_ffn: 2560
