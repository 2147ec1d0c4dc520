format_version: 1
citation: zhuzilin/ring-flash-attention at 8996282, README, Performance Summary; and the README before 556ddaa
assumed:
  - The A100s have 80 GB.
  - The older table's shape is that of the benchmark script of its time.
recorded: {time: 0.049}
set:
  model: {heads: 32, kv_heads: 8, head_dim: 128}
  workload: {kind: attention, batch: 1}
  software: ring-flash-attn
tables:
  - title: batch api
    same_job: [cluster, workload.backward, gpus]
    columns: [cluster, workload.backward, gpus, layout.ring, workload.context, layout.tokens, time]
    rows:
      - [dgx-h800, false, 1, 1, 8K, contiguous, 1.691ms]
      - [dgx-h800, false, 8, 8, 64K, contiguous, 25.97ms]
      - [dgx-h800, false, 8, 8, 64K, zigzag, 15.87ms]
      - [dgx-h800, false, 8, 8, 64K, striped, 18.18ms]
      - [dgx-h800, true, 1, 1, 8K, contiguous, 6.464ms]
      - [dgx-h800, true, 8, 8, 64K, contiguous, 96.15ms]
      - [dgx-h800, true, 8, 8, 64K, zigzag, 57.47ms]
      - [dgx-h800, true, 8, 8, 64K, striped, 62.5ms]
      - [dgx-a100, false, 1, 1, 8K, contiguous, 2.678ms]
      - [dgx-a100, false, 8, 8, 64K, contiguous, 41.67ms]
      - [dgx-a100, false, 8, 8, 64K, zigzag, 26.18ms]
      - [dgx-a100, false, 8, 8, 64K, striped, 30.77ms]
      - [dgx-a100, true, 1, 1, 8K, contiguous, 10.56ms]
      - [dgx-a100, true, 8, 8, 64K, contiguous, 161.3ms]
      - [dgx-a100, true, 8, 8, 64K, zigzag, 94.34ms]
      - [dgx-a100, true, 8, 8, 64K, striped, 102.6ms]
  - title: varlen api, one GPU
    set:
      gpus: 1
      layout.ring: 1
    mean_over:
      - {workload.documents: [8192]}
      - {workload.documents: [256, 7392, 544]}
      - {workload.documents: [4096, 4096]}
      - {workload.documents: [3104, 3200, 1600, 160, 128]}
    columns: [cluster, workload.backward, time]
    rows:
      - [dgx-h800, false, 1.173ms]
      - [dgx-h800, true, 4.437ms]
      - [dgx-a100, false, 1.879ms]
      - [dgx-a100, true, 7.474ms]
  - title: varlen api
    set:
      gpus: 8
      layout.ring: 8
    mean_over:
      - {workload.documents: [65536]}
      - {workload.documents: [2048, 59136, 4352]}
      - {workload.documents: [32768, 32768]}
      - {workload.documents: [24832, 25600, 12800, 1280, 1024]}
    same_job: [cluster, workload.backward]
    columns: [cluster, workload.backward, layout.exchange, layout.tokens, time]
    rows:
      - [dgx-h800, false, pass_kv, contiguous, 19.08ms]
      - [dgx-h800, false, pass_kv, zigzag, 13.37ms]
      - [dgx-h800, false, all_gather, contiguous, 16.45ms]
      - [dgx-h800, true, pass_kv, contiguous, 69.44ms]
      - [dgx-h800, true, pass_kv, zigzag, 46.73ms]
      - [dgx-h800, true, all_gather, contiguous, 60.98ms]
      - [dgx-a100, false, pass_kv, contiguous, 30.21ms]
      - [dgx-a100, false, pass_kv, zigzag, 20.88ms]
      - [dgx-a100, false, all_gather, contiguous, 29.15ms]
      - [dgx-a100, true, pass_kv, contiguous, 114.9ms]
      - [dgx-a100, true, pass_kv, zigzag, 74.63ms]
      - [dgx-a100, true, all_gather, contiguous, 103.1ms]
  - title: older table
    set:
      model: {heads: 5, head_dim: 128}
    same_job: [cluster, workload.backward, gpus]
    columns: [cluster, workload.backward, gpus, layout.ring, workload.context, layout.tokens, time]
    rows:
      - [dgx-h800, false, 1, 1, 8K, contiguous, 0.4135ms]
      - [dgx-h800, false, 8, 8, 64K, contiguous, 4.808ms]
      - [dgx-h800, false, 8, 8, 64K, zigzag, 3.534ms]
      - [dgx-h800, false, 8, 8, 64K, striped, 3.852ms]
      - [dgx-h800, true, 1, 1, 8K, contiguous, 1.418ms]
      - [dgx-h800, true, 8, 8, 64K, contiguous, 18.42ms]
      - [dgx-h800, true, 8, 8, 64K, zigzag, 13.21ms]
      - [dgx-h800, true, 8, 8, 64K, striped, 13ms]
      - [dgx-a100, false, 1, 1, 8K, contiguous, 0.6469ms]
      - [dgx-a100, false, 8, 8, 64K, contiguous, 8.039ms]
      - [dgx-a100, false, 8, 8, 64K, zigzag, 5.587ms]
      - [dgx-a100, false, 8, 8, 64K, striped, 6.101ms]
      - [dgx-a100, true, 1, 1, 8K, contiguous, 2.125ms]
      - [dgx-a100, true, 8, 8, 64K, contiguous, 30.03ms]
      - [dgx-a100, true, 8, 8, 64K, zigzag, 20.2ms]
      - [dgx-a100, true, 8, 8, 64K, striped, 21.79ms]
