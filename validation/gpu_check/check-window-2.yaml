# A sliding window that reaches into the other rank's tokens, with small heads.
model: {base: mistral-7b-v0.1, heads: 8, kv_heads: 2, head_dim: 64, window: 384}
cluster: local
gpus: 2
workload: {kind: attention, context: 2K}
layout: {ring: 2, tokens: zigzag}
