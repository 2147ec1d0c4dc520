format_version: 1
citation: allenai/OLMo-core at 7f7c489, a comment in src/scripts/train/OLMo2-7B-long-context.py
assumed:
  - The comment's 2,750 tokens a second are rounded, and are those of one GPU, as its README counts them.
  - The GPUs are H100s on a DGX's network, and a step has 64 sequences.
  - torchtitan stands for its trainer, which compiles its layers, shards with FSDP2 and calls ring-flash-attention.
  - Its hops are ring-flash-attention's, with K and V as two messages.
left_out:
  - The two runs with masked documents, whose lengths are not given.
first_error: 0.22
recorded: {time: 0.033}
set:
  model: {base: llama-2-7b, name: olmo-2-7b, vocab: 100352}
  cluster: dgx-h100
  gpus: 32
  workload: {context: 64K, batch: 64, precision: fp8}
  layout: {ring: 8, exchange: pass_kv}
  software: {base: torchtitan, attention_kernel: fa2, zero: 3, recompute: none, chunked_loss: false, ring_sends: apart}
tables:
  - title: a zigzag ring of 8
    columns: [time]
    rows:
      - [47.663s]
