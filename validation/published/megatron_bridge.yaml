format_version: 1
citation: NVIDIA-NeMo/Megatron-Bridge at 067f987, docs/performance-summary.md and its archive, releases 26.02 to 26.08
assumed:
  - Times come from tokens a second. Rows that repeat a layout are different releases.
  - MXFP8 is taken as fp8, and the networks as the presets'.
  - Recomputation, token dispatchers, CUDA graphs and multi-token prediction are not given, and none is
    assumed.
  - "Added after the first comparison: a job takes 64 GPUs of each NVL72 rack, so that no expert group
    straddles two; and gradients have 16 bits, as in NVIDIA's other benchmark of these recipes (nvidia_dgxc)."
left_out:
  - The rows on B300 and GB300 or in NVFP4, which are held out in megatron_bridge_ultra.
recorded: {time: 0.189}
set:
  workload: {precision: fp8, routing: balanced}
  software: {base: megatron, recompute: none, gradient_bits: 16}
tables:
  - title: deepseek-v3
    set:
      model: deepseek-v3
      workload.context: 4K
    columns: [cluster, gpus, workload.batch, workload.micro_batch, layout.tensor, layout.ring, layout.pipeline,
              layout.virtual_stages, layout.expert, time]
    rows:
      - [{base: gb200-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, 4096, 1, 1, 1, 4, 4, 64, 13.34s]
      - [{base: gb200-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, 4096, 1, 1, 1, 4, 4, 64, 13.19s]
      - [dgx-b200, 256, 4096, 1, 1, 1, 8, 2, 32, 19.69s]
      - [dgx-b200, 256, 4096, 1, 1, 1, 16, 1, 8, 23.28s]
      - [dgx-b200, 256, 4096, 1, 1, 1, 16, 1, 8, 23.49s]
      - [dgx-b200, 256, 4096, 1, 1, 1, 16, 1, 8, 24.37s]
  - title: qwen3-30b-a3b
    set:
      model: {base: qwen3-235b-a22b, name: qwen3-30b-a3b, layers: 48, hidden: 2048, heads: 32, expert_ffn: 768}
      workload.context: 4K
    columns: [cluster, gpus, workload.batch, workload.micro_batch, layout.tensor, layout.ring, layout.pipeline,
              layout.virtual_stages, layout.expert, time]
    rows:
      - [{base: gb200-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 8, 512, 4, 1, 1, 1, 1, 8, 6.564s]
      - [{base: gb200-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 8, 512, 4, 1, 1, 1, 1, 8, 6.44s]
      - [dgx-h100, 16, 1024, 1, 1, 1, 1, 1, 16, 29.7s]
      - [dgx-b200, 8, 512, 4, 1, 1, 1, 1, 8, 9.66s]
      - [dgx-h100, 16, 1024, 1, 1, 1, 1, 1, 16, 29.26s]
      - [dgx-b200, 8, 512, 4, 1, 1, 1, 1, 8, 9.76s]
      - [dgx-h100, 16, 1024, 1, 1, 1, 1, 1, 16, 29.45s]
      - [dgx-b200, 8, 512, 4, 1, 1, 1, 1, 8, 9.82s]
      - [dgx-h100, 16, 1024, 1, 1, 1, 2, 12, 8, 28.94s]
      - [dgx-b200, 8, 512, 1, 1, 1, 1, 1, 8, 27.05s]
      - [dgx-h100, 16, 1024, 1, 1, 1, 2, 12, 8, 51.27s]
  - title: qwen3-235b-a22b
    set:
      model: qwen3-235b-a22b
      workload.context: 4K
    columns: [cluster, gpus, workload.batch, workload.micro_batch, layout.tensor, layout.ring, layout.pipeline,
              layout.virtual_stages, layout.expert, time]
    rows:
      - [{base: gb200-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, 8192, 1, 1, 1, 8, 3, 32, 18s]
      - [{base: gb200-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, 8192, 1, 1, 1, 8, 3, 32, 17.77s]
      - [dgx-b200, 256, 8192, 1, 1, 1, 8, 1, 8, 34.71s]
      - [dgx-h100, 256, 8192, 1, 2, 1, 8, 4, 32, 76.56s]
      - [dgx-h100, 256, 8192, 1, 2, 1, 8, 4, 32, 77.74s]
      - [dgx-h100, 256, 8192, 1, 2, 1, 8, 4, 32, 81.36s]
      - [dgx-b200, 256, 8192, 1, 1, 1, 8, 1, 8, 34.45s]
      - [dgx-h100, 256, 8192, 1, 2, 1, 8, 4, 32, 80.26s]
  - title: llama3-405b
    set:
      model: llama-3.1-405b
      workload.context: 8K
    columns: [cluster, gpus, workload.batch, workload.micro_batch, layout.tensor, layout.ring, layout.pipeline,
              layout.virtual_stages, layout.expert, time]
    rows:
      - [{base: gb200-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, 1536, 1, 4, 1, 16, 4, 1, 58.31s]
      - [{base: gb200-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, 1536, 1, 4, 1, 16, 8, 1, 62.77s]
      - [dgx-h100, 1024, 1536, 1, 8, 2, 8, 8, 1, 37.69s]
      - [dgx-h100, 1024, 1536, 1, 8, 2, 8, 8, 1, 37.46s]
      - [dgx-h100, 1024, 1536, 1, 8, 2, 8, 8, 1, 39.51s]
  - title: llama3-70b
    set:
      model: llama-3.1-70b
      workload.context: 8K
    columns: [cluster, gpus, workload.batch, workload.micro_batch, layout.tensor, layout.ring, layout.pipeline,
              layout.virtual_stages, layout.expert, time]
    rows:
      - [dgx-h100, 64, 256, 1, 4, 1, 8, 5, 1, 19.69s]
      - [dgx-h100, 64, 256, 1, 4, 1, 8, 5, 1, 20.07s]
      - [dgx-h100, 64, 256, 1, 4, 1, 8, 5, 1, 19.99s]
      - [dgx-h100, 64, 256, 1, 4, 1, 8, 5, 1, 20.21s]
