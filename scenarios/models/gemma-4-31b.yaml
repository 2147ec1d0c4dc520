# Source: the config.json of nvidia/Gemma-4-31B-IT-NVFP4 on Hugging Face.
# Without its quantization.
format_version: 1
description: Gemma 4 31B, a 1K window on five layers of six, and wider heads on the sixth
layers: 60
pattern: 5WF AF
hidden: 5376
vocab: 262144
tied_embeddings: true
post_norms: true
heads: 32
kv_heads: 16
head_dim: 256
window: 1024
qk_norm: per_head
ffn: 21504
gated: true
layer_sizes:
  - {layers: {from: 5, every: 6}, kv_heads: 4, head_dim: 512, values_from_keys: true}
vision:
  layers: 27
  hidden: 1152
  heads: 16
  head_dim: 72
  ffn: 4304
  patch_pixels: 16
  gated: true
  patches_per_token: 9
  parameters: 575741232
