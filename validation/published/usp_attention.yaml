format_version: 1
citation: USP, arXiv 2405.07719, Tables 3 and 4; the README of feifeibear/long-context-attention at 56118e0
assumed:
  - Lengths are of the whole sequence, and only the forward pass is timed.
  - The L20 is the L40S's die with its own datasheet figures. Its server's PCIe tree is not given, and is
    taken as the preset's.
left_out:
  - The paper's 128K rows on A100s, and the README's 8K rows (grade C).
recorded: {time: 0.073}
set:
  model: {heads: 32, kv_heads: 8, head_dim: 128}
  cluster: dgx-a100
  gpus: 8
  workload: {kind: attention, backward: false, batch: 1}
  software: ring-flash-attn
tables:
  - title: Paper, L20
    set:
      cluster: {base: pcie-l40s, gpu: {base: l40s, peak_flops: 119.5TFLOP/s, sms: 92}}
    same_job: [workload.context]
    columns: [workload.context, layout.ulysses, layout.ring, layout.tokens, time]
    rows:
      - [8K, 8, 1, contiguous, 17.44ms]
      - [8K, 8, 1, zigzag, 17.51ms]
      - [8K, 4, 2, contiguous, 6.53ms]
      - [8K, 4, 2, zigzag, 6.571ms]
      - [8K, 2, 4, contiguous, 2.407ms]
      - [8K, 2, 4, zigzag, 2.198ms]
      - [8K, 1, 8, contiguous, 2.789ms]
      - [8K, 1, 8, zigzag, 2.763ms]
      - [32K, 8, 1, contiguous, 65.66ms]
      - [32K, 8, 1, zigzag, 70.12ms]
      - [32K, 4, 2, contiguous, 34.98ms]
      - [32K, 4, 2, zigzag, 30.47ms]
      - [32K, 2, 4, contiguous, 22.55ms]
      - [32K, 2, 4, zigzag, 15.94ms]
      - [32K, 1, 8, contiguous, 24.7ms]
      - [32K, 1, 8, zigzag, 17.13ms]
      - [128K, 8, 1, contiguous, 390.2ms]
      - [128K, 8, 1, zigzag, 386.7ms]
      - [128K, 4, 2, contiguous, 310.8ms]
      - [128K, 4, 2, zigzag, 236.1ms]
      - [128K, 2, 4, contiguous, 294.2ms]
      - [128K, 2, 4, zigzag, 182.6ms]
      - [128K, 1, 8, contiguous, 319.4ms]
      - [128K, 1, 8, zigzag, 192.8ms]
  - title: Paper, A100
    same_job: [workload.context]
    columns: [workload.context, layout.ulysses, layout.ring, layout.tokens, time]
    rows:
      - [32K, 8, 1, contiguous, 7.376ms]
      - [32K, 8, 1, zigzag, 7.333ms]
      - [32K, 4, 2, contiguous, 9.66ms]
      - [32K, 4, 2, zigzag, 7.52ms]
      - [32K, 2, 4, contiguous, 10.95ms]
      - [32K, 2, 4, zigzag, 7.52ms]
      - [32K, 1, 8, contiguous, 12.2ms]
      - [32K, 1, 8, zigzag, 8.788ms]
  - title: README
    set:
      workload.batch: 2
      workload.micro_batch: 2
    same_job: [model.heads, model.kv_heads, model.head_dim, workload.context]
    columns: [model.heads, model.kv_heads, model.head_dim, workload.context, layout.ulysses, layout.ring, layout.tokens,
              time]
    rows:
      - [32, 32, 32, 32K, 8, 1, contiguous, 12.78ms]
      - [32, 32, 32, 32K, 8, 1, zigzag, 13ms]
      - [32, 32, 32, 32K, 8, 1, striped, 12.98ms]
      - [32, 32, 32, 32K, 4, 2, contiguous, 17.31ms]
      - [32, 32, 32, 32K, 4, 2, zigzag, 12.26ms]
      - [32, 32, 32, 32K, 4, 2, striped, 12.87ms]
      - [32, 32, 32, 32K, 2, 4, contiguous, 16.84ms]
      - [32, 32, 32, 32K, 2, 4, zigzag, 13.02ms]
      - [32, 32, 32, 32K, 2, 4, striped, 13.44ms]
      - [32, 32, 32, 32K, 1, 8, contiguous, 25.53ms]
      - [32, 32, 32, 32K, 1, 8, zigzag, 21.46ms]
      - [32, 32, 32, 32K, 1, 8, striped, 21.58ms]
      - [32, 32, 32, 128K, 8, 1, contiguous, 63.02ms]
      - [32, 32, 32, 128K, 8, 1, zigzag, 63.18ms]
      - [32, 32, 32, 128K, 8, 1, striped, 63.16ms]
      - [32, 32, 32, 128K, 4, 2, contiguous, 91.5ms]
      - [32, 32, 32, 128K, 4, 2, zigzag, 63.7ms]
      - [32, 32, 32, 128K, 4, 2, striped, 64.57ms]
      - [32, 32, 32, 128K, 2, 4, contiguous, 109ms]
      - [32, 32, 32, 128K, 2, 4, zigzag, 65.6ms]
      - [32, 32, 32, 128K, 2, 4, striped, 66.42ms]
      - [32, 32, 32, 128K, 1, 8, contiguous, 126.2ms]
      - [32, 32, 32, 128K, 1, 8, zigzag, 80.35ms]
      - [32, 32, 32, 128K, 1, 8, striped, 79.31ms]
      - [8, 8, 32, 128K, 8, 1, contiguous, 17.2ms]
      - [8, 8, 32, 128K, 8, 1, zigzag, 17.27ms]
      - [8, 8, 32, 128K, 8, 1, striped, 17.26ms]
      - [8, 8, 32, 128K, 4, 2, contiguous, 24.37ms]
      - [8, 8, 32, 128K, 4, 2, zigzag, 17.43ms]
      - [8, 8, 32, 128K, 4, 2, striped, 17.79ms]
      - [8, 8, 32, 128K, 2, 4, contiguous, 28.38ms]
      - [8, 8, 32, 128K, 2, 4, zigzag, 17.42ms]
      - [8, 8, 32, 128K, 2, 4, striped, 17.91ms]
      - [8, 8, 32, 128K, 1, 8, contiguous, 31.59ms]
      - [8, 8, 32, 128K, 1, 8, zigzag, 19.95ms]
      - [8, 8, 32, 128K, 1, 8, striped, 20.18ms]
      - [64, 8, 32, 128K, 8, 1, contiguous, 119.4ms]
      - [64, 8, 32, 128K, 8, 1, zigzag, 119.5ms]
      - [64, 8, 32, 128K, 8, 1, striped, 119.5ms]
      - [64, 8, 32, 128K, 4, 2, contiguous, 179.8ms]
      - [64, 8, 32, 128K, 4, 2, zigzag, 124.2ms]
      - [64, 8, 32, 128K, 4, 2, striped, 124.5ms]
      - [64, 8, 32, 128K, 2, 4, contiguous, 211ms]
      - [64, 8, 32, 128K, 2, 4, zigzag, 124.4ms]
      - [64, 8, 32, 128K, 2, 4, striped, 126.2ms]
      - [64, 8, 32, 128K, 1, 8, contiguous, 228.3ms]
      - [64, 8, 32, 128K, 1, 8, zigzag, 127.9ms]
      - [64, 8, 32, 128K, 1, 8, striped, 134.8ms]
      - [8, 8, 128, 128K, 8, 1, contiguous, 47.66ms]
      - [8, 8, 128, 128K, 8, 1, zigzag, 47.61ms]
      - [8, 8, 128, 128K, 8, 1, striped, 47.67ms]
      - [8, 8, 128, 128K, 4, 2, contiguous, 64.53ms]
      - [8, 8, 128, 128K, 4, 2, zigzag, 46.59ms]
      - [8, 8, 128, 128K, 4, 2, striped, 48.69ms]
      - [8, 8, 128, 128K, 2, 4, contiguous, 75.87ms]
      - [8, 8, 128, 128K, 2, 4, zigzag, 47.17ms]
      - [8, 8, 128, 128K, 2, 4, striped, 49.13ms]
      - [8, 8, 128, 128K, 1, 8, contiguous, 88.25ms]
      - [8, 8, 128, 128K, 1, 8, zigzag, 56.25ms]
      - [8, 8, 128, 128K, 1, 8, striped, 58.63ms]
