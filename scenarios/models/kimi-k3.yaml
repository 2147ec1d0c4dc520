# Source: the config.json of moonshotai/Kimi-K3 on Hugging Face.
format_version: 1
description: Kimi K3, KDA in three layers of four, and 16 of 896 latent experts in MXFP4
layers: 93
pattern: 23(3DE AE) AE
hidden: 7168
vocab: 163840
heads: 96
head_dim: 192
value_dim: 128
latent: {q_rank: 1536, kv_rank: 512, rope_dim: 64}
output_gate: per_value
delta_net: {value_heads: 96, channel_decay: true, full_rank_gate: true, fp32_state: true}
ffn: 33792
gated: true
dense_layers: 1
experts: 896
top_k: 16
expert_ffn: 3072
expert_latent: 3584
expert_latent_norm: true
shared_ffn: 6144
residual_block: 12
vision:
  layers: 27
  hidden: 1024
  heads: 12
  head_dim: 128
  ffn: 4096
  patch_pixels: 14
  parameters: 447358976
quantization:
  method: compressed-tensors
  weights: [{bits: 4.25, matrices: [experts_up, experts_down]}]
