format_version: 1
citation: Striped Attention, arXiv 2311.09431, appendices A.1 and A.3
assumed:
  - One sequence a step, with full recomputation.
  - The paper's JAX attention is unfused and skips work in tiles of 2,048 queries or more. No profile
    describes it, so the ring-flash-attn preset stands in, and only the trend can be expected to agree.
left_out:
  - "Absolute times: the paper gives none."
recorded: {speedup: 0.116}
set:
  workload.batch: 1
  layout.tokens: striped
  software: {base: ring-flash-attn, recompute: full}
tables:
  - title: 1B on A100
    set:
      model: {base: llama-2-7b, layers: 22, hidden: 2048, ffn: 5504, heads: 16, head_dim: 128}
      cluster: dgx-a100
    baseline: {layout.tokens: contiguous}
    columns: [gpus, layout.tensor, layout.ring, workload.context, speedup]
    rows:
      - [2, 1, 2, 8K, 0.94]
      - [2, 1, 2, 16K, 1.02]
      - [2, 1, 2, 32K, 1.1]
      - [2, 1, 2, 48K, 1.14]
      - [2, 1, 2, 64K, 1.19]
      - [2, 1, 2, 96K, 1.22]
      - [2, 1, 2, 128K, 1.25]
      - [4, 1, 4, 16K, 0.92]
      - [4, 1, 4, 32K, 1.07]
      - [4, 1, 4, 64K, 1.23]
      - [4, 1, 4, 96K, 1.31]
      - [4, 1, 4, 128K, 1.35]
      - [4, 1, 4, 192K, 1.39]
      - [8, 1, 8, 32K, 0.93]
      - [8, 1, 8, 64K, 1.11]
      - [8, 1, 8, 128K, 1.29]
      - [8, 1, 8, 192K, 1.37]
      - [8, 2, 4, 16K, 0.95]
      - [8, 2, 4, 32K, 1.07]
      - [8, 2, 4, 64K, 1.22]
      - [8, 2, 4, 96K, 1.3]
      - [8, 2, 4, 128K, 1.35]
      - [8, 2, 4, 192K, 1.4]
      - [8, 2, 4, 256K, 1.41]
  - title: 3B on A100
    set:
      model: {base: llama-2-7b, layers: 26, hidden: 3200, ffn: 8640, heads: 32, head_dim: 100}
      cluster: dgx-a100
    baseline: {layout.tokens: contiguous}
    columns: [gpus, layout.tensor, layout.ring, workload.context, speedup]
    rows:
      - [8, 2, 4, 16K, 0.94]
      - [8, 2, 4, 32K, 1.09]
      - [8, 2, 4, 64K, 1.23]
      - [8, 2, 4, 96K, 1.32]
      - [8, 2, 4, 128K, 1.36]
      - [8, 2, 4, 192K, 1.43]
      - [8, 2, 4, 256K, 1.45]
  - title: 7B on A100
    set:
      model: {base: llama-2-7b, layers: 32, hidden: 4096, ffn: 11008, heads: 32, head_dim: 128}
      cluster: dgx-a100
    baseline: {layout.tokens: contiguous}
    columns: [gpus, layout.tensor, layout.ring, workload.context, speedup]
    rows:
      - [4, 2, 2, 8K, 0.93]
      - [4, 2, 2, 16K, 1.03]
      - [4, 2, 2, 32K, 1.11]
      - [4, 2, 2, 48K, 1.16]
      - [4, 2, 2, 64K, 1.2]
      - [4, 2, 2, 96K, 1.23]
      - [4, 2, 2, 128K, 1.25]
      - [8, 2, 4, 16K, 0.94]
      - [8, 2, 4, 32K, 1.07]
      - [8, 2, 4, 64K, 1.23]
      - [8, 2, 4, 96K, 1.3]
      - [8, 2, 4, 128K, 1.36]
      - [8, 2, 4, 192K, 1.39]
      - [8, 2, 4, 256K, 1.43]
      - [8, 4, 2, 8K, 0.98]
      - [8, 4, 2, 16K, 1.03]
      - [8, 4, 2, 32K, 1.12]
      - [8, 4, 2, 48K, 1.18]
      - [8, 4, 2, 64K, 1.2]
      - [8, 4, 2, 96K, 1.23]
      - [8, 4, 2, 128K, 1.25]
  - title: 1B on TPUv4
    set:
      model: {base: llama-2-7b, layers: 22, hidden: 2048, ffn: 5504, heads: 16, head_dim: 128}
      cluster: tpu-v4
    baseline: {layout.tokens: contiguous}
    columns: [gpus, layout.tensor, layout.ring, workload.context, speedup]
    rows:
      - [16, 2, 8, 32K, 1.06]
      - [16, 2, 8, 128K, 1.26]
      - [16, 2, 8, 256K, 1.37]
      - [16, 2, 8, 384K, 1.43]
      - [16, 2, 8, 512K, 1.47]
      - [16, 2, 8, 640K, 1.49]
      - [16, 2, 8, 768K, 1.51]
  - title: 3B on TPUv4
    set:
      model: {base: llama-2-7b, layers: 26, hidden: 3200, ffn: 8640, heads: 32, head_dim: 100}
      cluster: tpu-v4
    baseline: {layout.tokens: contiguous}
    columns: [gpus, layout.tensor, layout.ring, workload.context, speedup]
    rows:
      - [16, 2, 8, 32K, 1.09]
      - [16, 2, 8, 128K, 1.36]
      - [16, 2, 8, 256K, 1.5]
      - [16, 2, 8, 384K, 1.57]
      - [16, 2, 8, 512K, 1.6]
      - [16, 2, 8, 640K, 1.63]
      - [16, 2, 8, 768K, 1.65]
  - title: 7B on TPUv4
    set:
      model: {base: llama-2-7b, layers: 32, hidden: 4096, ffn: 11008, heads: 32, head_dim: 128}
      cluster: tpu-v4
    baseline: {layout.tokens: contiguous}
    columns: [gpus, layout.tensor, layout.ring, workload.context, speedup]
    rows:
      - [16, 2, 8, 32K, 1.07]
      - [16, 2, 8, 128K, 1.3]
      - [16, 2, 8, 256K, 1.44]
      - [16, 2, 8, 384K, 1.51]
      - [16, 2, 8, 512K, 1.56]
      - [16, 2, 8, 640K, 1.59]
