model: {base: llama-3.1-8b, heads: 8, kv_heads: 2, head_dim: 128}
cluster: local
gpus: 4
workload: {kind: decode, context: 4K, batch: 5}
layout: {ring: 4, exchange: pass_q}
