# Source: the config.json of zai-org/GLM-5 on Hugging Face.
format_version: 1
description: GLM-5, MLA over the 2,048 keys that an indexer picks, and 8 of 256 experts
layers: 78
hidden: 6144
vocab: 154880
heads: 64
head_dim: 256
latent: {q_rank: 2048, kv_rank: 512, rope_dim: 64}
indexer: {heads: 32, dim: 128, top_k: 2048}
ffn: 12288
gated: true
dense_layers: 3
experts: 256
top_k: 8
expert_ffn: 2048
shared_ffn: 2048
