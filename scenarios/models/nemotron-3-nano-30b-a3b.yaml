# Source: the config.json of nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16 on Hugging Face.
format_version: 1
description: Nemotron 3 Nano 30B, Mamba-2, attention and 6 of 128 experts
layers: 52
pattern: M E M E M A E M E M E M A E M E M E M A E M E M E M A E M E M E M A E M E M E M E M A E M E M E M E M E
hidden: 2688
vocab: 131072
heads: 32
kv_heads: 2
head_dim: 128
mamba: {version: 2, inner: 4096, state: 128, heads: 64, groups: 8, chunk: 128, fp32_state: true}
gated: false
experts: 128
top_k: 6
expert_ffn: 1856
shared_ffn: 3712
