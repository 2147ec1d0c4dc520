format_version: 1
citation: The Llama 3 Herd of Models, arXiv 2407.21783, Table 4
assumed:
  - "Times come from TFLOP/s by PaLM's count, which the paper cites: 6 x parameters + 12 x layers x hidden x
    context for each token."
  - Micro-batches of one sequence, and one layer in each interleaved chunk.
  - Meta's trainer is PyTorch FSDP with tensor and pipeline parallelism, for which torchtitan stands.
left_out:
  - "The 128K row (grade C): its document lengths are not given."
refit:
  megatron: {software.step_stall: 10ms}
  torchtitan: {software.step_stall: 10ms}
  deepspeed: {software.step_stall: 10ms}
  ring-flash-attn: {software.step_stall: 10ms}
recorded: {time: 0.012, wrong_verdicts: 2}
set:
  model: llama-3.1-405b
  cluster: dgx-h100
  workload.context: 8K
  workload.batch: 2048
  layout: {tensor: 8, pipeline: 16, virtual_stages: 8}
  software: {base: torchtitan, recompute: none, reshard_after_forward: false}
tables:
  - title: Table 4
    columns: [gpus, time]
    rows:
      - [8192, 12.56s]
      - [16384, 6.753s]
