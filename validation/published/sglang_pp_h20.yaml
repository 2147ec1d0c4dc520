format_version: 1
citation: lm-sys/lm-sys.github.io at 0d43c00, blog/2026-01-15-chunked-pipeline.md, its Table 1 and the times in its text
assumed:
  - The time is that to the first token of one request. 128K is 131,072 tokens.
  - The pipelines ran with chunks that shrink as the context grows, which a scenario cannot say. They are given the post's
    fixed sizes, 6,144 tokens for Qwen3 and 4,096 for DeepSeek.
  - The cache is bf16, experts are split by tensor, and the network is the preset's. DeepSeek-V3.1 has V3's shape.
first_error: 0.73
recorded: {time: 0.022}
set:
  cluster: hgx-h20
  workload: {kind: prefill, batch: 1, precision: fp8}
  software: {base: serving, attention_kernel: fa3, weight_bits: 8}
tables:
  - title: Qwen3-235B-A22B-FP8
    set:
      model: qwen3-235b-a22b
      workload.chunk: 6144
      layout: {tensor: 4, expert_tensor: 4}
    columns: [gpus, layout.pipeline, workload.context, time]
    rows:
      - [4, 1, 128K, 55.5s]
      - [32, 8, 128K, 10.54s]
      - [32, 8, 256K, 32.68s]
      - [32, 8, 512K, 114.33s]
      - [32, 8, 1M, 420.91s]
  - title: DeepSeek-V3.1
    set:
      model: deepseek-v3
      workload.context: 128K
      workload.chunk: 4096
      layout: {tensor: 8, expert_tensor: 8}
    columns: [cluster.gpu, gpus, layout.pipeline, time]
    rows:
      - [h20-141gb, 8, 1, 48.5s]
      - [h20, 32, 4, 15.5s]
