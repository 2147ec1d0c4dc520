format_version: 1
citation: MoE Parallel Folding, arXiv 2504.14960, Tables 2 to 5
assumed:
  - Times come from MFU by Megatron-Core 0.9's count, which does not discount the causal mask. The paper does
    not give its count; the other would shorten the times by 3 to 6% at 4K and by 35% at 128K.
  - Micro-batches of one sequence, one layer in each interleaved chunk, and no recomputation.
  - Without folding, the tensor ranks also split each expert.
left_out:
  - "Llama3-8x70B (grade C): its top-k is not given."
recorded: {time: 0.070}
set:
  cluster: dgx-h100
  workload: {routing: balanced, capacity_factor: 1}
  software: {base: megatron, recompute: none}
tables:
  - title: mixtral-8x22b
    set:
      model: {base: mixtral-8x7b, layers: 56, hidden: 6144, heads: 48, vocab: 32768, expert_ffn: 16384}
    same_job: [workload.precision, gpus, workload.context, workload.batch]
    columns: [workload.precision, gpus, workload.context, workload.batch, layout.tensor, layout.ring, layout.pipeline,
              layout.virtual_stages, layout.expert, layout.expert_tensor, software.zero, time]
    rows:
      - [bf16, 128, 16K, 1024, 2, 4, 8, 7, 4, 2, 1, 88.13s]
      - [bf16, 256, 32K, 512, 2, 8, 8, 7, 4, 2, 1, 56.58s]
      - [bf16, 512, 64K, 256, 2, 16, 8, 7, 4, 2, 1, 39.2s]
      - [bf16, 1024, 128K, 128, 4, 16, 8, 7, 8, 4, 1, 33.59s]
      - [bf16, 128, 16K, 1024, 2, 4, 8, 7, 8, 1, 1, 83.87s]
      - [bf16, 256, 32K, 512, 2, 8, 8, 7, 8, 1, 1, 54.19s]
      - [bf16, 512, 64K, 256, 4, 8, 8, 7, 8, 1, 1, 37.53s]
      - [bf16, 1024, 128K, 128, 8, 8, 8, 7, 8, 1, 1, 29.91s]
      - [bf16, 128, 4K, 256, 8, 1, 1, 1, 1, 8, 3, 48.26s]
      - [bf16, 128, 4K, 256, 2, 1, 1, 1, 8, 2, 3, 8.868s]
      - [bf16, 128, 4K, 256, 4, 1, 1, 1, 8, 4, 1, 5.67s]
      - [bf16, 128, 4K, 256, 2, 1, 8, 7, 4, 2, 1, 4.482s]
      - [bf16, 128, 4K, 256, 2, 1, 8, 7, 8, 1, 1, 4.209s]
      - [bf16, 128, 4K, 1024, 2, 1, 8, 7, 4, 2, 1, 16.8s]
      - [bf16, 256, 4K, 1024, 2, 1, 8, 7, 4, 2, 1, 8.646s]
      - [bf16, 512, 4K, 1024, 2, 1, 8, 7, 4, 2, 1, 4.561s]
      - [bf16, 1024, 4K, 1024, 2, 1, 8, 7, 4, 2, 1, 2.453s]
      - [bf16, 128, 4K, 1024, 2, 1, 8, 7, 8, 1, 1, 15.9s]
      - [bf16, 256, 4K, 1024, 2, 1, 8, 7, 8, 1, 1, 8.186s]
      - [bf16, 512, 4K, 1024, 2, 1, 8, 7, 8, 1, 1, 4.244s]
      - [bf16, 1024, 4K, 1024, 2, 1, 8, 7, 8, 1, 1, 2.311s]
      - [fp8, 128, 4K, 256, 2, 1, 8, 7, 4, 2, 1, 3.57s]
      - [fp8, 128, 4K, 256, 2, 1, 8, 7, 8, 1, 1, 3.251s]
  - title: qwen2-57b-a14b
    set:
      model: {base: mixtral-8x7b, layers: 28, hidden: 3584, heads: 28, kv_heads: 4, vocab: 151936, experts: 64, top_k:
              8, expert_ffn: 2560, shared_ffn: 20480}
    same_job: [workload.precision, gpus, workload.context, workload.batch]
    columns: [workload.precision, gpus, workload.context, workload.batch, layout.tensor, layout.ring, layout.pipeline,
              layout.virtual_stages, layout.expert, layout.expert_tensor, software.zero, time]
    rows:
      - [bf16, 64, 4K, 256, 2, 1, 1, 1, 1, 2, 3, 14.57s]
      - [bf16, 64, 4K, 256, 1, 1, 1, 1, 8, 1, 3, 5.679s]
      - [bf16, 64, 4K, 256, 4, 1, 1, 1, 4, 4, 1, 6.245s]
      - [bf16, 64, 4K, 256, 2, 1, 4, 7, 4, 2, 1, 4.086s]
      - [bf16, 64, 4K, 256, 2, 1, 4, 7, 4, 1, 1, 3.699s]
      - [bf16, 64, 4K, 1024, 2, 1, 4, 7, 4, 2, 1, 15.94s]
      - [bf16, 128, 4K, 1024, 2, 1, 4, 7, 4, 2, 1, 8.014s]
      - [bf16, 256, 4K, 1024, 2, 1, 4, 7, 4, 2, 1, 4.145s]
      - [bf16, 512, 4K, 1024, 2, 1, 4, 7, 4, 2, 1, 2.219s]
      - [bf16, 1024, 4K, 1024, 2, 1, 4, 7, 4, 2, 1, 1.21s]
      - [bf16, 64, 4K, 1024, 2, 1, 4, 7, 4, 1, 1, 14.46s]
      - [bf16, 128, 4K, 1024, 2, 1, 4, 7, 4, 1, 1, 7.267s]
      - [bf16, 256, 4K, 1024, 2, 1, 4, 7, 4, 1, 1, 3.786s]
      - [bf16, 512, 4K, 1024, 2, 1, 4, 7, 4, 1, 1, 1.971s]
      - [bf16, 1024, 4K, 1024, 2, 1, 4, 7, 4, 1, 1, 1.08s]
  - title: mixtral-8x22b-g8t8
    set:
      model: {base: mixtral-8x7b, layers: 56, hidden: 6144, heads: 48, vocab: 32768, experts: 64, top_k: 8, expert_ffn:
              2048}
    same_job: [workload.precision, gpus, workload.context, workload.batch]
    columns: [workload.precision, gpus, workload.context, workload.batch, layout.tensor, layout.ring, layout.pipeline,
              layout.virtual_stages, layout.expert, layout.expert_tensor, software.zero, time]
    rows:
      - [bf16, 128, 4K, 256, 8, 1, 1, 1, 1, 8, 3, 56.14s]
      - [bf16, 128, 4K, 256, 4, 1, 1, 1, 8, 4, 3, 13.72s]
      - [bf16, 128, 4K, 256, 8, 1, 1, 1, 8, 8, 1, 14.2s]
      - [bf16, 128, 4K, 256, 2, 1, 8, 7, 8, 2, 1, 7.223s]
      - [bf16, 128, 4K, 256, 4, 1, 8, 7, 8, 1, 1, 4.288s]
      - [bf16, 128, 4K, 1024, 2, 1, 8, 7, 8, 2, 1, 24.95s]
      - [bf16, 256, 4K, 1024, 2, 1, 8, 7, 8, 2, 1, 13.42s]
      - [bf16, 512, 4K, 1024, 2, 1, 8, 7, 8, 2, 1, 7.577s]
      - [bf16, 1024, 4K, 1024, 2, 1, 8, 7, 8, 2, 1, 4.608s]
      - [bf16, 128, 4K, 1024, 4, 1, 8, 7, 8, 1, 1, 16.47s]
      - [bf16, 256, 4K, 1024, 4, 1, 8, 7, 8, 1, 1, 8.431s]
      - [bf16, 512, 4K, 1024, 4, 1, 8, 7, 8, 1, 1, 4.626s]
      - [bf16, 1024, 4K, 1024, 4, 1, 8, 7, 8, 1, 1, 2.422s]
