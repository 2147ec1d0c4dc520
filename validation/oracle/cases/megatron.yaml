# Megatron's overlap of tensor-parallel traffic is off, since its buffers lie outside PyTorch's allocator.

# Data and tensor parallelism.
- id: megatron-8b-8k
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8, tensor: 1}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false}
- id: megatron-8b-8k-zero0-accumulated
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 4
    workload: {context: 8K, batch: 16, micro_batch: 2}
    layout: {data: 4, tensor: 1}
    software: {base: megatron, zero: 0, recompute: selective, overlap_tensor: false}
- id: megatron-8b-32k-tp4
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 32K, batch: 2, micro_batch: 1}
    layout: {data: 2, tensor: 4}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false}
- id: megatron-8b-32k-tp4-fused-loss
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 32K, batch: 2, micro_batch: 1}
    layout: {data: 2, tensor: 4}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false, logit_bytes: 10}
- id: megatron-70b-64k-tp8-selective
  scenario:
    model: {base: llama-3.1-70b, layers: 4}
    gpus: 16
    workload: {context: 64K, batch: 2, micro_batch: 1}
    layout: {data: 2, tensor: 8}
    software: {base: megatron, zero: 1, recompute: selective, overlap_tensor: false}
- id: megatron-70b-128k-tp8-full
  scenario:
    model: {base: llama-3.1-70b, layers: 4}
    gpus: 16
    workload: {context: 128K, batch: 2, micro_batch: 1}
    layout: {data: 2, tensor: 8}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-8b-8k-tp2-whole
  scenario:
    model: llama-3.1-8b
    gpus: 8
    workload: {context: 8K, batch: 4, micro_batch: 1}
    layout: {data: 4, tensor: 2}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false}
- id: megatron-qwen3-32b-16k-tp4-unsplit-sequence
  scenario:
    model: {base: qwen3-32b, layers: 4}
    gpus: 8
    workload: {context: 16K, batch: 2, micro_batch: 1}
    layout: {data: 2, tensor: 4}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false, sequence_parallel: false}
- id: megatron-8b-4k-bf16-gradients
  scenario:
    model: {base: llama-3.1-8b, layers: 8}
    gpus: 2
    workload: {context: 4K, batch: 2, micro_batch: 1}
    layout: {data: 2, tensor: 1}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false, gradient_bits: 16}

# Context parallelism.
- id: megatron-8b-128k-tp2-ring4
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 128K, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 2, ring: 4, exchange: pass_kv}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false}
- id: megatron-8b-128k-tp2-gather4
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 128K, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 2, ring: 4, exchange: all_gather}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false}
- id: megatron-8b-128k-ulysses8
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 128K, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 1, ulysses: 8}
    software: {base: megatron, zero: 1, recompute: selective, overlap_tensor: false}
- id: megatron-8b-512k-ulysses4-ring8
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 64
    workload: {context: 512K, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 2, ulysses: 4, ring: 8, exchange: pass_kv}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false}
- id: megatron-70b-1m-tp8-ring16
  scenario:
    model: {base: llama-3.1-70b, layers: 4}
    gpus: 128
    workload: {context: 1M, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 8, ring: 16, exchange: pass_kv}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-70b-4m-tp8-ring64
  scenario:
    model: {base: llama-3.1-70b, layers: 2}
    gpus: 512
    workload: {context: 4M, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 8, ring: 64, exchange: pass_kv}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-70b-4m-tp8-gather64
  scenario:
    model: {base: llama-3.1-70b, layers: 4}
    gpus: 512
    workload: {context: 4M, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 8, ring: 64, exchange: all_gather}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-llama2-7b-1m-tp4-ring32
  scenario:
    model: {base: llama-2-7b, layers: 2}
    gpus: 128
    workload: {context: 1M, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 4, ring: 32, exchange: pass_kv}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-llama2-7b-1m-tp4-gather32
  scenario:
    model: {base: llama-2-7b, layers: 4}
    gpus: 128
    workload: {context: 1M, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 4, ring: 32, exchange: all_gather}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-llama2-7b-1m-tp2-ulysses8-ring2
  scenario:
    model: {base: llama-2-7b, layers: 4}
    gpus: 32
    workload: {context: 1M, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 2, ulysses: 8, ring: 2, exchange: pass_kv}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}

