# Source: the config.json of moonshotai/Kimi-K2.5 on Hugging Face.
format_version: 1
description: Kimi K2.5, MLA and 8 of 384 experts in INT4
layers: 61
hidden: 7168
vocab: 163840
heads: 64
head_dim: 192
value_dim: 128
latent: {q_rank: 1536, kv_rank: 512, rope_dim: 64}
ffn: 18432
gated: true
dense_layers: 1
experts: 384
top_k: 8
expert_ffn: 2048
shared_ffn: 2048
vision:
  layers: 27
  hidden: 1152
  heads: 16
  head_dim: 72
  ffn: 4304
  patch_pixels: 14
  parameters: 471143920
quantization:
  method: compressed-tensors
  weights: [{bits: 4.5, matrices: [experts_up, experts_down]}]
