# Flags of NVIDIA/Megatron-LM at core_v0.16.1: megatron/training/arguments.py, and the fields of TransformerConfig that
# it exposes. docs/extending.md explains these rules.
framework: Megatron-LM 0.16.1
rules:
  - {when: {expandable_segments: true}, export: "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"}
  - {unless: {ring_sends: pairs}, export: NVTE_BATCH_MHA_P2P_COMM=1}
  # The batch. It cuts a sequence into two pieces for each context rank, also under Ulysses alone.
  - --seq-length {context_split_by_cp}
  - --max-position-embeddings {context_split_by_cp}
  - --micro-batch-size {micro_batch}
  - --global-batch-size {batch}
  - --no-create-attention-mask-in-dataloader  # a square one, which no fused kernel reads
  - --distributed-timeout-minutes {timeout_minutes}
  # Only its fine-tuning data marks where documents end, and only the first tensor rank of an end stage learns that.
  - {when: {documents: padded}, unmatched: "a data loader that pads each batch to its longest sample"}
  - when: {documents: packed}
    then:
      when: {micro_batch: 1, tensor: 1, pipeline: 1}
      then: [--sft, {unmatched: "the packed conversations and the SFTTokenizer that --sft reads"}]
      else: {unmatched: "masks for documents, which --sft gives only to single packed sequences without tensor or pipeline ranks"}
  - {unless: {lora_rank: 0}, then: {unmatched: "LoRA, which is in Megatron-Bridge"}}

  # Types and kernels.
  - {when: {precision: fp16}, then: --fp16, else: --bf16}
  - when: {precision: fp8}
    then:
      - --fp8-format hybrid
      - --fp8-recipe tensorwise  # the default, delayed scaling, cannot recompute norms
      - when: {fp8_gathers: true}
        unless: {zero: 0}
        then:
          when: {offload: optimizer}
          then: {unmatched: "weights gathered in fp8, which an offloaded optimizer allows only with delayed scaling"}
          else: {when: {optimizer: muon}, then: {unmatched: weights gathered in fp8 under Muon}, else: --fp8-param-gather}
  - when: {precision: mxfp8}
    then:
      - --fp8-format e4m3
      - --fp8-recipe mxfp8
      - {when: {only_mxfp8_weights: true}, then: [--fp8-param-gather, --reuse-grad-buf-for-mxfp8-param-ag]}
      - {when: {traits: amd}, export: NVTE_ROCM_ENABLE_MXFP8=1}
  - when: {precision: fp4}
    then:
      when: {traits: amd}
      then: {unmatched: "fp4, since its recipe is NVFP4 and AMD's units take MXFP4"}
      else: [--fp4-format e2m1, --fp4-recipe nvfp4]
  # Under delayed scaling it runs on Hopper too, and all of its tensors travel in fp8.
  - when: {traits: fp8_attention}
    then:
      - {export: NVTE_DPA_FP8_RECIPE=DelayedScaling}
      - when: {precision: fp8}
        then: {unmatched: "fp8_dot_product_attention, a field of TransformerConfig that has no flag"}
        else: {unmatched: "fp8 attention beside {precision}, which needs later releases and has no flag"}
  - {when: {attention_kernel: cudnn}, then: --attention-backend fused, else: --attention-backend flash}
  - when: {attention_kernel: [fa4, torch]}
    then: {unmatched: "the kernel {attention_kernel}, since the flash back end of Transformer Engine 2.12 is FlashAttention-2 or 3"}
  # Both default to 0.1, which saves a mask for each residual.
  - --attention-dropout 0
  - --hidden-dropout 0
  # Its default loss holds 6 bytes a logit. Each fusion is printed for a job that was predicted with its bytes.
  - {when: {logit_bytes: 10}, then: [--cross-entropy-loss-fusion, --cross-entropy-fusion-impl native]}
  - {when: {logit_bytes: 2}, then: [--cross-entropy-loss-fusion, --cross-entropy-fusion-impl te]}
  - {when: {fused_elementwise: false}, then: --no-rope-fusion}
  - when: {fused_elementwise: true, fused_activation: true}
    else: [--no-bias-swiglu-fusion, --no-bias-gelu-fusion]
  - {when: {compile: true}, then: {unmatched: torch.compile}}

  # What the layers are. Their sizes are among the model's own flags.
  - when: {traits: linear_attention}
    then:
      when: {traits: channel_decay}
      then: {unmatched: KDA}
      else:
        - --experimental-attention-variant gated_delta_net
        - {unless: {context_ranks: 1}, unmatched: "Gated DeltaNet under context parallelism, which needs release 0.18"}
        - {when: {scan_exchange: pass_state}, unless: {context_ranks: 1}, unmatched: states passed between ranks}
  - when: {traits: sparse_attention}
    unless: {traits: compressed_attention}
    then:
      when: {traits: latent_attention}
      then:
        - --experimental-attention-variant dsa
        - {when: {fused_elementwise: true}, then: --no-rope-fusion}
        - {unmatched: "sparse attention's kernels and gathers, which need release 0.19 and a --dsa-kernel-backend"}
      else: {unmatched: block-sparse attention}
  - when: {traits: gated_attention}
    then:
      when: {traits: latent_attention}
      then: {unmatched: MLA's output gate}
      else: {when: {head_gates: true}, then: {unmatched: one output gate for each head}, else: --attention-output-gate}
  - {when: {traits: compressed_attention}, unmatched: compressed attention}
  - {when: {traits: chunked_attention}, unmatched: chunked attention}
  - {when: {traits: shared_kv}, unmatched: shared keys and values}
  - {when: {traits: unequal_head_dims}, unmatched: values of another size than keys}
  - {when: {traits: wide_residual}, unmatched: mixed residual streams}
  - {when: {traits: per_layer_inputs}, unmatched: per-layer inputs}
  - {when: {traits: images}, unmatched: the vision tower}
  - {unless: {expert_latent: 0}, then: "--moe-latent-size {expert_latent}"}
  - unless: {mtp_layers: 0}
    then:
      when: {pattern: M}
      then: {unmatched: "multi-token prediction, which its Mamba model lacks"}
      else: --mtp-num-layers {mtp_layers}

  - --tensor-model-parallel-size {tensor}
  - when: {sequence_parallel: true}
    unless: {tensor: 1}
    then:
      - --sequence-parallel
      - when: {overlap_tensor: true}
        # Transformer Engine refuses to start without multicast, unless it is told to do without.
        then:
          - --tp-comm-overlap
          - when: {traits: amd}
            then: {unmatched: "a ROCm build of Transformer Engine with the buffers that --tp-comm-overlap needs"}
            else: {when: {nvlink_multicast: false}, export: UB_SKIPMC=1}

  # A model's pattern has M for Mamba, F for a dense FFN and E for experts.
  - --pipeline-model-parallel-size {pipeline}
  - unless: {pipeline: 1}
    then:
      - when: {pattern: M}
        then:
          when: {equal_middle_chunks: true, virtual_stages: 1}
          then: ["--decoder-first-pipeline-num-layers {first_chunk}", "--decoder-last-pipeline-num-layers {last_chunk}"]
          else: {unmatched: "the stages' layers, since a Mamba model varies only its first and last stage"}
        else:
          when: {equal_chunks: true}
          then: {unless: {virtual_stages: 1}, then: "--num-virtual-stages-per-pipeline-rank {virtual_stages}"}
          else:
            when: {mtp_layers: 0}
            then: --pipeline-model-parallel-layout 'E{chunk_pattern}L'
            else: --pipeline-model-parallel-layout 'E{chunk_pattern}m*{mtp_layers}L'
      - {when: {traits: [zero_bubble, dualpipe_v]}, unmatched: "the schedule {schedule}"}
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

  - when: {traits: context_by_sample}
    then:
      - --hybrid-context-parallel
      - --max-seqlen-per-dp-cp-rank {context_rank_tokens}
      - --calculate-per-token-loss
      - --dataloader-type single

  - when: {pattern: E}
    then:
      - --expert-model-parallel-size {expert}
      - --expert-tensor-parallel-size {expert_tensor}  # its default is the tensor degree
      - when: {traits: [deepep, hybridep]}
        then:
          - --moe-token-dispatcher-type flex
          - --moe-flex-dispatcher-backend {dispatcher}
          - --moe-router-dtype fp32  # the only type of weights that either carries
          - {unless: {dispatch_sms: auto}, then: "--moe-{dispatcher}-num-sms {dispatch_sms}"}
          - {when: {traits: hybridep}, export: "NUM_OF_HYBRID_EP_RANKS_PER_NVLINK_DOMAIN={expert_ranks_in_domain}"}
          - {when: {traits: hybridep, domain_spans_nodes: true}, export: USE_MNNVL=1}
        else: --moe-token-dispatcher-type alltoall
      - {when: {traits: overlap_dispatch}, then: [--overlap-moe-expert-parallel-comm, --delay-wgrad-compute]}
      - --moe-grouped-gemm
      - {when: {fused_elementwise: true}, then: --moe-permute-fusion}
      - unless: {capacity_factor: 0}
        then: ["--moe-expert-capacity-factor {capacity_factor}", --moe-pad-expert-input-to-capacity]

  # Sharding and gradients. With --bf16, both its DDP and its FSDP keep and reduce them in fp32.
  - when: {optimizer: muon}
    then:
      - {when: {zero: 0}, then: --optimizer muon, else: --optimizer dist_muon}
      - --muon-tp-mode duplicated  # by default each tensor rank orthogonalizes only its own part
      - {when: {precision: fp16}, unmatched: Muon in fp16}
    else: {unless: {zero: 0}, then: --use-distributed-optimizer}
  - when: {zero: [2, 3]}
    then:
      - --use-megatron-fsdp
      - when: {zero: 2}
        then: --data-parallel-sharding-strategy optim_grads
        # Otherwise each rank first builds its whole model.
        else: [--data-parallel-sharding-strategy optim_grads_params, --init-model-with-meta-device]
      - --ckpt-format fsdp_dtensor
    # Its script requires this before Blackwell, also on AMD's GPUs, and it is refused with FSDP.
    else:
      when: {traits: overlap_dispatch}
      then: {export: CUDA_DEVICE_MAX_CONNECTIONS=32}  # or the two micro-batches' streams share a queue
      else: {when: {tensor: 1, context_ranks: 1}, else: {export: CUDA_DEVICE_MAX_CONNECTIONS=1}}
  - {unless: {zero: 0, shard_groups: 1}, then: "--num-distributed-optimizer-instances {shard_groups}"}
  - when: {overlap_data: true}
    then:
      when: {optimizer: muon}
      then: {unmatched: "overlap_data under Muon, which needs release 0.17 and ZeRO 1"}
      else: [--overlap-grad-reduce, {unless: {zero: 0}, then: --overlap-param-gather}]
  - {when: {gradient_bits: 16}, unless: {precision: fp16}, then: --grad-reduce-in-bf16}
  - {when: {gradient_bits: 32, precision: fp16}, then: --accumulate-allreduce-grads-in-fp32}
  # Under FSDP, the fused accumulation fails in the output layer's backward pass.
  - {when: {fused_accumulation: true, zero: [0, 1]}, else: --no-gradient-accumulation-fusion}

  - {when: {pattern: M, recompute: full}, then: {unmatched: "full recomputation, which its Mamba stack lacks"}}
  - when: {recompute: full}
    then:
      - --recompute-granularity full
      - when: {traits: recompute_layers}
        then: [--recompute-method block, "--recompute-num-layers {recomputed_layers}"]
        else: [--recompute-method uniform, --recompute-num-layers 1]
      - {when: {traits: recompute_modules}, unmatched: recomputed modules beside whole layers}
    else:
      - {when: {recomputes_modules: true}, then: [--recompute-granularity selective, "--recompute-modules {recomputed_modules}"]}
      - {when: {traits: recompute_layers}, unmatched: selective recomputation of only some layers}

  # Routed experts have no fixed shapes, so their layers are captured only up to the dispatch.
  - when: {cuda_graphs: true}
    then:
      - when: {pattern: E}
        then:
          - --cuda-graph-impl transformer_engine
          - --cuda-graph-scope {graphed_modules}
          - {when: {expandable_segments: true}, export: NCCL_GRAPH_REGISTER=0}
          - when: {traits: hybridep, precision: [mxfp8, fp4]}
            then: {unmatched: "the predicted CUDA graph of the whole iteration, which needs a later release"}
        else: [--cuda-graph-impl local, --cuda-graph-scope full_iteration, --no-check-for-nan-in-loss-and-grad]
      - --te-rng-tracker

  # The optimizer.
  - {when: {offload: checkpoints}, then: "--cpu-offloading-num-layers {layers_but_one}"}  # the last is needed at once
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
