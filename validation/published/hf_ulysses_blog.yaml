format_version: 1
citation: Ulysses Sequence Parallelism, ulysses-sp.md in huggingface/blog at 01d33d5
assumed:
  - The shape is that of Qwen3-4B's config.json.
  - The memory figure is not defined; it is taken as GiB allocated.
  - "Added after the first comparison: the optimizer stayed on the GPU, although the text says that it is offloaded.
    The post's own peaks, taken back to no tokens, leave 61 GiB on one GPU: 16 bytes a parameter."
left_out:
  - Throughput, which rises sixfold with length and so measures something other than the step.
recorded: {memory: 0.021}
set:
  model: {base: qwen3-32b, name: qwen3-4b, layers: 36, hidden: 2560, heads: 32, ffn: 9728, tied_embeddings: true}
  cluster: dgx-h100
  workload.batch: 8
  software: {base: deepspeed, zero: 3, recompute: full}
tables:
  - title: Benchmarks
    columns: [gpus, layout.ulysses, workload.context, allocated, fits]
    rows:
      - [1, 1, 8K, 76.4GiB, true]
      - [4, 4, 8K, 23.4GiB, true]
      - [4, 4, 32K, 35.0GiB, true]
      - [4, 4, 64K, 50.5GiB, true]
      - [4, 4, 96K, 66.0GiB, true]
      - [4, 4, 128K, ~, false]
