format_version: 1
citation: Arctic Long Sequence Training, arXiv 2506.13996, Tables 1, 2 and 4; the recipes in
  snowflakedb/ArcticTraining at b28638e
assumed:
  - Lengths are those of the matching recipes, not the paper's rounded labels.
  - A recipe's length is taken as the longest that fits, and its memory figure as GiB in use on the device.
  - EFA at about 200 GB/s a node is eight NICs of 200 Gb/s.
  - "Added after the first comparison: the tiled loss is Liger's, whose patch also fuses the norms, the rotary
    embedding and SwiGLU. Unfused, one layer's saved tensors alone exceed what the H200 rows leave room for."
refit:
  megatron: {software.host_update_bandwidth: 40GB/s}
  torchtitan: {software.host_update_bandwidth: 40GB/s}
  deepspeed: {software.host_update_bandwidth: 40GB/s}
  ring-flash-attn: {software.host_update_bandwidth: 40GB/s}
recorded: {time: 0.023, memory: 0.064, longest_context: 0.266}
set:
  cluster: {base: dgx-h100, nic_bandwidth: 200Gb/s, host_memory: 1.9TiB}
  software: {base: deepspeed, zero: 3, recompute: full, expandable_segments: true}
tables:
  - title: Tables 1, 2 and 4
    set:
      model: llama-3.1-8b
    columns: [gpus, layout.ulysses, software.chunked_loss, software.fused_elementwise, software.blockwise_ffn,
              software.offload, workload.context, longest_context, time]
    rows:
      - [8, 1, false, false, false, [optimizer], 32000, 32000, 17s]
      - [8, 1, true, true, false, [optimizer], 160000, 160000, 123s]
      - [8, 8, true, true, false, [optimizer], 1100000, 1100000, 564s]
      - [8, 8, true, true, true, [optimizer], 1200000, 1200000, 703s]
      - [8, 8, true, true, false, [optimizer, checkpoints], 2400000, 2400000, 2610s]
      - [8, 8, true, true, true, [optimizer, checkpoints], 3800000, 3800000, 6455s]
      - [1, 1, false, false, false, [optimizer, parameters], 36000, 36000, 26s]
      - [1, 1, true, true, true, [optimizer, parameters, checkpoints], 500000, 500000, 1010s]
      - [32, 1, false, false, false, [optimizer], 36000, 36000, 12s]
      - [32, 32, true, true, true, [optimizer, checkpoints], 15500000, 15500000, 26709s]
  - title: H100 recipes
    columns: [model, gpus, layout.ulysses, software.chunked_loss, software.fused_elementwise, software.blockwise_ffn,
              software.offload, workload.context, longest_context, used]
    rows:
      - [llama-3.1-8b, 16, 16, true, true, true, [optimizer, checkpoints], 8000000, 8000000, ~]
      - [llama-3.1-70b, 8, 8, true, true, true, [optimizer], 200000, 200000, ~]
      - [llama-3.1-70b, 16, 16, true, true, true, [optimizer, checkpoints], 1200000, 1200000, ~]
      - [llama-3.1-70b, 32, 32, true, true, true, [optimizer, checkpoints], 4000000, 4000000, 47.7GiB]
      - [llama-3.1-70b, 64, 64, true, true, true, [optimizer, checkpoints], 10000000, 10000000, 53.83GiB]
      - [qwen3-32b, 1, 1, true, true, true, [optimizer, parameters, checkpoints], 230000, 230000, ~]
      - [qwen3-32b, 8, 8, true, true, true, [optimizer, checkpoints], 1550000, 1550000, ~]
      - [qwen3-32b, 16, 16, true, true, true, [optimizer, checkpoints], 4000000, 4000000, ~]
      - [qwen3-32b, 32, 32, true, true, true, [optimizer, checkpoints], 7000000, 7000000, 71.55GiB]
      - [qwen3-32b, 64, 64, true, true, true, [optimizer, checkpoints], 15000000, 15000000, 71.0GiB]
  - title: H200 recipes
    set:
      model: llama-3.1-8b
      cluster.gpu: h200
      software.attention_kernel: fa3
    columns: [gpus, layout.ulysses, software.chunked_loss, software.fused_elementwise, software.blockwise_ffn,
              software.offload, workload.context, longest_context, used]
    rows:
      - [1, 1, false, false, false, [optimizer, parameters], 65000, 65000, 137.36GiB]
      - [1, 1, true, true, false, [optimizer, parameters], 300000, 300000, 134.96GiB]
      - [1, 1, true, true, false, [optimizer, parameters, checkpoints], 650000, 650000, 126.81GiB]
      - [1, 1, true, true, true, [optimizer, parameters, checkpoints], 1200000, 1200000, 136.15GiB]
