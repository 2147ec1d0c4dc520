# The jobs that torchtitan's Trainer runs. An id gives the model, the context, the layout and the recomputation.

# Data parallelism alone
- id: tt-8b-8k-none
  scenario:
    model: llama-3.1-8b
    gpus: 8
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: torchtitan, zero: 3, recompute: none, compile: false, chunked_loss: false}
- id: tt-8b-8k-none-compiled
  scenario:
    model: llama-3.1-8b
    gpus: 8
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: torchtitan, zero: 3, recompute: none, compile: true, chunked_loss: false}
- id: tt-8b-16k-selective-chunked-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 16K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: false, chunked_loss: true}
- id: tt-8b-16k-selective-compiled
  scenario:
    model: llama-3.1-8b
    gpus: 64
    workload: {context: 16K, batch: 64, micro_batch: 1}
    layout: {data: 64}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: true, chunked_loss: false}
- id: tt-8b-128k-full-chunked-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 64
    workload: {context: 128K, batch: 64, micro_batch: 1}
    layout: {data: 64}
    software: {base: torchtitan, zero: 3, recompute: full, compile: false, chunked_loss: true}
- id: tt-8b-128k-full-compiled-chunked-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 64
    workload: {context: 128K, batch: 64, micro_batch: 1}
    layout: {data: 64}
    software: {base: torchtitan, zero: 3, recompute: full, compile: true, chunked_loss: true}
- id: tt-70b-8k-full-accumulate-4layers
  scenario:
    model: {base: llama-3.1-70b, layers: 4}
    gpus: 64
    workload: {context: 8K, batch: 128, micro_batch: 1}
    layout: {data: 64}
    software: {base: torchtitan, zero: 3, recompute: full, compile: false, chunked_loss: false}
- id: tt-qwen32b-16k-none-chunked-zero2-mb2-4layers
  scenario:
    model: {base: qwen3-32b, layers: 4}
    gpus: 16
    workload: {context: 16K, batch: 32, micro_batch: 2}
    layout: {data: 16}
    software: {base: torchtitan, zero: 2, recompute: none, compile: false, chunked_loss: true}
- id: tt-qwen32b-32k-selective-compiled-chunked-hsdp-accumulate-4layers
  scenario:
    model: {base: qwen3-32b, layers: 4}
    gpus: 32
    workload: {context: 32K, batch: 64, micro_batch: 1}
    layout: {data: 32}
    software: {base: torchtitan, zero: 3, shard_group: 8, recompute: selective, compile: true, chunked_loss: true}
- id: tt-8b-8k-none-compiled-chunked-zero0-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: torchtitan, zero: 0, recompute: none, compile: true, chunked_loss: true}

# Tensor parallelism
- id: tt-8b-64k-tp8-none-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 16
    workload: {context: 64K, batch: 2, micro_batch: 1}
    layout: {tensor: 8, data: 2}
    software: {base: torchtitan, zero: 3, recompute: none, compile: false, chunked_loss: false}
- id: tt-8b-64k-tp8-none-compiled-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 16
    workload: {context: 64K, batch: 2, micro_batch: 1}
    layout: {tensor: 8, data: 2}
    software: {base: torchtitan, zero: 3, recompute: none, compile: true, chunked_loss: false}
- id: tt-8b-64k-tp4-selective-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 32
    workload: {context: 64K, batch: 8, micro_batch: 1}
    layout: {tensor: 4, data: 8}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: false, chunked_loss: false}
- id: tt-qwen32b-32k-tp2-selective-compiled-chunked-mb2-4layers
  scenario:
    model: {base: qwen3-32b, layers: 4}
    gpus: 16
    workload: {context: 32K, batch: 16, micro_batch: 2}
    layout: {tensor: 2, data: 8}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: true, chunked_loss: true}
- id: tt-70b-512k-tp8-full-compiled-chunked-8layers
  scenario:
    model: {base: llama-3.1-70b, layers: 8}
    gpus: 64
    workload: {context: 512K, batch: 8, micro_batch: 1}
    layout: {tensor: 8, data: 8}
    software: {base: torchtitan, zero: 3, recompute: full, compile: true, chunked_loss: true}

# Context parallelism
- id: tt-8b-64k-cp2-none-chunked-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 64K, batch: 4, micro_batch: 1}
    layout: {ring: 2, exchange: all_gather, data: 4}
    software: {base: torchtitan, zero: 3, recompute: none, compile: false, chunked_loss: true}
- id: tt-8b-256k-cp8-selective-chunked-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 16
    workload: {context: 256K, batch: 2, micro_batch: 1}
    layout: {ring: 8, exchange: all_gather, data: 2}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: false, chunked_loss: true}
- id: tt-8b-256k-cp8-selective-compiled-chunked-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 16
    workload: {context: 256K, batch: 2, micro_batch: 1}
    layout: {ring: 8, exchange: all_gather, data: 2}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: true, chunked_loss: true}
