# Source: the config.json of deepseek-ai/DeepSeek-V4-Flash on Hugging Face.
format_version: 1
description: DeepSeek-V4-Flash, compressed attention, four residual streams and 6 of 256 experts
layers: 43
hidden: 4096
vocab: 129280
residual_streams: 4
heads: 64
kv_heads: 1
head_dim: 512
window: 128
sinks: true
compression: {ratio: 4, q_rank: 1024, output_groups: 8, output_rank: 1024}
indexer: {heads: 64, dim: 128, top_k: 512}
gated: true
experts: 256
top_k: 6
expert_ffn: 2048
shared_ffn: 2048
layer_sizes:
  - {layers: [0, 1], compression: {ratio: 0}, indexer: null}
  - {layers: {from: 3, every: 2}, compression: {ratio: 128}, indexer: null}
quantization:
  method: fp8
  weights:
    - {bits: 8.001953125, input_bits: 8}
    - {bits: 4.25, input_bits: 8, matrices: [experts_up, experts_down]}
