# Source: the config.json of openai/gpt-oss-20b on Hugging Face.
format_version: 1
description: gpt-oss 20B, 4 of 32 experts and a short window on every other layer
layers: 24
hidden: 2880
vocab: 201088
heads: 64
kv_heads: 8
head_dim: 64
gated: true
pattern: WE AE
window: 128
qkv_bias: true
output_bias: true
sinks: true
experts: 32
top_k: 4
expert_ffn: 2880
ffn_bias: true
router_bias: true
quantization:
  method: mxfp4
  weights: [{bits: 4.25, matrices: [experts_up, experts_down]}]
