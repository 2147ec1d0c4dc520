format_version: 1
citation: "LongVILA: Scaling Long-Context Visual Language Models for Long Videos, Tables 7 and 8"
assumed:
  - The model is given as 8B with 32 heads; Llama-3-8B's shape is used, without the vision tower or
    recomputation.
  - Each GPU has a 400 Gb/s NIC, and the 2D layouts keep Ulysses inside a node.
  - The Hugging Face Llama of that time repeats K and V for each query head before attention, so the ring and
    the all-to-alls carry 32 heads.
  - FSDP2 stands for the first FSDP.
  - Megatron's sharding is not given, and is left at the preset's.
  - "Added after the first comparison: Megatron runs without sequence parallelism, and so without overlapped tensor
    collectives. Both are off by default, and the runs are described only as context and tensor parallel."
  - "Added after the first comparison: Megatron's model has 32 KV heads, as the paper names no others and Megatron
    groups them only if asked. Its ring of 64 then moves about as many bytes a second as the other ring does."
left_out:
  - The 64-GPU zigzag ring (grade C).
recorded: {time: 0.121, wrong_verdicts: 7}
set:
  model: llama-3.1-8b
  cluster: dgx-h100
  workload.batch: 1
tables:
  - title: Table 7, FSDP
    set:
      gpus: 32
      software: {base: ring-flash-attn, sharding: fsdp2, zero: 3, recompute: none, expands_kv_heads: true}
    same_job: [workload.context]
    columns: [layout.ulysses, layout.ring, workload.context, time, fits]
    rows:
      - [1, 32, 320K, 23.57s, true]
      - [1, 32, 288K, 20.24s, true]
      - [1, 32, 256K, 17.54s, true]
      - [1, 32, 224K, 15.22s, true]
      - [1, 32, 192K, 12.97s, true]
      - [1, 32, 160K, 10.83s, true]
      - [1, 32, 128K, 8.38s, true]
      - [1, 32, 96K, 6.35s, true]
      - [1, 32, 64K, 4.25s, true]
      - [1, 32, 32K, 2.26s, true]
      - [32, 1, 320K, 10.7s, true]
      - [32, 1, 288K, 8.68s, true]
      - [32, 1, 256K, 6.98s, true]
      - [32, 1, 224K, 5.47s, true]
      - [32, 1, 192K, 4.15s, true]
      - [32, 1, 160K, 3.02s, true]
      - [32, 1, 128K, 2.07s, true]
      - [32, 1, 96K, 1.33s, true]
      - [32, 1, 64K, 0.76s, true]
      - [32, 1, 32K, 0.39s, true]
      - [8, 4, 320K, 11.12s, true]
      - [8, 4, 288K, 8.65s, true]
      - [8, 4, 256K, 7.04s, true]
      - [8, 4, 224K, 5.53s, true]
      - [8, 4, 192K, 4.24s, true]
      - [8, 4, 160K, 3.11s, true]
      - [8, 4, 128K, 2.17s, true]
      - [8, 4, 96K, 1.41s, true]
      - [8, 4, 64K, 0.8s, true]
      - [8, 4, 32K, 0.4s, true]
  - title: Table 7, ZeRO-3
    set:
      gpus: 32
      software: {base: deepspeed, zero: 3, recompute: none, expands_kv_heads: true}
    same_job: [workload.context]
    columns: [layout.ulysses, layout.ring, workload.context, time, fits]
    rows:
      - [1, 32, 320K, ~, false]
      - [1, 32, 288K, ~, false]
      - [1, 32, 256K, ~, false]
      - [1, 32, 224K, 19.04s, true]
      - [1, 32, 192K, 13.01s, true]
      - [1, 32, 160K, 10.73s, true]
      - [1, 32, 128K, 8.63s, true]
      - [1, 32, 96K, 6.49s, true]
      - [1, 32, 64K, 4.4s, true]
      - [1, 32, 32K, 2.06s, true]
      - [32, 1, 320K, ~, false]
      - [32, 1, 288K, ~, false]
      - [32, 1, 256K, ~, false]
      - [32, 1, 224K, 7.06s, true]
      - [32, 1, 192K, 4.24s, true]
      - [32, 1, 160K, 3.09s, true]
      - [32, 1, 128K, 2.16s, true]
      - [32, 1, 96K, 1.43s, true]
      - [32, 1, 64K, 1.01s, true]
      - [32, 1, 32K, 1.58s, true]
      - [8, 4, 320K, ~, false]
      - [8, 4, 288K, ~, false]
      - [8, 4, 256K, ~, false]
      - [8, 4, 224K, 5.73s, true]
      - [8, 4, 192K, 4.38s, true]
      - [8, 4, 160K, 3.23s, true]
      - [8, 4, 128K, 2.3s, true]
      - [8, 4, 96K, 1.53s, true]
      - [8, 4, 64K, 1.08s, true]
      - [8, 4, 32K, 1.04s, true]
  - title: Table 8, 2D
    set:
      gpus: 64
      software: {base: ring-flash-attn, sharding: fsdp2, zero: 3, recompute: none, expands_kv_heads: true}
    columns: [layout.ulysses, layout.ring, workload.context, time, fits]
    rows:
      - [8, 8, 640K, ~, false]
      - [8, 8, 578K, 16.9s, true]
      - [8, 8, 512K, 13.31s, true]
      - [8, 8, 448K, 10.39s, true]
      - [8, 8, 384K, 7.8s, true]
      - [8, 8, 320K, 5.63s, true]
      - [8, 8, 256K, 3.93s, true]
      - [8, 8, 192K, 2.49s, true]
      - [8, 8, 128K, 1.36s, true]
      - [8, 8, 64K, 0.57s, true]
      - [8, 8, 32K, 0.33s, true]
  - title: Table 8, Megatron
    set:
      gpus: 64
      model.kv_heads: 32
      software: {base: megatron, recompute: none, sequence_parallel: false, overlap_tensor: false}
    same_job: [workload.context]
    columns: [layout.tensor, layout.ring, workload.context, time, fits]
    rows:
      - [1, 64, 256K, ~, false]
      - [1, 64, 192K, 8.81s, true]
      - [1, 64, 128K, 7.1s, true]
      - [1, 64, 64K, 3.09s, true]
      - [1, 64, 32K, 1.86s, true]
      - [8, 8, 320K, ~, false]
      - [8, 8, 256K, 5.31s, true]
      - [8, 8, 192K, 3.1s, true]
      - [8, 8, 128K, 1.57s, true]
      - [8, 8, 64K, 0.61s, true]
      - [8, 8, 32K, 0.44s, true]