# Megatron's FSDP.
- id: megatron-8b-8k-zero2
  scenario:
    model: {base: llama-3.1-8b, layers: 8}
    gpus: 8
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8, tensor: 1}
    software: {base: megatron, zero: 2, recompute: selective, overlap_tensor: false}
- id: megatron-70b-8k-zero3
  scenario:
    model: {base: llama-3.1-70b, layers: 6}
    gpus: 16
    workload: {context: 8K, batch: 32, micro_batch: 1}
    layout: {data: 16, tensor: 1}
    software: {base: megatron, zero: 3, recompute: full, overlap_tensor: false}
- id: megatron-70b-2m-tp8-ring16-zero3-whole
  scenario:
    model: llama-3.1-70b
    gpus: 128
    workload: {context: 2M, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 8, ring: 16, exchange: pass_kv}
    software: {base: megatron, zero: 3, recompute: full, overlap_tensor: false}
- id: megatron-70b-4m-tp8-ring32-zero3
  scenario:
    model: {base: llama-3.1-70b, layers: 12}
    gpus: 256
    workload: {context: 4M, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 8, ring: 32, exchange: pass_kv}
    software: {base: megatron, zero: 3, recompute: full, overlap_tensor: false}

# Experts.
- id: megatron-mixtral-16k-ep8
  scenario:
    model: {base: mixtral-8x7b, layers: 4}
    gpus: 8
    workload: {context: 16K, batch: 8, micro_batch: 1, routing: balanced}
    layout: {data: 8, tensor: 1, expert: 8, expert_tensor: 1}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false}
- id: megatron-mixtral-32k-tp2-ep2-etp2
  scenario:
    model: {base: mixtral-8x7b, layers: 4}
    gpus: 8
    workload: {context: 32K, batch: 4, micro_batch: 1, routing: balanced}
    layout: {data: 4, tensor: 2, expert: 2, expert_tensor: 2}
    software: {base: megatron, zero: 1, recompute: selective, overlap_tensor: false}
- id: megatron-qwen3-235b-32k-tp4-ep32
  scenario:
    model: {base: qwen3-235b-a22b, layers: 4}
    gpus: 32
    workload: {context: 32K, batch: 8, micro_batch: 1, routing: balanced}
    layout: {data: 8, tensor: 4, expert: 32, expert_tensor: 1}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false}
- id: megatron-qwen3-235b-512k-tp4-ring8-ep32
  scenario:
    model: {base: qwen3-235b-a22b, layers: 4}
    gpus: 32
    workload: {context: 512K, batch: 1, micro_batch: 1, routing: balanced}
    layout: {data: 1, tensor: 4, ring: 8, expert: 32, exchange: pass_kv, expert_tensor: 1}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}

# A small vocabulary moves the peak from the loss into the layers.
- id: megatron-70b-128k-tp8-full-small-vocabulary
  scenario:
    model: {base: llama-3.1-70b, layers: 4, vocab: 1024}
    gpus: 16
    workload: {context: 128K, batch: 2, micro_batch: 1}
    layout: {data: 2, tensor: 8}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-8b-256k-ulysses8-small-vocabulary
  scenario:
    model: {base: llama-3.1-8b, layers: 4, vocab: 1024}
    gpus: 8
    workload: {context: 256K, batch: 1, micro_batch: 1}
    layout: {data: 1, tensor: 1, ulysses: 8}
    software: {base: megatron, zero: 1, recompute: selective, overlap_tensor: false}
- id: megatron-qwen3-235b-256k-ring4-ep16-small-vocabulary
  scenario:
    model: {base: qwen3-235b-a22b, layers: 4, vocab: 1024}
    gpus: 16
    workload: {context: 256K, batch: 1, micro_batch: 1, routing: balanced}
    layout: {data: 1, tensor: 4, ring: 4, expert: 16, exchange: pass_kv, expert_tensor: 1}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}