- id: tt-8b-256k-cp4-full-compiled-chunked-8layers
  scenario:
    model: {base: llama-3.1-8b, layers: 8}
    gpus: 16
    workload: {context: 256K, batch: 4, micro_batch: 1}
    layout: {ring: 4, exchange: all_gather, data: 4}
    software: {base: torchtitan, zero: 3, recompute: full, compile: true, chunked_loss: true}
- id: tt-8b-1m-cp32-full-chunked-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 32
    workload: {context: 1M, batch: 1, micro_batch: 1}
    layout: {ring: 32, exchange: all_gather, data: 1}
    software: {base: torchtitan, zero: 3, recompute: full, compile: false, chunked_loss: true}
- id: tt-8b-1m-cp32-full-compiled-chunked-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 32
    workload: {context: 1M, batch: 1, micro_batch: 1}
    layout: {ring: 32, exchange: all_gather, data: 1}
    software: {base: torchtitan, zero: 3, recompute: full, compile: true, chunked_loss: true}
- id: tt-8b-1m-cp16-full-compiled-chunked
  scenario:
    model: llama-3.1-8b
    gpus: 64
    workload: {context: 1M, batch: 4, micro_batch: 1}
    layout: {ring: 16, exchange: all_gather, data: 4}
    software: {base: torchtitan, zero: 3, recompute: full, compile: true, chunked_loss: true}
- id: tt-qwen32b-256k-tp2-cp16-none-compiled-chunked-4layers
  scenario:
    model: {base: qwen3-32b, layers: 4}
    gpus: 32
    workload: {context: 256K, batch: 1, micro_batch: 1}
    layout: {tensor: 2, ring: 16, exchange: all_gather, data: 1}
    software: {base: torchtitan, zero: 3, recompute: none, compile: true, chunked_loss: true}
- id: tt-8b-4m-tp8-cp32-full-compiled-chunked-4layers
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 256
    workload: {context: 4M, batch: 1, micro_batch: 1}
    layout: {tensor: 8, ring: 32, exchange: all_gather, data: 1}
    software: {base: torchtitan, zero: 3, recompute: full, compile: true, chunked_loss: true}
- id: tt-70b-512k-tp4-cp8-full-chunked-4layers
  scenario:
    model: {base: llama-3.1-70b, layers: 4}
    gpus: 64
    workload: {context: 512K, batch: 2, micro_batch: 1}
    layout: {tensor: 4, ring: 8, exchange: all_gather, data: 2}
    software: {base: torchtitan, zero: 3, recompute: full, compile: false, chunked_loss: true}

# Experts
- id: tt-qwen235b-64k-ep8-full-chunked-4layers
  scenario:
    model: {base: qwen3-235b-a22b, layers: 4}
    gpus: 64
    workload: {context: 64K, batch: 64, micro_batch: 1, routing: balanced}
    layout: {expert: 8, data: 64}
    software: {base: torchtitan, zero: 3, recompute: full, compile: false, chunked_loss: true}
- id: tt-qwen235b-16k-ep16-none-chunked-4layers
  scenario:
    model: {base: qwen3-235b-a22b, layers: 4}
    gpus: 64
    workload: {context: 16K, batch: 64, micro_batch: 1, routing: balanced}
    layout: {expert: 16, data: 64}
    software: {base: torchtitan, zero: 3, recompute: none, compile: false, chunked_loss: true}
- id: tt-qwen235b-32k-tp4-ep32-selective-chunked-4layers
  scenario:
    model: {base: qwen3-235b-a22b, layers: 4}
    gpus: 64
    workload: {context: 32K, batch: 16, micro_batch: 1, routing: balanced}
    layout: {tensor: 4, expert: 32, data: 16}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: false, chunked_loss: true}
- id: tt-qwen235b-32k-ep8-selective-compiled-chunked-4layers
  scenario:
    model: {base: qwen3-235b-a22b, layers: 4}
    gpus: 64
    workload: {context: 32K, batch: 64, micro_batch: 1, routing: balanced}
    layout: {expert: 8, data: 64}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: true, chunked_loss: true}
- id: tt-qwen235b-256k-tp2-cp4-ep64-full-compiled-chunked-4layers
  scenario:
    model: {base: qwen3-235b-a22b, layers: 4}
    gpus: 64
    workload: {context: 256K, batch: 8, micro_batch: 1, routing: balanced}
    layout: {tensor: 2, ring: 4, expert: 64, exchange: all_gather, data: 8}
    software: {base: torchtitan, zero: 3, recompute: full, compile: true, chunked_loss: true}
- id: tt-deepseek-lite-16k-ep8-none-chunked-4layers
  scenario:
    model: {base: deepseek-v2-lite, layers: 4}
    gpus: 8
    workload: {context: 16K, batch: 8, micro_batch: 1, routing: balanced}
    layout: {expert: 8, data: 8}
    software: {base: torchtitan, zero: 3, recompute: none, compile: false, chunked_loss: true}
