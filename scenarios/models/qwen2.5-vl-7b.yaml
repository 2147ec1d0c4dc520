# Source: the config.json of Qwen/Qwen2.5-VL-7B-Instruct on Hugging Face.
format_version: 1
description: Qwen2.5-VL 7B, with a windowed vision tower
base: qwen2.5-7b
vision:
  layers: 32
  hidden: 1280
  heads: 16
  head_dim: 80
  ffn: 3420
  gated: true
  patch_pixels: 14
  window: 64
  full_layers: 4
  parameters: 676550144
