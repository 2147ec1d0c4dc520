# Source: the config.json of XiaomiMiMo/MiMo-V2-Flash on Hugging Face.
format_version: 1
description: MiMo-V2-Flash, a window of 128 on five layers of six, and 8 of 256 experts
layers: 48
pattern: AE 4WE AE 7(5WE AE)
hidden: 4096
vocab: 152576
heads: 64
kv_heads: 8
head_dim: 192
value_dim: 128
window: 128
sinks: true
ffn: 16384
gated: true
dense_layers: 1
experts: 256
top_k: 8
expert_ffn: 2048
layer_sizes:
  - {layers: [0, {from: 5, every: 6}], kv_heads: 4, sinks: false}
mtp_pattern: WF
quantization:
  method: fp8
  weights:
    - {bits: 8.001953125, input_bits: 8}
    - {bits: 16, matrices: [output]}
