# Source: the config.json of Qwen/Qwen3-VL-4B-Instruct on Hugging Face.
format_version: 1
description: Qwen3-VL 4B, with a vision tower
layers: 36
hidden: 2560
vocab: 151936
tied_embeddings: true
heads: 32
kv_heads: 8
head_dim: 128
qk_norm: per_head
ffn: 9728
gated: true
vision:
  layers: 24
  hidden: 1024
  heads: 16
  head_dim: 64
  ffn: 4096
  patch_pixels: 16
  parameters: 415347712
