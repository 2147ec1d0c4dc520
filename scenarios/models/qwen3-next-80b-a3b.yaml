# Source: the config.json of Qwen/Qwen3-Next-80B-A3B-Instruct on Hugging Face.
format_version: 1
description: Qwen3-Next 80B, Gated DeltaNet in three layers of four, and 10 of 512 experts
layers: 48
pattern: 3DE AE
hidden: 2048
vocab: 151936
heads: 16
kv_heads: 2
head_dim: 256
qk_norm: per_head
output_gate: per_value
delta_net: {key_heads: 16, value_heads: 32}
gated: true
experts: 512
top_k: 10
expert_ffn: 512
shared_ffn: 512
shared_gate: true
mtp_pattern: AE
