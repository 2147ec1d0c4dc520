format_version: 1
citation: pytorch/torchtitan at b5bcd76, benchmarks/ (the first six tables are also in arXiv 2410.06511)
assumed:
  - The H100 is the 500 W part of arXiv 2411.01783, and takes that paper's peak rate.
  - "Settings that the reports omit are the repository's defaults of the time: 8K tokens, gathered K and V,
    per-operator checkpointing, and SDPA's FlashAttention-2."
  - The runs predate release 0.3, and have the layers and the ring of the earlier releases.
  - The runs of 2024 compile their layers but not their loss, which holds 12 bytes a logit, or 16 split by vocabulary.
  - A pipeline has as many micro-batches as stages, the default of the time, and two chunks a stage when
    interleaved.
  - "Added after the first comparison: the tables with a ring repeat K and V for each query head before they are
    gathered, as models/llama/model.py did at ba24697."
refit:
  torchtitan: {software.tensor_overlap_cost: 0.2}
recorded: {time: 0.034, memory: 0.022}
set:
  cluster: {base: dgx-h100, gpu: {base: h100, peak_flops: 800TFLOP/s, memory: 96GB, memory_bandwidth: 2.4TB/s}}
  workload.context: 8K
  layout.ring: 1
  software: {base: torchtitan, modules: torchtitan_0_2, fp8_gathers: true,
             attention_kernel: fa2, zero: 3, chunked_loss: false}
tables:
  - title: Tables 1 and 3
    set:
      software.logit_bytes: 12
      model: llama-3.1-8b
      workload.micro_batch: 2
      software.recompute: selective
    columns: [gpus, workload.batch, workload.precision, software.compile, time, reserved]
    rows:
      - [8, 16, bf16, false, 2.843s, 82.4GiB]
      - [8, 16, bf16, true, 2.457s, 77.0GiB]
      - [8, 16, fp8, true, 1.92s, 76.8GiB]
      - [128, 256, bf16, false, 2.923s, 67.0GiB]
      - [128, 256, bf16, true, 2.515s, 62.0GiB]
      - [128, 256, fp8, true, 1.955s, 61.8GiB]
  - title: Table 2
    set:
      software.logit_bytes: 12
      model: llama-3.1-8b
      gpus: 8
      workload.precision: fp8
      software.recompute: full
      software.expands_kv_heads: true
    columns: [workload.context, workload.batch, layout.ring, time, reserved]
    rows:
      - [32K, 8, 1, 8.424s, 83.9GiB]
      - [64K, 4, 2, 12.9s, 84.2GiB]
      - [128K, 2, 4, 30.6s, 84.0GiB]
      - [256K, 1, 8, 59.8s, 84.5GiB]
  - title: Table 4
    set:
      software.logit_bytes: 16
      model: llama-3.1-70b
      gpus: 256
      workload.precision: fp8
      workload.batch: 512
      workload.micro_batch: 16
      layout.tensor: 8
      software.recompute: full
    columns: [software.overlap_tensor, time, reserved]
    rows:
      - [false, 19.76s, 71.9GiB]
      - [true, 18.7s, 67.6GiB]
  - title: Tables 5 and 6
    set:
      software.logit_bytes: 16
      model: llama-3.1-405b
      gpus: 512
      workload.precision: fp8
      layout.tensor: 8
      layout.pipeline: 8
      software.overlap_tensor: true
      software.recompute: full
      software.expands_kv_heads: true
    same_job: [workload.context]
    columns: [workload.context, workload.batch, workload.micro_batch, layout.ring, layout.virtual_stages, time,
              reserved]
    rows:
      - [8K, 256, 4, 1, 1, 40.96s, 82.5GiB]
      - [8K, 256, 4, 1, 2, 32s, 72.7GiB]
      - [32K, 64, 1, 1, 1, 53.89s, 75.3GiB]
      - [64K, 32, 1, 2, 1, 87.15s, 75.9GiB]
      - [128K, 16, 1, 4, 1, 132.1s, 77.1GiB]
      - [256K, 8, 1, 8, 1, 256s, 84.9GiB]
  - title: Async tensor parallelism, 70B
    set:
      model: llama-3.1-70b
      gpus: 256
      workload.batch: 512
      workload.micro_batch: 16
      layout.tensor: 8
      software.recompute: full
    columns: [workload.precision, software.overlap_tensor, time]
    rows:
      - [bf16, false, 27.43s]
      - [bf16, true, 25.11s]
      - [fp8, false, 20.23s]
      - [fp8, true, 17.39s]
  - title: Async tensor parallelism, 8B
    set:
      model: llama-3.1-8b
      gpus: 64
      workload.batch: 96
      workload.micro_batch: 12
      layout.tensor: 8
      software.recompute: selective
    columns: [workload.precision, software.overlap_tensor, time]
    rows:
      - [bf16, false, 2.807s]
      - [bf16, true, 2.555s]
      - [fp8, false, 2.42s]
      - [fp8, true, 2.206s]
  - title: H200
    set:
      model: llama-3.1-8b
      cluster: dgx-h200
      workload.precision: fp8
      workload.micro_batch: 2
      software.recompute: selective
    columns: [gpus, workload.batch, time, reserved]
    rows:
      - [32, 64, 1.498s, 47.96GiB]
      - [64, 128, 1.524s, 46.97GiB]
