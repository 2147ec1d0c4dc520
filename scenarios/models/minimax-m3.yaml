# Source: the config.json of nvidia/MiniMax-M3-NVFP4 on Hugging Face.
# Without its quantization.
format_version: 1
description: MiniMax-M3, attention to 16 picked blocks of 128 keys, and 4 of 128 experts
layers: 60
hidden: 6144
vocab: 200064
heads: 64
kv_heads: 4
head_dim: 128
qk_norm: per_head
indexer: {heads: 4, dim: 128, top_k: 2048, block: 128}
ffn: 12288
gated: true
dense_layers: 3
experts: 128
top_k: 4
expert_ffn: 3072
shared_ffn: 3072
layer_sizes:
  - {layers: [0, 1, 2], indexer: null}
vision:
  layers: 32
  hidden: 1280
  heads: 16
  head_dim: 80
  ffn: 5120
  patch_pixels: 14
  parameters: 865567232
