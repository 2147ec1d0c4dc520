format_version: 1
citation: NVIDIA-NeMo/Megatron-Bridge at 067f987, docs/performance-summary.md and its archive, releases 26.02 to 26.08
assumed:
  - Times come from tokens a second. Rows that repeat a layout are different releases.
  - The networks are the presets'.
  - The dispatcher, its SMs, the overlap, CUDA graphs, recomputed modules, fp8 attention and DeepSeek-V3's stages and multi-token
    prediction are those of each release's recipe, at the tag that went with its container. They were added after the
    first comparison. Where a row's layout is that of the release before, so are its other settings.
  - "Added after the first comparison: a job takes 64 GPUs of each NVL72 rack, as its launcher's segments give and
    now the presets too; and gradients have 16 bits, as in NVIDIA's other benchmark of these recipes (nvidia_dgxc)."
left_out:
  - The rows on B300 and GB300 or in NVFP4, which are in megatron_bridge_ultra.
recorded: {time: 0.072}
set:
  workload: {precision: fp8, routing: balanced}
  software: {base: megatron, recompute: none, gradient_bits: 16, logit_bytes: 2}  # the fused loss works in place
tables:
  - title: deepseek-v3
    set:
      model: {base: deepseek-v3, mtp_layers: 1}
      gpus: 256
      workload: {context: 4K, routing: balanced, batch: 4096, precision: mxfp8}
      layout.stage_layers: [4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 1]
    columns: [cluster, layout.pipeline, layout.virtual_stages, layout.expert, software.dispatcher, software.dispatch_sms,
              software.overlap_dispatch, software.cuda_graphs, software.recompute_modules, time]
    rows:
      - [gb200-nvl72, 4, 4, 64, hybridep, 32, true, true, [mla_up_proj], 13.34s]  # 26.08
      - [gb200-nvl72, 4, 4, 64, hybridep, 32, true, true, [mla_up_proj], 13.19s]  # 26.06
      - [dgx-b200, 8, 2, 32, deepep, auto, true, true, [mla_up_proj, mlp], 19.69s]  # 26.04.01
      - [dgx-b200, 16, 1, 8, hybridep, 32, false, false, [mla_up_proj], 23.28s]  # 26.04
      - [dgx-b200, 16, 1, 8, hybridep, 32, false, false, [mla_up_proj], 23.49s]  # 26.02.01
      - [dgx-b200, 16, 1, 8, hybridep, 32, false, false, [mla_up_proj], 24.37s]  # 26.02
  - title: qwen3-30b-a3b
    set:
      model: qwen3-30b-a3b
      workload.context: 4K
    columns: [cluster, gpus, workload.precision, software.attention_precision, workload.batch, workload.micro_batch,
              layout.pipeline, layout.virtual_stages, layout.expert, software.dispatcher, software.dispatch_sms, software.overlap_dispatch,
              software.cuda_graphs, time]
    rows:
      - [gb200-nvl72, 8, mxfp8, fp8, 512, 4, 1, 1, 8, hybridep, 32, true, true, 6.564s]  # 26.08
      - [gb200-nvl72, 8, mxfp8, fp8, 512, 4, 1, 1, 8, hybridep, 32, true, true, 6.44s]  # 26.06
      - [dgx-h100, 16, fp8, bf16, 1024, 1, 1, 1, 16, hybridep, 32, false, false, 29.7s]  # 26.06
      - [dgx-b200, 8, mxfp8, bf16, 512, 4, 1, 1, 8, hybridep, 32, false, true, 9.66s]  # 26.04.01
      - [dgx-h100, 16, fp8, bf16, 1024, 1, 1, 1, 16, hybridep, 32, false, false, 29.26s]  # 26.04.01
      - [dgx-b200, 8, mxfp8, bf16, 512, 4, 1, 1, 8, hybridep, 32, false, true, 9.76s]  # 26.04
      - [dgx-h100, 16, fp8, bf16, 1024, 1, 1, 1, 16, hybridep, 32, false, false, 29.45s]  # 26.04
      - [dgx-b200, 8, mxfp8, bf16, 512, 4, 1, 1, 8, hybridep, 32, false, true, 9.82s]  # 26.02.01
      - [dgx-h100, 16, fp8, bf16, 1024, 1, 2, 12, 8, deepep, auto, true, false, 28.94s]  # 26.02.01
      - [dgx-b200, 8, mxfp8, bf16, 512, 1, 1, 1, 8, all_to_all, auto, false, false, 27.05s]  # 26.02, with only its router in a graph
      - [dgx-h100, 16, fp8, bf16, 1024, 1, 2, 12, 8, deepep, auto, true, false, 51.27s]  # 26.02
  - title: qwen3-235b-a22b
    set:
      model: qwen3-235b-a22b
      gpus: 256
      workload: {context: 4K, routing: balanced, batch: 8192}
      layout.pipeline: 8
    columns: [cluster, workload.precision, software.attention_precision, layout.tensor, layout.virtual_stages,
              layout.expert, software.dispatcher, software.dispatch_sms, software.overlap_dispatch, software.cuda_graphs, time]
    rows:
      - [gb200-nvl72, mxfp8, fp8, 1, 3, 32, hybridep, 32, true, true, 18s]  # 26.08
      - [gb200-nvl72, mxfp8, fp8, 1, 3, 32, hybridep, 32, true, true, 17.77s]  # 26.06
      - [dgx-b200, mxfp8, bf16, 1, 1, 8, all_to_all, auto, false, false, 34.71s]  # 26.04.01
      - [dgx-h100, fp8, bf16, 2, 4, 32, all_to_all, auto, true, false, 76.56s]  # 26.04.01
      - [dgx-h100, fp8, bf16, 2, 4, 32, all_to_all, auto, true, false, 77.74s]  # 26.04
      - [dgx-h100, fp8, bf16, 2, 4, 32, all_to_all, auto, true, false, 81.36s]  # 26.02.01
      - [dgx-b200, mxfp8, bf16, 1, 1, 8, all_to_all, auto, false, false, 34.45s]  # 26.02
      - [dgx-h100, fp8, bf16, 2, 4, 32, all_to_all, auto, true, false, 80.26s]  # 26.02
  - title: llama3-405b
    set:
      model: llama-3.1-405b
      workload: {context: 8K, batch: 1536}
    columns: [cluster, gpus, workload.precision, layout.tensor, layout.ring, layout.pipeline, layout.virtual_stages, time]
    rows:
      - [gb200-nvl72, 256, fp8, 4, 1, 16, 4, 58.31s]
      - [gb200-nvl72, 256, mxfp8, 4, 1, 16, 8, 62.77s]
      - [dgx-h100, 1024, fp8, 8, 2, 8, 8, 37.69s]
      - [dgx-h100, 1024, fp8, 8, 2, 8, 8, 37.46s]
      - [dgx-h100, 1024, fp8, 8, 2, 8, 8, 39.51s]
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
