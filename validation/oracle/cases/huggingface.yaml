# Transformers with FSDP2. docs/oracle.md says what each key runs.

# Models, recomputation and batches
- id: hf-8b-8k-none
  scenario:
    model: llama-3.1-8b
    gpus: 64
    workload: {context: 8K, batch: 64, micro_batch: 1}
    layout: {data: 64}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-8b-32k-full
  scenario:
    model: llama-3.1-8b
    gpus: 8
    workload: {context: 32K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-qwen2.5-8k-none
  scenario:
    model: {base: qwen2.5-7b, layers: 6}
    gpus: 8
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-qwen3-8k-none
  scenario:
    model: {base: qwen3-32b, layers: 4}
    gpus: 16
    workload: {context: 8K, batch: 16, micro_batch: 1}
    layout: {data: 16}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-tied-16k-full
  scenario:
    model: {base: llama-3.1-8b, layers: 4, hidden: 2048, ffn: 8192, head_dim: 64, tied_embeddings: true}
    gpus: 8
    workload: {context: 16K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-gemma3-8k-none
  scenario:
    model: {base: gemma-3-27b, layers: 6}
    gpus: 16
    workload: {context: 8K, batch: 16, micro_batch: 1}
    layout: {data: 16}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-llama2-32k-full
  scenario:
    model: {base: llama-2-7b, layers: 4}
    gpus: 8
    workload: {context: 32K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-70b-2k-full
  scenario:
    model: {base: llama-3.1-70b, layers: 4}
    gpus: 8
    workload: {context: 2K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-8b-8k-full-accumulate
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 8K, batch: 16, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-8b-4k-none-micro-batch-2
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 4K, batch: 16, micro_batch: 2}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-mixtral-16k-none
  scenario:
    model: {base: mixtral-8x7b, layers: 4}
    gpus: 16
    workload: {context: 16K, batch: 16, micro_batch: 1, routing: balanced}
    layout: {data: 16}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-qwen3-moe-32k-full-chunked
  scenario:
    model: {base: qwen3-235b-a22b, layers: 4}
    gpus: 32
    workload: {context: 32K, batch: 32, micro_batch: 1, routing: balanced}
    layout: {data: 32}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: false,
               fused_elementwise: false}

# Sharding
- id: hf-8b-8k-none-1gpu
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 1
    workload: {context: 8K, batch: 1, micro_batch: 1}
    layout: {data: 1}
    software: {base: huggingface, zero: 0, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-8b-8k-full-ddp
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 0, recompute: full, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-8b-8k-none-zero2
  scenario:
    model: {base: llama-3.1-8b, layers: 8}
    gpus: 8
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 2, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-8b-8k-full-hsdp
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 32
    workload: {context: 8K, batch: 32, micro_batch: 1}
    layout: {data: 32}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: false, compile: false,
               fused_elementwise: false, shard_group: 8}

# Adapters
- id: hf-8b-8k-lora-none
  scenario:
    model: {base: llama-3.1-8b, layers: 6}
    gpus: 8
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false, lora_rank: 16}
- id: hf-8b-64k-lora-full-chunked
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 64K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: false,
               fused_elementwise: false, lora_rank: 64}
- id: hf-8b-8k-lora-none-1gpu
  scenario:
    model: {base: llama-3.1-8b, layers: 6}
    gpus: 1
    workload: {context: 8K, batch: 1, micro_batch: 1}
    layout: {data: 1}
    software: {base: huggingface, zero: 0, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false, lora_rank: 16}
- id: hf-8b-16k-lora-full-1gpu
  scenario:
    model: {base: llama-3.1-8b, layers: 8}
    gpus: 1
    workload: {context: 16K, batch: 1, micro_batch: 1}
    layout: {data: 1}
    software: {base: huggingface, zero: 0, recompute: full, chunked_loss: false, compile: false,
               fused_elementwise: false, lora_rank: 16}
- id: hf-8b-16k-qlora-full-chunked-1gpu
  scenario:
    model: {base: llama-3.1-8b, layers: 8}
    gpus: 1
    workload: {context: 16K, batch: 1, micro_batch: 1}
    layout: {data: 1}
    software: {base: huggingface, zero: 0, recompute: full, chunked_loss: true, compile: false,
               fused_elementwise: false, lora_rank: 16, weight_bits: 4}
- id: hf-70b-4k-qlora-none
  scenario:
    model: {base: llama-3.1-70b, layers: 4}
    gpus: 4
    workload: {context: 4K, batch: 4, micro_batch: 1}
    layout: {data: 4}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false, lora_rank: 16, weight_bits: 4}

# Kernels
- id: hf-8b-128k-full-chunked
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 64
    workload: {context: 128K, batch: 64, micro_batch: 1}
    layout: {data: 64}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: false,
               fused_elementwise: false}
- id: hf-8b-16k-none-chunked
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 16K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: true, compile: false,
               fused_elementwise: false}
- id: hf-8b-16k-none-liger
  scenario:
    model: {base: llama-3.1-8b, layers: 6}
    gpus: 8
    workload: {context: 16K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: true}