# Pipelines.
- id: megatron-70b-16k-tp4-pp4
  scenario:
    model: {base: llama-3.1-70b, layers: 8}
    gpus: 16
    workload: {context: 16K, batch: 6, micro_batch: 1}
    layout: {data: 1, tensor: 4, pipeline: 4, stage_layers: [2, 2, 2, 2]}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false}
- id: megatron-8b-32k-tp2-pp4-uneven
  scenario:
    model: {base: llama-3.1-8b, layers: 7}
    gpus: 16
    workload: {context: 32K, batch: 8, micro_batch: 1}
    layout: {data: 2, tensor: 2, pipeline: 4, stage_layers: [2, 2, 2, 1]}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-70b-16k-tp8-pp4-interleaved
  scenario:
    model: {base: llama-3.1-70b, layers: 8}
    gpus: 64
    workload: {context: 16K, batch: 16, micro_batch: 1}
    layout: {data: 2, tensor: 8, pipeline: 4, virtual_stages: 2, stage_layers: [1, 1, 1, 1, 1, 1, 1, 1]}
    software: {base: megatron, zero: 1, recompute: selective, overlap_tensor: false}

# Recomputing some layers or modules. A small vocabulary leaves the peak to the layers.
- id: megatron-8b-32k-first-layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4, vocab: 1024}
    gpus: 8
    workload: {context: 32K, batch: 8, micro_batch: 1}
    layout: {data: 8, tensor: 1}
    software: {base: megatron, zero: 1, recompute: full, recompute_layers: 2, overlap_tensor: false}
- id: megatron-8b-32k-pp2-interleaved-first-layers
  scenario:
    model: {base: llama-3.1-8b, layers: 8, vocab: 1024}
    gpus: 16
    workload: {context: 32K, batch: 32, micro_batch: 1}
    layout: {data: 8, tensor: 1, pipeline: 2, virtual_stages: 2, stage_layers: [2, 2, 2, 2]}
    software: {base: megatron, zero: 1, recompute: full, recompute_layers: 1, overlap_tensor: false}
- id: megatron-8b-32k-mlp
  scenario:
    model: {base: llama-3.1-8b, layers: 4, vocab: 1024}
    gpus: 8
    workload: {context: 32K, batch: 8, micro_batch: 1}
    layout: {data: 8, tensor: 1}
    software: {base: megatron, zero: 1, recompute: none, recompute_modules: [mlp], overlap_tensor: false}
- id: megatron-deepseek-16k
  scenario:
    model: {base: deepseek-v3, layers: 3, dense_layers: 1, vocab: 1024, experts: 32}
    gpus: 16
    workload: {context: 16K, batch: 16, micro_batch: 1, routing: balanced}
    layout: {data: 16, tensor: 1, expert: 16, expert_tensor: 1}
    software: {base: megatron, zero: 1, recompute: none, overlap_tensor: false}
- id: megatron-deepseek-16k-up-projections
  scenario:
    model: {base: deepseek-v3, layers: 3, dense_layers: 1, vocab: 1024, experts: 32}
    gpus: 16
    workload: {context: 16K, batch: 16, micro_batch: 1, routing: balanced}
    layout: {data: 16, tensor: 1, expert: 16, expert_tensor: 1}
    software: {base: megatron, zero: 1, recompute: none, recompute_modules: [mla_up_proj], overlap_tensor: false}
- id: megatron-deepseek-16k-activations-norms-shared
  scenario:
    model: {base: deepseek-v3, layers: 3, dense_layers: 1, vocab: 1024, experts: 32}
    gpus: 16
    workload: {context: 16K, batch: 16, micro_batch: 1, routing: balanced}
    layout: {data: 16, tensor: 1, expert: 16, expert_tensor: 1}
    software: {base: megatron, zero: 1, recompute: none, recompute_modules: [moe_act, layernorm, shared_experts], overlap_tensor: false}
