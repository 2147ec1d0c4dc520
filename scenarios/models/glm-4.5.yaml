# Source: the config.json of zai-org/GLM-4.5 on Hugging Face.
format_version: 1
description: GLM-4.5 353B, 8 of 160 experts
layers: 92
hidden: 5120
vocab: 151552
heads: 96
kv_heads: 8
head_dim: 128
ffn: 12288
gated: true
qkv_bias: true
qk_norm: per_head
dense_layers: 3
experts: 160
top_k: 8
expert_ffn: 1536
shared_ffn: 1536
