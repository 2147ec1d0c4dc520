# Packed documents of many lengths, which cuDNN takes as ragged batches.
model: {base: llama-3.1-8b, heads: 8, kv_heads: 2, head_dim: 128}
cluster: local
gpus: 4
workload: {kind: attention, documents: [1040, 8, 520, 264, 24, 1192, 136]}
layout: {ring: 4, tokens: zigzag}
