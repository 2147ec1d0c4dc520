# Source: the config.json of an FP8 copy of meta-llama/Llama-4-Scout-17B-16E-Instruct.
# Without its quantization.
format_version: 1
description: Llama 4 Scout, 8K chunks in three layers of four, and 1 of 16 experts
layers: 48
pattern: 3WE AE
hidden: 5120
vocab: 202048
heads: 40
kv_heads: 8
head_dim: 128
window: 8192
chunked: true
qk_norm: unweighted
gated: true
experts: 16
top_k: 1
expert_ffn: 8192
shared_ffn: 8192
layer_sizes:
  - {layers: {from: 3, every: 4}, qk_norm: none}
vision:
  layers: 34
  hidden: 1408
  heads: 16
  head_dim: 88
  ffn: 5632
  patch_pixels: 14
  window: 576
  parameters: 871932416