- id: megatron-deepseek-16k-ffns
  scenario:
    model: {base: deepseek-v3, layers: 3, dense_layers: 1, vocab: 1024, experts: 32}
    gpus: 16
    workload: {context: 16K, batch: 16, micro_batch: 1, routing: balanced}
    layout: {data: 16, tensor: 1, expert: 16, expert_tensor: 1}
    software: {base: megatron, zero: 1, recompute: none, recompute_modules: [mlp, moe], overlap_tensor: false}
- id: megatron-deepseek-64k-ring4-up-projections
  scenario:
    model: {base: deepseek-v3, layers: 3, dense_layers: 1, vocab: 1024, experts: 32}
    gpus: 16
    workload: {context: 64K, batch: 4, micro_batch: 1, routing: balanced}
    layout: {data: 4, tensor: 1, ring: 4, exchange: pass_kv, expert: 16, expert_tensor: 1}
    software: {base: megatron, zero: 1, recompute: none, recompute_modules: [mla_up_proj], overlap_tensor: false}

# Drawn at random after the memory model was written.
- id: megatron-qwen32b-64k-full-9layers-drawn
  scenario:
    model: {base: qwen3-32b, layers: 9}
    gpus: 128
    workload: {context: 64K, batch: 8, micro_batch: 1}
    layout: {data: 4, tensor: 8, ring: 4, exchange: all_gather}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-llama2-4k-selective-8layers-drawn
  scenario:
    model: {base: llama-2-7b, layers: 8}
    gpus: 16
    workload: {context: 4K, batch: 16, micro_batch: 2}
    layout: {data: 4, tensor: 4}
    software: {base: megatron, zero: 2, recompute: selective, overlap_tensor: false}
- id: megatron-qwen32b-128k-full-6layers-drawn
  scenario:
    model: {base: qwen3-32b, layers: 6}
    gpus: 64
    workload: {context: 128K, batch: 24, micro_batch: 2}
    layout: {data: 4, tensor: 1, ulysses: 4, ring: 4, exchange: pass_kv}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-70b-32k-full-6layers-drawn
  scenario:
    model: {base: llama-3.1-70b, layers: 6}
    gpus: 16
    workload: {context: 32K, batch: 96, micro_batch: 4}
    layout: {data: 8, tensor: 2}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-405b-16k-full-10layers-drawn
  scenario:
    model: {base: llama-3.1-405b, layers: 10}
    gpus: 32
    workload: {context: 16K, batch: 8, micro_batch: 1}
    layout: {data: 1, tensor: 4, ring: 2, exchange: pass_kv, pipeline: 4, virtual_stages: 1, stage_layers: [3, 1, 4, 2]}
    software: {base: megatron, zero: 1, recompute: full, overlap_tensor: false}
- id: megatron-qwen235b-2k-selective-9layers-drawn
  scenario:
    model: {base: qwen3-235b-a22b, layers: 9}
    gpus: 8
    workload: {context: 2K, batch: 8, micro_batch: 4, routing: balanced}
    layout: {data: 2, tensor: 4, expert: 4, expert_tensor: 2}
    software: {base: megatron, zero: 1, recompute: selective, overlap_tensor: false}
- id: megatron-8b-16k-selective-4layers-drawn
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 256
    workload: {context: 16K, batch: 16, micro_batch: 2}
    layout: {data: 4, tensor: 8, ring: 4, exchange: all_gather, pipeline: 2, virtual_stages: 1, stage_layers: [2, 2]}
    software: {base: megatron, zero: 1, recompute: selective, overlap_tensor: false}
- id: megatron-mixtral-2k-selective-10layers-drawn
  scenario:
    model: {base: mixtral-8x7b, layers: 10}
    gpus: 2
    workload: {context: 2K, batch: 2, micro_batch: 1, routing: balanced}
    layout: {data: 1, tensor: 2, expert: 2, expert_tensor: 1}
    software: {base: megatron, zero: 0, recompute: selective, overlap_tensor: false}
