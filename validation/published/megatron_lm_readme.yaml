format_version: 1
citation: NVIDIA/Megatron-LM at d98e8a6, README, weak scaling
assumed:
  - GPT layers in bf16, with micro-batches of one sequence.
  - Times come from TFLOP/s by Megatron-Core 0.9's count, which does not discount the causal mask.
  - Overlapped pipeline transfers need interleaving; a stage has the fewest chunks, from four up, that divide
    its layers.
refit:
  megatron: {software.step_stall: 60ms}
  torchtitan: {software.step_stall: 60ms}
  deepspeed: {software.step_stall: 60ms}
  ring-flash-attn: {software.step_stall: 60ms}
recorded: {time: 0.039}
set:
  model: {vocab: 131072, tied_embeddings: true}
  cluster: dgx-h100
  workload.context: 4K
  software: {base: megatron, recompute: none, overlap_tensor: true}
tables:
  - title: Weak scaling
    columns: [model.layers, model.hidden, model.heads, gpus, workload.batch, layout.tensor, layout.pipeline,
              layout.virtual_stages, time]
    rows:
      - [24, 2048, 16, 48, 192, 1, 1, 1, 0.4519s]
      - [30, 4096, 32, 96, 192, 2, 1, 1, 0.8s]
      - [32, 6144, 48, 192, 192, 4, 1, 1, 0.8498s]
      - [48, 7168, 56, 384, 192, 8, 1, 1, 0.8917s]
      - [84, 8192, 64, 768, 384, 8, 2, 6, 2.177s]
      - [92, 10240, 80, 1536, 768, 8, 4, 23, 3.648s]
      - [96, 12288, 96, 2304, 1152, 8, 6, 4, 5.259s]
      - [96, 16384, 128, 3072, 1536, 8, 8, 4, 8.399s]
      - [112, 18432, 144, 6144, 3072, 8, 16, 7, 12.72s]
