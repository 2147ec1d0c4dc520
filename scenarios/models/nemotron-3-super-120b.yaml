# Source: the config.json of nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-FP8 on Hugging Face.
# Without its quantization.
format_version: 1
description: Nemotron 3 Super 120B, Mamba-2, attention and 22 of 512 latent experts
layers: 88
pattern: 3(M E M E M E M A E) 4(M E M E M E M E M A E) M E M E M E M A E 4(M E)
hidden: 4096
vocab: 131072
heads: 32
kv_heads: 2
head_dim: 128
mamba: {version: 2, inner: 8192, state: 128, heads: 128, groups: 8, chunk: 128, fp32_state: true}
gated: false
experts: 512
top_k: 22
expert_ffn: 2688
expert_latent: 1024
shared_ffn: 5376
mtp_pattern: A E
