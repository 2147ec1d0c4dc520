description: Qwen3-32B with the latent and the indexer of DeepSeek-V3.2
base: qwen3-32b
head_dim: 192
value_dim: 128
qk_norm: none
latent: {q_rank: 1536, kv_rank: 512, rope_dim: 64}
indexer: {heads: 64, dim: 128, top_k: 2048}
