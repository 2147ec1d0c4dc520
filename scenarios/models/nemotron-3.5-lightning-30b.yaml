# Source: the config.json of nvidia/NVIDIA-Nemotron-3.5-Lightning-30B-A3B-NVFP4 on Hugging Face.
# Without its quantization.
format_version: 1
description: Nemotron 3.5 Lightning 30B, Mamba-2, attention and 6 of 128 experts
base: nemotron-3-nano-30b-a3b
mtp_pattern: A E
