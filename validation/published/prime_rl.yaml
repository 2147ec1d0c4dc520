format_version: 1
citation: PrimeIntellect-ai/prime-rl at 559b447, benchmarks/baselines
assumed:
  - The runs date from January 2026, and the settings are those of the trainer then. It shards fp32 weights with FSDP2,
    compiles and recomputes each layer, and runs two micro-batches a step, with expandable segments.
  - torchtitan stands for it. Like torchtitan, and unlike accelerate, it runs FSDP2 even on one GPU, keeps frozen weights
    in fp32 and reduces in fp32. Its experts are torchtitan's, but its dense models are those of Transformers.
  - Its RL trainer cuts the logits by vocabulary, for which the chunked loss stands. Its SFT trainer does not, leaves
    its loss uncompiled and holds on to the fp32 logits, which makes 16 bytes a logit.
  - A LoRA run has room for four adapters, and the case has one.
  - A time is the mean step of the baseline's metrics. Its throughput field disagrees with that by up to a factor of two.
  - Its tokens are random, so the experts' loads are unknown, and are taken as natural.
  - Between the passes, its RL trainer reads each token's position back from the GPU in a Python loop. A scenario cannot
    say that, nor that its head is uncompiled fp32 code, and the cases charge neither.
left_out:
  - Runs whose step times spread by over 10%, and those on A6000s or of INTELLECT-3.
first_error: 0.245
refit:
  megatron: {software.step_stall: 10ms}
  torchtitan: {software.step_stall: 10ms}
  deepspeed: {software.step_stall: 10ms}
  ring-flash-attn: {software.step_stall: 10ms}
recorded: {time: 0.222, memory: 0.062}
set:
  software: {base: torchtitan, modules: torchtitan_0_2, zero: 3, recompute: full, compile: true,
             expandable_segments: true}
