description: Qwen3-32B with Qwen3.6-27B's Gated DeltaNet in three layers of four
base: qwen3-32b
pattern: 3DF AF
delta_net: {key_heads: 16, value_heads: 48, fp32_state: true}
