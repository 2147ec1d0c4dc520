format_version: 1
citation: NVIDIA-NeMo/Megatron-Bridge at 067f987, docs/performance-summary.md and its archive; the rows on B300 and GB300 or in
  NVFP4, of releases 26.06 and 26.08
assumed:
  - All that megatron_bridge assumes.
  - "Added after the first comparison: the NVFP4 runs do not overlap their tensor collectives, as their recipes say."
publisher: megatron_bridge
first_error: 0.403
recorded: {time: 0.095}
set:
  workload.routing: balanced
  software: {base: megatron, recompute: none, gradient_bits: 16, logit_bytes: 2}
tables:
  - title: deepseek-v3 on GB300s
    set:
      model: {base: deepseek-v3, mtp_layers: 1}
      cluster: gb300-nvl72
      gpus: 256
      workload: {context: 4K, routing: balanced, precision: mxfp8}
      layout: {pipeline: 2, virtual_stages: 8, expert: 32, stage_layers: [4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 1]}
      software.dispatcher: hybridep
      software.dispatch_sms: 32
      software.overlap_dispatch: true
      software.cuda_graphs: true
      software.attention_precision: fp8
    columns: [workload.batch, time]
    rows:
      - [4096, 10.42s]
      - [4096, 10.34s]
      - [15360, 38.27s]
  - title: deepseek-v3 on B300s
    set:
      model: {base: deepseek-v3, mtp_layers: 1}
      cluster: dgx-b300
      gpus: 256
      workload: {context: 4K, routing: balanced, batch: 4096, micro_batch: 2, precision: mxfp8}
      layout: {pipeline: 8, expert: 8, stage_layers: [8, 8, 8, 8, 8, 8, 8, 5]}
      software.dispatcher: hybridep
      software.dispatch_sms: 32
      software.cuda_graphs: true
      software.recompute_modules: [mla_up_proj]
    columns: [time]
    rows:
      - [18.51s]
  - title: qwen3
    set:
      workload: {context: 4K, routing: balanced, precision: mxfp8}
      software.dispatcher: hybridep
      software.dispatch_sms: 32
      software.overlap_dispatch: true
      software.cuda_graphs: true
      software.attention_precision: fp8
    columns: [model, cluster, gpus, workload.batch, workload.micro_batch, layout.pipeline, layout.virtual_stages,
              layout.expert, time]
    rows:
      - [qwen3-30b-a3b, gb300-nvl72, 8, 512, 8, 1, 1, 8, 5.885s]
      - [qwen3-30b-a3b, gb300-nvl72, 8, 512, 8, 1, 1, 8, 5.79s]
      - [qwen3-30b-a3b, dgx-b300, 8, 512, 8, 1, 1, 8, 6.43s]
      - [qwen3-235b-a22b, gb300-nvl72, 256, 8192, 2, 4, 12, 32, 14.87s]
      - [qwen3-235b-a22b, gb300-nvl72, 256, 8192, 2, 4, 12, 32, 14.54s]
  - title: llama-3.1-405b
    set: {model: llama-3.1-405b, workload.context: 8K}
    columns: [cluster, gpus, workload.precision, workload.batch, workload.micro_batch, layout.tensor, layout.ring,
              layout.pipeline, layout.virtual_stages, layout.expert, time]
    rows:
      - [gb300-nvl72, 256, fp8, 1536, 1, 4, 1, 8, 4, 1, 46.9s]
      - [gb300-nvl72, 256, mxfp8, 1536, 1, 2, 2, 8, 4, 1, 51.63s]
  - title: llama-3.1-405b in NVFP4
    set: {model: llama-3.1-405b, workload.context: 8K, software.overlap_tensor: false,
          software.cuda_graphs: true}
    columns: [cluster, gpus, workload.precision, workload.batch, workload.micro_batch, layout.tensor, layout.ring,
              layout.pipeline, layout.virtual_stages, layout.expert, time]
    rows:
      - [gb300-nvl72, 256, fp4, 1536, 1, 4, 1, 8, 4, 1, 34.79s]
      - [gb200-nvl72, 256, fp4, 1536, 1, 4, 1, 16, 8, 1, 42.15s]
