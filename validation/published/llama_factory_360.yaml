format_version: 1
citation: Qihoo360/360-LLaMA-Factory at 6fd8b28, README, SFT Max Length
assumed:
  - The shapes are those of the Qwen2.5 7B, 14B and 72B config.json files, and the A800s have 80 GB.
  - Offload means the optimizer and the parameters, and k means 1,000. The authors call the lengths coarse.
recorded: {longest_context: 0.381}
set:
  cluster: dgx-a800
  layout.ring: 8
  software: {base: ring-flash-attn, zero: 3, recompute: full, offload: [optimizer, parameters]}
tables:
  - title: SFT Max Length
    columns: [model, gpus, workload.context, longest_context]
    rows:
      - [qwen2.5-7b, 8, 210000, 210000]
      - [{base: qwen2.5-7b, layers: 48, hidden: 5120, heads: 40, kv_heads: 8, ffn: 13824}, 8, 175000, 175000]
      - [{base: qwen2.5-7b, layers: 80, hidden: 8192, heads: 64, kv_heads: 8, ffn: 29568}, 32, 128000, 128000]