tables:
  - title: Qwen3-0.6B
    set:
      model: {base: qwen3-32b, name: qwen3-0.6b, layers: 28, hidden: 1024, heads: 16, ffn: 3072, tied_embeddings: true}
    columns: [cluster, gpus, workload.batch, workload.context, software.attention_kernel, software.chunked_loss,
              software.logit_bytes, software.lora_rank, software.offload, time, reserved]
    rows:
      - [dgx-h100, 1, 2, 64K, fa3, true, auto, 16, [checkpoints], 13.401s, 7.92GiB]
      - [dgx-h100, 1, 2, 16K, fa3, true, auto, 16, [], 2.4533s, 5.15GiB]
      - [dgx-h100, 1, 2, 64K, fa3, true, auto, 16, [], 13.156s, 11.45GiB]
      - [dgx-h100, 1, 2, 64K, fa3, true, auto, 0, [checkpoints], 12.463s, 16.08GiB]
      - [dgx-h100, 1, 2, 16K, fa3, true, auto, 0, [], 1.9923s, 12.53GiB]
      - [dgx-h100, 1, 2, 64K, fa3, true, auto, 0, [], 12.176s, 19.56GiB]
      - [dgx-h100, 1, 2, 16K, fa3, false, 16, 0, [], 1.2819s, 52.84GiB]
      - [dgx-h100, 1, 2, 8K, fa3, false, 16, 0, [], 0.62251s, 31.74GiB]
  - title: Qwen3-4B
    set:
      model: {base: qwen3-32b, name: qwen3-4b, layers: 36, hidden: 2560, heads: 32, ffn: 9728, tied_embeddings: true}
    columns: [cluster, gpus, workload.batch, workload.context, software.attention_kernel, software.chunked_loss,
              software.logit_bytes, software.lora_rank, software.offload, time, reserved]
    rows:
      - [dgx-h100, 1, 2, 16K, fa3, true, auto, 16, [checkpoints], 5.5036s, 20.57GiB]
      - [dgx-h100, 1, 2, 64K, fa3, true, auto, 16, [checkpoints], 32.442s, 31.06GiB]
      - [dgx-h100, 1, 2, 16K, fa3, true, auto, 16, [], 5.2603s, 23.3GiB]
      - [dgx-h100, 1, 2, 64K, fa3, true, auto, 16, [], 31.492s, 41.99GiB]
      - [dgx-b200, 8, 16, 16K, fa2, true, auto, 16, [], 5.6869s, 10.22GiB]
      - [dgx-b200, 8, 16, 64K, fa2, true, auto, 16, [], 41.856s, 28.81GiB]
      - [dgx-b200, 8, 16, 16K, fa2, true, auto, 0, [], 4.6348s, 17.04GiB]
      - [dgx-b200, 8, 16, 16K, fa2, false, 16, 0, [], 3.7431s, 54.59GiB]
      - [dgx-b200, 8, 16, 64K, fa2, false, 16, 0, [], 39.613s, 171.53GiB]
      - [dgx-h100, 8, 16, 16K, fa3, true, auto, 16, [], 5.3801s, 10.26GiB]
      - [dgx-h100, 8, 16, 64K, fa3, true, auto, 16, [], 32.001s, 28.85GiB]
      - [dgx-h100, 8, 16, 16K, fa3, true, auto, 0, [], 4.6877s, 17.1GiB]
      - [dgx-h100, 8, 16, 64K, fa3, true, auto, 0, [], 30.286s, 36.1GiB]
      - [dgx-h100, 8, 16, 16K, fa2, false, 16, 0, [], 5.0146s, 54.63GiB]
      - [dgx-h200, 8, 16, 16K, fa3, true, auto, 16, [], 5.0051s, 10.26GiB]
      - [dgx-h200, 8, 16, 64K, fa3, true, auto, 16, [], 31.425s, 28.85GiB]
      - [dgx-h200, 8, 16, 16K, fa3, true, auto, 0, [], 4.4154s, 17.1GiB]
      - [dgx-h200, 8, 16, 64K, fa3, true, auto, 0, [], 29.889s, 36.1GiB]
      - [dgx-h200, 8, 16, 16K, fa2, false, 16, 0, [], 4.7068s, 54.63GiB]
  - title: Qwen3-30B-A3B
    set:
      model: {base: qwen3-235b-a22b, name: qwen3-30b-a3b, layers: 48, hidden: 2048, heads: 32, expert_ffn: 768}
    columns: [cluster, gpus, workload.batch, workload.context, software.attention_kernel, software.chunked_loss,
              software.logit_bytes, software.lora_rank, software.offload, time, reserved]
    rows:
      - [dgx-b200, 8, 16, 16K, fa2, true, auto, 16, [], 28.329s, 32.04GiB]
      - [dgx-b200, 8, 16, 64K, fa2, true, auto, 16, [], 79.471s, 64.82GiB]
      - [dgx-h100, 8, 16, 16K, fa3, true, auto, 16, [], 7.9185s, 31.65GiB]
      - [dgx-h100, 8, 16, 64K, fa3, true, auto, 16, [], 44.858s, 63.68GiB]
      - [dgx-h100, 8, 16, 16K, fa3, true, auto, 0, [], 8.1739s, 74.59GiB]
      - [dgx-h200, 8, 16, 16K, fa3, true, auto, 16, [], 7.1289s, 31.65GiB]
      - [dgx-h200, 8, 16, 64K, fa3, true, auto, 16, [], 42.981s, 63.68GiB]
      - [dgx-h200, 8, 16, 16K, fa3, true, auto, 0, [], 7.4012s, 74.59GiB]
      - [dgx-h200, 8, 16, 64K, fa3, true, auto, 0, [], 42.891s, 105.35GiB]
  - title: Qwen3-235B-A22B
    set:
      model: qwen3-235b-a22b
    columns: [cluster, gpus, workload.batch, workload.context, software.attention_kernel, software.chunked_loss,
              software.logit_bytes, software.lora_rank, software.offload, time, reserved]
    rows:
      - [dgx-b200, 8, 16, 16K, fa2, true, auto, 16, [checkpoints], 63.237s, 150.34GiB]
      - [dgx-b200, 8, 16, 16K, fa2, true, auto, 16, [], 62.717s, 161.52GiB]
