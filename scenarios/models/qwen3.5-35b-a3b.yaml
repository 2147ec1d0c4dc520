# Source: the config.json of Qwen/Qwen3.5-35B-A3B on Hugging Face.
format_version: 1
description: Qwen3.5 35B, Gated DeltaNet in three layers of four, and 8 of 256 experts
layers: 40
pattern: 3DE AE
hidden: 2048
vocab: 248320
heads: 16
kv_heads: 2
head_dim: 256
qk_norm: per_head
output_gate: per_value
delta_net: {key_heads: 16, value_heads: 32, fp32_state: true}
gated: true
experts: 256
top_k: 8
expert_ffn: 512
shared_ffn: 512
shared_gate: true
mtp_pattern: AE
vision:
  layers: 27
  hidden: 1152
  heads: 16
  head_dim: 72
  ffn: 4304
  patch_pixels: 16
  parameters: 446571248
