format_version: 1
citation: NVIDIA-NeMo/Megatron-Bridge at 067f987, docs/performance-summary.md and its archive; the rows on B300 and GB300 or in
  NVFP4, of releases 26.06 and 26.08
assumed:
  - All that megatron_bridge assumes, but that MXFP8 and NVFP4 are taken as they are.
  - "Added after the first comparison: the NVFP4 runs do not overlap their tensor collectives, as their recipes say."
held_out: true
recorded: {time: 0.403}
set:
  workload.routing: balanced
  software: {base: megatron, recompute: none, gradient_bits: 16}
tables:
  - title: deepseek-v3
    set: {model: deepseek-v3, workload.context: 4K}
    columns: [cluster, gpus, workload.precision, workload.batch, workload.micro_batch, layout.tensor, layout.ring,
              layout.pipeline, layout.virtual_stages, layout.expert, time]
    rows:
      - [{base: gb300-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, mxfp8, 4096, 1, 1, 1, 2, 8, 32, 10.42s]
      - [{base: gb300-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, mxfp8, 4096, 1, 1, 1, 2, 8, 32, 10.34s]
      - [{base: gb300-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, mxfp8, 15360, 1, 1, 1, 2, 8, 32, 38.27s]
      - [dgx-b300, 256, mxfp8, 4096, 2, 1, 1, 8, 1, 8, 18.51s]
  - title: qwen3-30b-a3b
    set: {model: qwen3-30b-a3b, workload.context: 4K}
    columns: [cluster, gpus, workload.precision, workload.batch, workload.micro_batch, layout.tensor, layout.ring,
              layout.pipeline, layout.virtual_stages, layout.expert, time]
    rows:
      - [{base: gb300-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 8, mxfp8, 512, 8, 1, 1, 1, 1, 8, 5.885s]
      - [{base: gb300-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 8, mxfp8, 512, 8, 1, 1, 1, 1, 8, 5.79s]
      - [dgx-b300, 8, mxfp8, 512, 8, 1, 1, 1, 1, 8, 6.43s]
  - title: qwen3-235b-a22b
    set: {model: qwen3-235b-a22b, workload.context: 4K}
    columns: [cluster, gpus, workload.precision, workload.batch, workload.micro_batch, layout.tensor, layout.ring,
              layout.pipeline, layout.virtual_stages, layout.expert, time]
    rows:
      - [{base: gb300-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, mxfp8, 8192, 2, 1, 1, 4, 12, 32, 14.87s]
      - [{base: gb300-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, mxfp8, 8192, 2, 1, 1, 4, 12, 32, 14.54s]
  - title: llama-3.1-405b
    set: {model: llama-3.1-405b, workload.context: 8K}
    columns: [cluster, gpus, workload.precision, workload.batch, workload.micro_batch, layout.tensor, layout.ring,
              layout.pipeline, layout.virtual_stages, layout.expert, time]
    rows:
      - [{base: gb300-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, fp8, 1536, 1, 4, 1, 8, 4, 1, 46.9s]
      - [{base: gb300-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, mxfp8, 1536, 1, 2, 2, 8, 4, 1, 51.63s]
  - title: llama-3.1-405b in NVFP4
    set: {model: llama-3.1-405b, workload.context: 8K, software.overlap_tensor: false}
    columns: [cluster, gpus, workload.precision, workload.batch, workload.micro_batch, layout.tensor, layout.ring,
              layout.pipeline, layout.virtual_stages, layout.expert, time]
    rows:
      - [{base: gb300-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, fp4, 1536, 1, 4, 1, 8, 4, 1, 34.79s]
      - [{base: gb200-nvl72, nodes_per_nvlink_domain: 16, nodes_per_leaf: 16}, 256, fp4, 1536, 1, 4, 1, 16, 8, 1, 42.15s]
