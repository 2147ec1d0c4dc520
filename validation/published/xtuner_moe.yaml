format_version: 1
citation: InternLM/xtuner at b934f46, docs/en/benchmark/megatron_moe_benchmark.md; Qwen3-235B under Pai-Megatron on 256 H800s
assumed:
  - The runs are in bf16, with whole experts, on eight NICs of 400 Gb/s a node. The page forces balanced routing.
  - The embedding and the loss each count as a layer of a stage.
  - Tensor transfers overlap only in the row that says so.
  - DeepEP, the recomputed modules, the fused loss and expandable segments are as the page says. They were added after the
    first comparison.
left_out:
  - The rows with a capacity factor.
first_error: 0.155
recorded: {time: 0.120}
set:
  model: qwen3-235b-a22b
  cluster: dgx-h800
  gpus: 256
  workload: {context: 4K, routing: balanced}
  software: {base: megatron, logit_bytes: 2, expandable_segments: true}
tables:
  - title: 32 stages of 3 chunks
    set:
      layout: {pipeline: 32, virtual_stages: 3}
      layout.stage_layers: [0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                            1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                            1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                            1, 1, 0]
    columns: [workload.batch, workload.micro_batch, layout.tensor, layout.expert, software.recompute,
              software.recompute_modules, software.overlap_tensor, software.overlap_data, time]
    rows:
      - [2048, 1, 2, 8, none, [moe_act, layernorm], false, true, 22.42s]
      - [4096, 4, 2, 8, full, [], false, true, 43.495s]
      - [2048, 1, 1, 8, none, [moe, layernorm], false, true, 22.946s]
      - [4096, 4, 1, 8, full, [], false, true, 42.537s]
      - [8192, 8, 1, 8, full, [], false, true, 86.186s]
  - title: 8 stages of 4 chunks
    set:
      layout: {pipeline: 8, virtual_stages: 4}
      layout.stage_layers: [2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
                            2]
    columns: [workload.batch, workload.micro_batch, layout.tensor, layout.expert, software.recompute,
              software.recompute_modules, software.overlap_tensor, software.dispatcher, time]
    rows:
      - [2048, 1, 4, 8, none, [], false, all_to_all, 35.481s]
      - [2048, 1, 2, 32, none, [moe_act, layernorm], false, all_to_all, 35.392s]
      - [2048, 1, 2, 32, none, [moe_act, layernorm], false, deepep, 25.73s]
  - title: 8 stages of 1 chunk
    set:
      layout: {pipeline: 8, virtual_stages: 1}
      layout.stage_layers: [11, 12, 12, 12, 12, 12, 12, 11]
    columns: [workload.batch, workload.micro_batch, layout.tensor, layout.expert, software.recompute,
              software.recompute_modules, software.overlap_tensor, software.overlap_data, time]
    rows:
      - [2048, 1, 2, 8, none, [moe_act, layernorm], false, false, 27.555s]
      - [2048, 1, 2, 8, none, [moe_act, layernorm], false, true, 29.66s]
      - [2048, 1, 2, 8, none, [moe_act, layernorm], true, true, 29.276s]
  - title: 32 stages of 1 chunk
    set:
      layout: {pipeline: 32, virtual_stages: 1}
      layout.stage_layers: [2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
                            2]
    columns: [workload.batch, workload.micro_batch, layout.tensor, layout.expert, software.recompute,
              software.recompute_modules, software.overlap_tensor, software.overlap_data, time]
    rows:
      - [8192, 4, 2, 8, full, [], false, true, 92.652s]
