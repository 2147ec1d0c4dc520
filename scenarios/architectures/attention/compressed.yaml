description: Qwen3-32B with DeepSeek-V4-Flash's attention, pooled by 4 and by 128 in turn
base: qwen3-32b
pattern: WF
kv_heads: 1
head_dim: 512
window: 128
qk_norm: none
compression: {ratio: 4, q_rank: 1024, output_groups: 8, output_rank: 1024}
indexer: {heads: 64, dim: 128, top_k: 512}
layer_sizes:
  - {layers: {from: 1, every: 2}, compression: {ratio: 128}, indexer: null}