- id: tt-deepseek-32k-tp2-ep32-full-chunked-5layers
  scenario:
    model: {base: deepseek-v3, layers: 5}
    gpus: 128
    workload: {context: 32K, batch: 64, micro_batch: 1, routing: balanced}
    layout: {tensor: 2, expert: 32, data: 64}
    software: {base: torchtitan, zero: 3, recompute: full, compile: false, chunked_loss: true}

# Pipelines
- id: tt-8b-16k-pp4-none-chunked-8layers
  scenario:
    model: {base: llama-3.1-8b, layers: 8}
    gpus: 16
    workload: {context: 16K, batch: 24, micro_batch: 1}
    layout: {pipeline: 4, stage_layers: [2, 2, 2, 2], data: 4}
    software: {base: torchtitan, zero: 3, recompute: none, compile: false, chunked_loss: true}
- id: tt-70b-32k-tp4-pp2-full-compiled-4layers
  scenario:
    model: {base: llama-3.1-70b, layers: 4}
    gpus: 32
    workload: {context: 32K, batch: 16, micro_batch: 1}
    layout: {tensor: 4, pipeline: 2, stage_layers: [2, 2], data: 4}
    software: {base: torchtitan, zero: 3, recompute: full, compile: true, chunked_loss: false}
- id: tt-8b-64k-cp2-pp2-v2-selective-chunked-8layers
  scenario:
    model: {base: llama-3.1-8b, layers: 8}
    gpus: 16
    workload: {context: 64K, batch: 16, micro_batch: 1}
    layout: {ring: 2, pipeline: 2, virtual_stages: 2, stage_layers: [2, 2, 2, 2], exchange: all_gather, data: 4}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: false, chunked_loss: true}

# Drawn at random after the memory model was written.
- id: tt-qwen32b-128k-full-5layers-drawn
  scenario:
    model: {base: qwen3-32b, layers: 5}
    gpus: 64
    workload: {context: 128K, batch: 48, micro_batch: 1}
    layout: {data: 16, ring: 4, exchange: all_gather}
    software: {base: torchtitan, zero: 3, recompute: full, compile: false, chunked_loss: true}
- id: tt-qwen32b-256k-selective-2layers-drawn
  scenario:
    model: {base: qwen3-32b, layers: 2}
    gpus: 8
    workload: {context: 256K, batch: 1, micro_batch: 1}
    layout: {data: 1, ring: 8, exchange: all_gather}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: true, chunked_loss: true}
- id: tt-8b-4k-selective-4layers-drawn
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 16
    workload: {context: 4K, batch: 16, micro_batch: 1}
    layout: {data: 4, tensor: 2, pipeline: 2, virtual_stages: 1, stage_layers: [3, 1]}
    software: {base: torchtitan, zero: 2, recompute: selective, compile: true, chunked_loss: true}
- id: tt-8b-16k-full-6layers-drawn
  scenario:
    model: {base: llama-3.1-8b, layers: 6}
    gpus: 256
    workload: {context: 16K, batch: 32, micro_batch: 4}
    layout: {data: 4, tensor: 4, ring: 8, exchange: all_gather, pipeline: 2, virtual_stages: 2,
             stage_layers: [2, 1, 1, 2]}
    software: {base: torchtitan, zero: 3, recompute: full, compile: false, chunked_loss: true}
- id: tt-qwen235b-128k-full-3layers-drawn
  scenario:
    model: {base: qwen3-235b-a22b, layers: 3}
    gpus: 32
    workload: {context: 128K, batch: 24, micro_batch: 1, routing: balanced}
    layout: {data: 8, ring: 4, exchange: all_gather, expert: 16}
    software: {base: torchtitan, zero: 3, recompute: full, compile: true, chunked_loss: true}
- id: tt-deepseek-lite-4k-full-4layers-drawn
  scenario:
    model: {base: deepseek-v2-lite, layers: 4}
    gpus: 32
    workload: {context: 4K, batch: 16, micro_batch: 4, routing: balanced}
    layout: {data: 2, tensor: 8, ring: 2, exchange: all_gather, expert: 4}
    software: {base: torchtitan, zero: 3, recompute: full, compile: true, chunked_loss: true}
- id: tt-deepseek-4k-selective-4layers-drawn
  scenario:
    model: {base: deepseek-v3, layers: 4}
    gpus: 8
    workload: {context: 4K, batch: 4, micro_batch: 4, routing: balanced}
    layout: {data: 1, tensor: 4, ring: 2, exchange: all_gather, expert: 2}
    software: {base: torchtitan, zero: 3, recompute: selective, compile: true, chunked_loss: false}
- id: tt-70b-8k-none-6layers-drawn
  scenario:
    model: {base: llama-3.1-70b, layers: 6}
    gpus: 128
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 4, tensor: 8, ring: 2, exchange: all_gather, pipeline: 2, virtual_stages: 1, stage_layers: [3, 3]}
    software: {base: torchtitan, zero: 2, recompute: none, compile: false, chunked_loss: true}
