format_version: 1
citation: "Users' reports: axolotl-ai-cloud/axolotl issue 2412, alibaba/Pai-Megatron-Patch issue 643 and
  hiyouga/LlamaFactory issue 6755"
assumed:
  - The reports were read as excerpts. A setting that they do not give is the preset's.
  - The figure of the ring of 4 is from nvidia-smi, and so counts the allocator's cache.
  - The 32B job's context is not given, and barely changes the host's memory. Its 744 GB are taken as GiB.
left_out:
  - The MoE job's step time.
recorded: {memory: 0.208, wrong_verdicts: 1}
tables:
  - title: SmolLM2 under axolotl
    set:
      model: {name: smollm2-1.7b, layers: 24, hidden: 2048, heads: 32, ffn: 8192, gated: true, vocab: 49152,
              tied_embeddings: true}
      cluster: dgx-h100
      software: {zero: 0, recompute: none, optimizer_state_bits: 8}
    columns: [software.base, gpus, layout.ring, workload.context, used, fits]
    rows:
      - [huggingface, 1, 1, 16K, ~, false]
      - [ring-flash-attn, 4, 4, 32K, 69.4GiB, true]
  - title: Qwen3-30B-A3B under Pai-Megatron
    set:
      model: {base: qwen3-235b-a22b, name: qwen3-30b-a3b, layers: 48, hidden: 2048, heads: 32, expert_ffn: 768}
      cluster: dgx-h800
      gpus: 16
      workload: {context: 8K, batch: 128, capacity_factor: 1}
      layout: {pipeline: 2, expert: 8}
      software: {base: megatron, zero: 1, recompute: none, expandable_segments: true}
    columns: [fits]
    rows:
      - [true]
  - title: Qwen2.5-32B under LLaMA-Factory, which ran out of host memory
    set:
      model: {base: qwen2.5-7b, name: qwen2.5-32b, layers: 64, hidden: 5120, heads: 40, kv_heads: 8, head_dim: 128,
              ffn: 27648}
      cluster: {base: dgx-h100, gpu: {base: h100, memory: 93GiB}, gpus_per_node: 1, nics_per_node: 1,
                host_memory: 744GiB}
      gpus: 1
      workload.context: 1K
      software: {base: deepspeed, zero: 3, recompute: full, offload: [optimizer, parameters]}
    columns: [fits]
    rows:
      - [false]
