# Source: the config.json of deepseek-ai/DeepSeek-V3 on Hugging Face.
format_version: 1
description: DeepSeek-V3, MLA and 8 of 256 experts
layers: 61
hidden: 7168
vocab: 129280
heads: 128
head_dim: 192
value_dim: 128
latent: {q_rank: 1536, kv_rank: 512, rope_dim: 64}
ffn: 18432
gated: true
dense_layers: 3
experts: 256
top_k: 8
expert_groups: 8
top_groups: 4
expert_ffn: 2048
shared_ffn: 2048
quantization:
  method: fp8
  weights: [{bits: 8.001953125, input_bits: 8}]   # an fp32 scale for each block of 128 x 128
