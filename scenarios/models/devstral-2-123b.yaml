# Source: the config.json of mistralai/Devstral-2-123B-Instruct-2512 on Hugging Face.
# Without its quantization.
format_version: 1
description: Devstral 2 123B
layers: 88
hidden: 12288
vocab: 131072
heads: 96
kv_heads: 8
head_dim: 128
ffn: 28672
gated: true
