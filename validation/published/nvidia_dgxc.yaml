format_version: 1
citation: NVIDIA/dgxc-benchmarking v25.04.01, the baselines of Llama 3.1 and Grok-1
assumed:
  - No recomputation, and a distributed optimizer, as in NeMo's recipes.
  - Grok-1's experts are gated and split by the tensor ranks.
  - The one memory figure is from a sample log whose batch and step time are those of the first row.
  - "Added after the first comparison: gradients have 16 bits. That log's 44.27 GB between steps is 2 + 2 + 12
    / 8 bytes a parameter."
  - "Added after the first comparison: NeMo's GPT configuration turns on Megatron's fused cross entropy, which holds 10 bytes
    a logit."
refit:
  h100: {cluster.gpu.sustained_clock: 0.86}
  h200: {cluster.gpu.sustained_clock: 0.86}
  torchtitan: {software.tensor_overlap_cost: 0.45, software.step_stall: 10ms}
  megatron: {software.step_stall: 10ms}
  deepspeed: {software.step_stall: 10ms}
  ring-flash-attn: {software.step_stall: 10ms}
recorded: {time: 0.069, memory: 0.022}
set:
  cluster: dgx-h100
  workload.context: 8K
  software: {base: megatron, zero: 1, recompute: none, gradient_bits: 16, logit_bytes: 10}
tables:
  - title: llama3-8b
    set:
      model: llama-3.1-8b
      layout.ring: 2
    columns: [workload.precision, gpus, workload.batch, time, allocated]
    rows:
      - [bf16, 8, 128, 12.27s, 70.83GB]
      - [bf16, 16, 256, 12.3s, ~]
      - [bf16, 32, 512, 12.32s, ~]
      - [bf16, 64, 1024, 12.33s, ~]
      - [bf16, 128, 2048, 12.33s, ~]
      - [fp8, 8, 128, 9.33s, ~]
      - [fp8, 16, 256, 9.36s, ~]
      - [fp8, 32, 512, 9.43s, ~]
      - [fp8, 64, 1024, 9.48s, ~]
      - [fp8, 128, 2048, 9.54s, ~]
  - title: llama3-70b
    set:
      model: llama-3.1-70b
      layout.tensor: 4
    columns: [workload.precision, model.layers, gpus, workload.batch, layout.ring, layout.pipeline,
              layout.virtual_stages, time]
    rows:
      - [bf16, 80, 64, 128, 2, 4, 5, 14.66s]
      - [bf16, 80, 128, 256, 2, 4, 5, 14.67s]
      - [bf16, 80, 256, 512, 2, 4, 5, 14.68s]
      - [bf16, 80, 512, 1024, 2, 4, 5, 14.67s]
      - [bf16, 80, 1024, 2048, 2, 4, 5, 14.65s]
      - [bf16, 80, 2048, 4096, 2, 4, 5, 14.66s]
      - [fp8, 80, 64, 128, 1, 8, 5, 9.86s]
      - [fp8, 80, 128, 256, 1, 8, 5, 9.95s]
      - [fp8, 80, 256, 512, 1, 8, 5, 10s]
      - [fp8, 80, 512, 1024, 1, 8, 5, 10.07s]
      - [fp8, 80, 1024, 2048, 1, 8, 5, 10.08s]
      - [fp8, 80, 2048, 4096, 1, 8, 5, 10.15s]
  - title: llama3-405b
    set:
      model: llama-3.1-405b
      layout.tensor: 8
    columns: [workload.precision, model.layers, gpus, workload.batch, layout.ring, layout.pipeline,
              layout.virtual_stages, time]
    rows:
      - [bf16, 8, 32, 64, 2, 1, 1, 5.4s]
      - [bf16, 30, 64, 64, 2, 4, 8, 10.1s]
      - [bf16, 62, 128, 128, 2, 4, 8, 19.62s]
      - [bf16, 126, 512, 256, 2, 8, 8, 19.78s]
      - [bf16, 126, 1024, 512, 2, 8, 8, 19.84s]
      - [bf16, 126, 2048, 1024, 2, 8, 8, 19.87s]
      - [fp8, 8, 32, 64, 2, 1, 1, 3.53s]
      - [fp8, 30, 64, 64, 2, 4, 8, 6.32s]
      - [fp8, 62, 128, 128, 2, 4, 8, 12.18s]
      - [fp8, 126, 512, 256, 2, 8, 8, 12.37s]
      - [fp8, 126, 1024, 512, 2, 8, 8, 12.42s]
      - [fp8, 126, 2048, 1024, 2, 8, 8, 12.56s]
  - title: grok1
    set:
      model: {base: mixtral-8x7b, name: grok-1, hidden: 6144, heads: 48, expert_ffn: 32768, vocab: 128256}
      workload.capacity_factor: 1
      layout: {tensor: 4, expert_tensor: 4}
      software.overlap_tensor: false
    columns: [workload.precision, model.layers, gpus, workload.context, workload.batch, layout.ring, layout.pipeline,
              layout.virtual_stages, layout.expert, time]
    rows:
      - [bf16, 2, 8, 4K, 1024, 1, 1, 1, 2, 24s]
      - [bf16, 4, 16, 4K, 1024, 1, 1, 1, 4, 21.71s]
      - [bf16, 4, 32, 4K, 1024, 1, 1, 1, 8, 10.7s]
      - [bf16, 8, 64, 8K, 1024, 2, 1, 1, 8, 21.42s]
      - [bf16, 16, 128, 8K, 1024, 2, 2, 8, 8, 20.73s]
      - [bf16, 32, 256, 8K, 1024, 2, 4, 8, 8, 20.83s]
      - [bf16, 64, 512, 8K, 1024, 2, 8, 8, 8, 21.01s]
      - [bf16, 64, 1024, 8K, 2048, 2, 8, 8, 8, 21.2s]
      - [bf16, 64, 2048, 8K, 4096, 2, 8, 8, 8, 21.29s]
      - [fp8, 2, 8, 4K, 1024, 1, 1, 1, 2, 19.71s]
      - [fp8, 4, 16, 4K, 1024, 1, 1, 1, 4, 17.8s]
      - [fp8, 4, 32, 4K, 1024, 1, 1, 1, 8, 8.7s]
      - [fp8, 8, 64, 8K, 1024, 2, 1, 1, 8, 17.53s]
      - [fp8, 16, 128, 8K, 1024, 2, 2, 8, 8, 16.7s]
      - [fp8, 32, 256, 8K, 1024, 2, 4, 8, 8, 16.75s]
      - [fp8, 64, 512, 8K, 1024, 2, 8, 8, 8, 16.9s]
      - [fp8, 64, 1024, 8K, 2048, 2, 8, 8, 8, 17.01s]
      - [fp8, 64, 2048, 8K, 4096, 2, 8, 8, 8, 17.3s]
