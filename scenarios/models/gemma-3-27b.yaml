# Source: the config.json of google/gemma-3-27b-it on Hugging Face.
format_version: 1
description: Gemma 3 27B, a 1K window on five layers of six
layers: 62
hidden: 5376
vocab: 262208
heads: 32
kv_heads: 16
head_dim: 128
ffn: 21504
gated: true
pattern: 5WF AF
window: 1024
qk_norm: per_head
post_norms: true
tied_embeddings: true
vision:
  layers: 27
  hidden: 1152
  heads: 16
  head_dim: 72
  ffn: 4304
  patch_pixels: 14
  patches_per_token: 16
  window: 4096
  parameters: 423060336
