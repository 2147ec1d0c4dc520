# Flags of NVIDIA/Megatron-LM: megatron/training/arguments.py, and the fields of TransformerConfig that it exposes.
# docs/extending.md explains these rules.
framework: Megatron-LM (d98e8a6)
rules:
  # The batch. It cuts a sequence into two pieces for each context rank, also under Ulysses alone.
  - --seq-length {context_split_by_cp}
  - --max-position-embeddings {context_split_by_cp}
  - --micro-batch-size {micro_batch}
  - --global-batch-size {batch}
  - {when: {precision: fp16}, then: --fp16, else: --bf16}
  # The default, delayed scaling, cannot recompute norms.
  - {when: {precision: fp8}, then: [--fp8-format hybrid, --fp8-recipe tensorwise]}
  - {when: {attention_kernel: cudnn}, then: --attention-backend fused, else: --attention-backend flash}

  - --tensor-model-parallel-size {tensor}
  - when: {sequence_parallel: true}
    unless: {tensor: 1}
    then:
      - --sequence-parallel
      - {when: {overlap_tensor: true}, then: --tp-comm-overlap}

  # A model's pattern has M for Mamba, F for a dense FFN and E for experts.
  - --pipeline-model-parallel-size {pipeline}
  - unless: {pipeline: 1}
    then:
      - when: {pattern: M}
        then: {unmatched: "the stages' layers, which | marks in --hybrid-layer-pattern"}
        else:
          when: {equal_chunks: true}
          then: {unless: {virtual_stages: 1}, then: "--num-virtual-stages-per-pipeline-rank {virtual_stages}"}
          else: --pipeline-model-parallel-layout 'E{chunk_pattern}L'
      - {when: {overlap_pipeline: false}, unless: {virtual_stages: 1}, then: --no-overlap-p2p-communication}

  - --context-parallel-size {context_ranks}
  - {when: {ring: 1}, unless: {ulysses: 1}, then: --cp-comm-type a2a}
  - when: {ulysses: 1}
    unless: {ring: 1}
    then: {when: {exchange: all_gather}, then: --cp-comm-type all_gather, else: --cp-comm-type p2p}
  - unless: {ulysses: 1, ring: 1}
    then:
      - --cp-comm-type a2a+p2p
      - --hierarchical-context-parallel-sizes {ulysses} {ring}
      - {when: {exchange: all_gather}, then: {unmatched: "all_gather under Ulysses, where Megatron-LM has only p2p"}}

  - when: {pattern: E}
    then:
      - --expert-model-parallel-size {expert}
      - --expert-tensor-parallel-size {expert_tensor}  # its default is the tensor degree
      - --moe-token-dispatcher-type alltoall
      - --moe-grouped-gemm
      - unless: {capacity_factor: 0}
        then: ["--moe-expert-capacity-factor {capacity_factor}", --moe-pad-expert-input-to-capacity]

  # Sharding and gradients.
  - {unless: {zero: 0}, then: --use-distributed-optimizer}
  - when: {zero: [2, 3]}
    then:
      - --use-megatron-fsdp
      - {when: {zero: 2}, then: --data-parallel-sharding-strategy optim_grads}
      - {when: {zero: 3}, then: --data-parallel-sharding-strategy optim_grads_params}
      - --ckpt-format fsdp_dtensor
    # Required before Blackwell, and refused with FSDP.
    else: {when: {tensor: 1, context_ranks: 1}, else: {export: CUDA_DEVICE_MAX_CONNECTIONS=1}}
  - {unless: {zero: 0, shard_groups: 1}, then: "--num-distributed-optimizer-instances {shard_groups}"}
  - when: {overlap_data: true}
    then: [--overlap-grad-reduce, {unless: {zero: 0}, then: --overlap-param-gather}]
  - {when: {gradient_bits: 16}, unless: {precision: fp16}, then: --grad-reduce-in-bf16}
  - {when: {gradient_bits: 32, precision: fp16}, then: --accumulate-allreduce-grads-in-fp32}
  - {when: {fused_accumulation: false}, then: --no-gradient-accumulation-fusion}

  - when: {recompute: full}
    then: [--recompute-granularity full, --recompute-method uniform, --recompute-num-layers 1]
  - when: {recompute: selective}
    then:
      - --recompute-granularity selective
      - {when: {pattern: F}, unless: {pattern: E}, then: --recompute-modules layernorm mlp}
      - {when: {pattern: E}, unless: {pattern: F}, then: --recompute-modules layernorm moe}
      - {when: {pattern: F}, then: {when: {pattern: E}, then: --recompute-modules layernorm mlp moe}}
      - {unless: {pattern: [F, E]}, then: --recompute-modules layernorm}

  # The optimizer.
  - {when: {offload: checkpoints}, then: {unmatched: offloaded checkpoints}}
  - {when: {offload: parameters}, then: {unmatched: offloaded parameters}}
  - when: {optimizer_state_bits: 32}
    unless: {offload: optimizer}
    else:
      when: {zero: 0}
      then: {unmatched: "an offloaded or narrow optimizer state, which needs ZeRO 1 or more"}
      else:
        - --use-precision-aware-optimizer
        - {when: {offload: optimizer}, then: --optimizer-cpu-offload}
        - {when: {optimizer_state_bits: 16}, then: [--exp-avg-dtype bf16, --exp-avg-sq-dtype bf16]}
        - {when: {optimizer_state_bits: 8}, then: [--exp-avg-dtype fp8, --exp-avg-sq-dtype fp8]}

  - when: {order: tensor ulysses ring pipeline data}
    then: --use-tp-pp-dp-mapping
    else: {unless: {order: tensor ulysses ring data pipeline}, then: {unmatched: layout.order}}
