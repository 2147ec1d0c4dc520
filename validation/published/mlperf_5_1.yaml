format_version: 1
citation: mlcommons/training_results_v5.1 at 441d65f, Llama 3.1 8B and 405B
assumed:
  - The time is the median step of a submission's first log. AMD's logs give samples a second, and 32 are a step.
  - Precisions and layouts are from the logs of Dell's B300, Lambda, Nebius and Supermicro's B300, which print them. The
    others are from each submission's config script and training script.
  - Cisco gives no script. Its log shows the environment, batch and learning rate of AMD's, and is taken to have run that.
  - GigaComputing's script has micro-batches of 4, but its log has two passes of a batch of 32, so they are of 2.
  - 405B has the benchmark's vocabulary of 32,000. A job of 512 GPUs takes 64 of each rack, as its script asks.
    The row on 512 GB200s filled its racks at the first comparison, though its script asks for the same.
  - "Added after the first comparison, from the config scripts: the runs on Blackwell replay CUDA graphs, but for
    Supermicro's. Those of 8B in fp4 have a graph for each layer, and the others one for all the passes. Buckets of 8B hold
    768M parameters, or 64 in Cisco's runs. No script of these rows turns on SHARP or splits the optimizer."
  - The megatron preset stands for NeMo, also on AMD's GPUs, where its attention is Composable Kernel's.
first_error: 0.129
refit:
  megatron: {software.step_stall: 10ms}
  torchtitan: {software.step_stall: 10ms}
  deepspeed: {software.step_stall: 10ms}
  ring-flash-attn: {software.step_stall: 10ms}
recorded: {time: 0.055}
set:
  model: llama-3.1-8b
  workload.context: 8K
  software: {base: megatron, recompute: none, gradient_bits: 16}
tables:
  - title: 8B on 8 of AMD's GPUs
    set:
      gpus: 8
      workload.batch: 32
      workload.micro_batch: 2
      workload.precision: fp8
      layout.tensor: 1
    columns: [cluster, time]
    rows:
      - [mi350x, 1.28s]  # AMD
      - [mi350x, 1.328s]  # Cisco
      - [mi355x, 1.044s]  # AMD
      - [mi355x, 1.091s]  # Dell
      - [mi355x, 1.1s]  # GigaComputing
      - [mi355x, 1.077s]  # Supermicro
  - title: 8B on B300s and GB300s
    set:
      software.logit_bytes: 2  # Transformer Engine's fused loss works in place
      software.bucket_parameters: 768000000
    columns: [cluster, gpus, workload.batch, workload.micro_batch, workload.precision, software.attention_precision,
              layout.tensor, layout.ring, software.cuda_graphs, time]
    rows:
      - [dgx-b300, 8, 16, 2, fp8, bf16, 1, 1, true, 0.548s]  # Dell
      - [dgx-b300, 8, 16, 2, fp8, bf16, 1, 1, false, 0.5509s]  # Supermicro
      - [dgx-b300, 8, 16, 2, fp4, fp8, 1, 1, true, 0.4053s]  # Lenovo
      - [dgx-b300, 8, 16, 2, fp4, fp8, 1, 1, true, 0.3944s]  # Nebius
      - [gb300-nvl72, 8, 16, 2, fp4, fp8, 1, 1, true, 0.3456s]  # NVIDIA
      - [gb300-nvl72, 72, 36, 1, fp8, bf16, 1, 2, true, 0.1612s]  # Lambda
      - [gb300-nvl72, 72, 36, 1, fp8, bf16, 1, 2, true, 0.1472s]  # NVIDIA
      - [gb300-nvl72, 512, 64, 1, fp8, bf16, 2, 4, true, 0.0855s]  # NVIDIA
  - title: 405B on 512 GB300s
    set:
      model: {base: llama-3.1-405b, vocab: 32000}
      cluster: gb300-nvl72
      gpus: 512
      workload.batch: 1152
      workload.precision: fp4
      layout: {tensor: 2, ring: 2, pipeline: 8, virtual_stages: 8, order: [tensor, ulysses, ring, pipeline, data]}
      layout.stage_layers: [1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
                            2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1]
      software.overlap_tensor: false
      software.cuda_graphs: true
    columns: [time]
    rows:
      - [13.14s]  # NVIDIA
  - title: 8B in fp8 on B200s, GB200s and H100s
    set:
      workload.precision: fp8
      software.logit_bytes: 2
    columns: [cluster, gpus, workload.batch, workload.micro_batch, layout.tensor, layout.ring, software.cuda_graphs,
              software.bucket_parameters, time]
    rows:
      - [dgx-b200, 8, 16, 2, 1, 1, true, 768000000, 0.5436s]  # Florida
      - [dgx-b200, 16, 32, 2, 1, 1, true, 768000000, 0.5712s]  # Florida
      - [dgx-b200, 32, 16, 1, 1, 2, true, 768000000, 0.1877s]  # Florida
      - [dgx-b200, 64, 32, 1, 1, 2, true, 768000000, 0.1894s]  # Florida
      - [dgx-b200, 128, 64, 1, 1, 2, true, 768000000, 0.1928s]  # Florida
      - [dgx-b200, 256, 128, 1, 1, 2, true, 768000000, 0.2213s]  # Florida
      - [gb200-nvl72, 72, 36, 1, 1, 2, true, 768000000, 0.1686s]  # NVIDIA
      - [gb200-nvl72, 512, 64, 1, 2, 4, true, 768000000, 0.089s]  # NVIDIA
      - [dgx-h100, 64, 64, 1, 1, 1, false, 64, 0.7198s]  # Cisco
      - [dgx-h100, 128, 64, 1, 2, 1, false, 64, 0.4831s]  # Cisco
  - title: 405B in fp8 on B200s and H200s
    set:
      model: {base: llama-3.1-405b, vocab: 32000}
      workload.precision: fp8
      layout: {tensor: 4, ring: 2, pipeline: 8, virtual_stages: 8}
      layout.stage_layers: [1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
                            2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
                            2, 1]
    columns: [cluster, gpus, workload.batch, software.cuda_graphs, time]
    rows:
      - [dgx-b200, 256, 576, true, 27.641s]  # Florida
      - [dgx-b200, 448, 1008, true, 27.916s]  # Florida
      - [dgx-h200, 512, 1152, false, 50.015s]  # Nebius
      - [dgx-h200, 1024, 1152, false, 25.355s]  # Nebius
