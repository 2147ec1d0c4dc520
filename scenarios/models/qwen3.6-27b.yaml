# Source: the config.json of nvidia/Qwen3.6-27B-NVFP4 on Hugging Face.
# Without its quantization.
format_version: 1
description: Qwen3.6 27B, Gated DeltaNet in three layers of four
layers: 64
pattern: 3DF AF
hidden: 5120
vocab: 248320
heads: 24
kv_heads: 4
head_dim: 256
qk_norm: per_head
output_gate: per_value
delta_net: {key_heads: 16, value_heads: 48, fp32_state: true}
ffn: 17408
gated: true
mtp_pattern: AF
vision:
  layers: 27
  hidden: 1152
  heads: 16
  head_dim: 72
  ffn: 4304
  patch_pixels: 16
  parameters: 460730096
