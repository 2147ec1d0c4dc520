# Flags of vLLM 0.36.0 (vllm/engine/arg_utils.py) and vllm-router 0.1.17. docs/extending.md explains these rules.
framework: vLLM 0.36.0
inference: true
rules:
  - when: {command: router}
    then:
      - vllm-router
      - when: {traits: one_pool}
        then: --worker-urls $SERVER_URLS
        else: [--vllm-pd-disaggregation, '--prefill "$PREFILL_URL"', '--decode "$DECODE_URL"']
      # Any imbalance sends a request to the server that has the fewest.
      - [--policy cache_aware, --balance-abs-threshold 0, --balance-rel-threshold 1]
    else:
      - vllm serve "$MODEL"

      # The layout.
      - --tensor-parallel-size {tensor}
      - {unless: {ring: 1}, then: "--prefill-context-parallel-size {ring}"}
      - {unless: {cache_shards: 1}, then: "--decode-context-parallel-size {cache_shards}"}
      - unless: {pipeline: 1}
        then:
          - --pipeline-parallel-size {pipeline}
          - --pp-microbatch-min-tokens 0  # or it would cut a short backlog into chunks below the budget
          - {export: "VLLM_PP_LAYER_PARTITION={stage_layers}"}
      - {unless: {schedulers: 1}, then: "--data-parallel-size {schedulers}"}
      - unless: {expert: 1}
        then:
          - --enable-expert-parallel
          - when: {dispatcher: deepep}
            then:
              when: {kind: decode}
              then: --all2all-backend deepep_low_latency
              else: --all2all-backend deepep_high_throughput
            else: --all2all-backend allgather_reducescatter  # on Blackwell it would choose FlashInfer's
          - {when: {overlap_dispatch: true}, then: --enable-dbo}
          - when: {dispatcher: deepep, traits: one_pool}
            unmatched: DeepEP's kernels for prompts and those for decoding in one server

      # Kernels and types.
      - {when: {traits: amd}, export: VLLM_ROCM_USE_AITER=1}
      - {when: {precision: fp16}, then: --dtype float16}
      - when: {weights: quantized}
        then: {when: {precision: mxfp8}, then: --quantization mxfp8, else: --quantization fp8_per_tensor}
      - when: {kv_cache: fp8}
        then: --kv-cache-dtype fp8
        else:
          when: {traits: compressed_attention}
          then: {unmatched: "a 16-bit cache of pooled keys, which it keeps in fp8 (software.kv_cache=fp8 predicts that)"}
          else:
            # These would default to fp8.
            unless: {stored_kv_cache: fp8, traits: sparse_attention}
            else: {when: {precision: fp16}, then: --kv-cache-dtype float16, else: --kv-cache-dtype bfloat16}

      # Limits. DeepEP's low-latency buffers have room for the whole budget.
      - --max-model-len {longest_tokens}
      - when: {kind: decode, traits: deepep}
        then: --max-num-batched-tokens {decoded_tokens}
        else: --max-num-batched-tokens {token_budget}
      - --max-num-seqs {max_sequences}
      - {unless: {memory_fraction: auto}, then: "--gpu-memory-utilization {memory_fraction}"}
      - {unless: {block_tokens: 64}, then: "--block-size {block_tokens}"}
      - unless: {draft_tokens: 0}
        then: >-
          --speculative-config '{{"method": "mtp", "num_speculative_tokens": {draft_tokens}}}'

      # The host.
      - when: {cuda_graphs: false}
        then: --compilation-config.cudagraph_mode NONE  # --enforce-eager would stop the fusions too
        else:
          - {when: {graphs_with_prefill: false}, then: --compilation-config.cudagraph_mode FULL_DECODE_ONLY}
          # The preset's 512 only keeps a prediction to what was measured. Larger graphs do no harm.
          - {unless: {largest_graph_tokens: [auto, 512]}, then: "--max-cudagraph-capture-size {largest_graph_tokens}"}
      - {when: {schedules_ahead: false}, then: --no-async-scheduling}
      - {when: {custom_all_reduce: false}, then: --disable-custom-all-reduce}

      # Other servers and nodes.
      - when: {traits: prefill_pool}
        then: >-
          --kv-transfer-config '{{"kv_connector": "NixlConnector", "kv_role": "kv_producer"}}'
      - when: {traits: decode_pool}
        then: >-
          --kv-transfer-config '{{"kv_connector": "NixlConnector", "kv_role": "kv_consumer"}}'
      - when: {traits: [prefill_pool, decode_pool]}
        then:
          - {export: 'VLLM_NIXL_SIDE_CHANNEL_HOST="$NODE_ADDRESS"'}
          - {export: 'VLLM_NIXL_SIDE_CHANNEL_PORT="$TRANSFER_PORT"'}
      - {when: {has_router: true}, then: ['--host "$NODE_ADDRESS"', '--port "$PORT"']}
      - unless: {nodes: 1}
        then:
          - --nnodes {nodes}
          - --node-rank "$NODE_RANK"
          - --master-addr "$FIRST_NODE_ADDRESS"
          - $([ "$NODE_RANK" = 0 ] || echo --headless)

      - include: parts/engine
      - unless: {batch_policy: mixed}
        then: {unmatched: "the batch policy {batch_policy}"}
      - unless: {preemption: newest}
        then: {unmatched: "preemption by {preemption}"}
      - {when: {streams_cache: true, traits: prefill_pool}, unmatched: a cache that is sent chunk by chunk}
      - {unless: {reserved_output: 0}, unmatched: room reserved for future output}
