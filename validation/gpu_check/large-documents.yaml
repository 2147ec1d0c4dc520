# The queries and the output each have more than 2^31 elements, and the last two documents lie beyond them.
model: {base: llama-3.1-8b, kv_heads: 2}
cluster: local
gpus: 1
workload: {kind: attention, backward: false, documents: [64K, 64K, 64K, 64K, 64K, 64K, 64K, 64K, 64K, 64K]}
layout: {ring: 1}
