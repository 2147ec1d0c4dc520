format_version: 1
citation: "Megatron-LM's own memory lines in three logs: cornell-sysphotonics/ccl-bench at fc5f74e, and AMD-AGI/Primus at
  2f719c9 and ec4cd77"
assumed:
  - Settings are those that each log prints. Figures are rank 0's.
  - Two logs report only the first step, whose passes run before Adam's moments exist. The third reports two steps, and
    its second peak exceeds its first by just the moments.
  - An H100 with the AMD GPU's memory stands for it. The Llama log does not name its GPU; it is taken as an MI300X.
  - The A100 run recomputes all 32 layers as one block, for which full recomputation stands.
  - DeepSeek-V2-Lite dispatches with DeepEP and uses AMD's grouped products, which the preset does not describe.
left_out:
  - Step times.
recorded: {memory: 0.017}
set:
  gpus: 8
  software: {base: megatron, zero: 1, recompute: none, sequence_parallel: false, overlap_tensor: false}
tables:
  - title: Llama 8B on A100s
    set:
      model: {base: llama-3.1-8b, vocab: 128512}
      cluster: {base: dgx-a100, gpu: a100-40gb}
      workload: {context: 1K, batch: 32}
      layout.tensor: 4
      software.recompute: full
    columns: [first_step, allocated, reserved]
    rows:
      - [true, 23006.9MiB, 23098MiB]
  - title: Llama 8B under Primus
    set:
      model: llama-3.1-8b
      cluster: {base: dgx-h100, gpu: {base: h100, memory: 192GiB}}
      workload: {context: 8K, batch: 128, micro_batch: 2}
      software.attention_kernel: fa2
      software.fused_accumulation: false
    columns: [first_step, allocated, reserved]
    rows:
      - [true, 136020.9MiB, 141650MiB]
  - title: DeepSeek-V2-Lite under Primus
    set:
      model: {base: deepseek-v2-lite, vocab: 131200}
      cluster: {base: dgx-h100, gpu: {base: h100, memory: 288GiB}}
      workload: {context: 4K, batch: 896, micro_batch: 14, precision: fp8, routing: balanced}
      layout.expert: 8
      software.attention_kernel: fa2
      software.logit_bytes: 2  # Transformer Engine's fused loss works in place
      software.fused_accumulation: false
    columns: [allocated, reserved]
    rows:
      - [227548.4MiB, 236304MiB]
