# Source: the config.json of MiniMaxAI/MiniMax-M2 on Hugging Face.
format_version: 1
description: MiniMax-M2, 8 of 256 experts
layers: 62
hidden: 3072
vocab: 200064
heads: 48
kv_heads: 8
head_dim: 128
qk_norm: whole
gated: true
experts: 256
top_k: 8
expert_ffn: 1536
quantization:
  method: fp8
  weights: [{bits: 8.001953125, input_bits: 8}]   # an fp32 scale for each block of 128 x 128