- id: hf-8b-128k-full-liger-chunked
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 128K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: false,
               fused_elementwise: true}
- id: hf-8b-8k-none-compiled
  scenario:
    model: {base: llama-3.1-8b, layers: 6}
    gpus: 8
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: true,
               fused_elementwise: false}
- id: hf-8b-64k-full-chunked-compiled
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 64K, batch: 8, micro_batch: 1}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: true,
               fused_elementwise: false}

# Rings
- id: hf-8b-128k-ring8-none
  scenario:
    model: {base: llama-3.1-8b, layers: 8}
    gpus: 16
    workload: {context: 128K, batch: 2, micro_batch: 1}
    layout: {data: 2, ring: 8, exchange: pass_kv}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-qwen2.5-64k-ring2-full
  scenario:
    model: {base: qwen2.5-7b, layers: 4}
    gpus: 8
    workload: {context: 64K, batch: 4, micro_batch: 1}
    layout: {data: 4, ring: 2, exchange: pass_kv}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-8b-512k-ring8-full-chunked
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 8
    workload: {context: 512K, batch: 1, micro_batch: 1}
    layout: {data: 1, ring: 8, exchange: pass_kv}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: false,
               fused_elementwise: false}
- id: hf-8b-1m-gather16-full-chunked
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 16
    workload: {context: 1M, batch: 1, micro_batch: 1}
    layout: {data: 1, ring: 16, exchange: all_gather}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: false,
               fused_elementwise: false}
- id: hf-8b-4m-ring32-full-liger-chunked
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 32
    workload: {context: 4M, batch: 1, micro_batch: 1}
    layout: {data: 1, ring: 32, exchange: pass_kv}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: false,
               fused_elementwise: true}
- id: hf-8b-4m-gather32-full-chunked
  scenario:
    model: {base: llama-3.1-8b, layers: 4}
    gpus: 64
    workload: {context: 4M, batch: 2, micro_batch: 1}
    layout: {data: 2, ring: 32, exchange: all_gather}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: false,
               fused_elementwise: false}

# Drawn at random after the memory model was written.
- id: hf-qwen32b-32k-full-10layers-drawn
  scenario:
    model: {base: qwen3-32b, layers: 10}
    gpus: 2
    workload: {context: 32K, batch: 4, micro_batch: 1}
    layout: {data: 2}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: false, fused_elementwise: true}
- id: hf-qwen235b-2k-none-2layers-drawn
  scenario:
    model: {base: qwen3-235b-a22b, layers: 2}
    gpus: 32
    workload: {context: 2K, batch: 32, micro_batch: 1, routing: balanced}
    layout: {data: 32}
    software: {base: huggingface, zero: 0, recompute: none, chunked_loss: true, compile: false, fused_elementwise: true}
- id: hf-llama2-8k-none-6layers-drawn
  scenario:
    model: {base: llama-2-7b, layers: 6}
    gpus: 8
    workload: {context: 8K, batch: 16, micro_batch: 2}
    layout: {data: 8}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: false, compile: false,
               fused_elementwise: false}
- id: hf-70b-8k-none-9layers-drawn
  scenario:
    model: {base: llama-3.1-70b, layers: 9}
    gpus: 32
    workload: {context: 8K, batch: 8, micro_batch: 1}
    layout: {data: 8, ring: 4, exchange: all_gather}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: true, compile: false,
               fused_elementwise: true, lora_rank: 8, weight_bits: 4}
- id: hf-gemma3-2k-full-12layers-drawn
  scenario:
    model: {base: gemma-3-27b, layers: 12}
    gpus: 4
    workload: {context: 2K, batch: 4, micro_batch: 1}
    layout: {data: 4}
    software: {base: huggingface, zero: 2, recompute: full, chunked_loss: true, compile: false, fused_elementwise: true}
- id: hf-qwen2.5-8k-none-8layers-drawn
  scenario:
    model: {base: qwen2.5-7b, layers: 8}
    gpus: 8
    workload: {context: 8K, batch: 4, micro_batch: 2}
    layout: {data: 2, ring: 4, exchange: pass_kv}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: true, compile: false,
               fused_elementwise: false, lora_rank: 8}
- id: hf-8b-16k-none-3layers-drawn
  scenario:
    model: {base: llama-3.1-8b, layers: 3}
    gpus: 4
    workload: {context: 16K, batch: 1, micro_batch: 1}
    layout: {data: 1, ring: 4, exchange: all_gather}
    software: {base: huggingface, zero: 3, recompute: none, chunked_loss: true, compile: false,
               fused_elementwise: false, lora_rank: 128}
- id: hf-mixtral-16k-full-10layers-drawn
  scenario:
    model: {base: mixtral-8x7b, layers: 10}
    gpus: 16
    workload: {context: 16K, batch: 4, micro_batch: 2, routing: balanced}
    layout: {data: 2, ring: 8, exchange: all_gather}
    software: {base: huggingface, zero: 3, recompute: full, chunked_loss: true, compile: false,
               fused_elementwise: false}
