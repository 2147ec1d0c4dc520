# Source: the config.json of Qwen/Qwen3-30B-A3B on Hugging Face.
format_version: 1
description: Qwen3 30B, 8 of 128 experts
layers: 48
hidden: 2048
vocab: 151936
heads: 32
kv_heads: 4
head_dim: 128
qk_norm: per_head
gated: true
experts: 128
top_k: 8
expert_ffn: 768
