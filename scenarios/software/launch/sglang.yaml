# Flags of SGLang 1.0.1 (srt/arg_groups/fields/) and sglang-router 0.3.2. docs/extending.md explains these rules.
framework: SGLang 1.0.1
inference: true
rules:
  - when: {command: router}
    then:
      - python -m sglang_router.launch_router
      - when: {traits: one_pool}
        then: --worker-urls $SERVER_URLS
        else: [--pd-disaggregation, '--prefill "$PREFILL_URL" "$TRANSFER_PORT"', '--decode "$DECODE_URL"']
      # Any imbalance sends a request to the server that has the fewest.
      - [--policy cache_aware, --balance-abs-threshold 0, --balance-rel-threshold 1]
    else:
      - python -m sglang.launch_server
      - --model-path "$MODEL"

      # The layout. Its tensor group is a whole stage, which the other degrees divide.
      - --tp-size {stage_gpus}
      - unless: {schedulers: 1}
        then:
          - --attn-dp-size {schedulers}
          - --enable-dp-lm-head
          - {unless: {traits: prefill_pool}, then: --load-balance-method total_requests}
      - unless: {ring: 1}
        then:
          - --enable-prefill-cp
          - --attn-cp-size {ring}
          - {when: {tokens: striped}, then: --cp-strategy interleave, else: --cp-strategy zigzag}
      - when: {traits: [data_parallel_attention, ring], pattern: F}
        then:
          when: {tensor: 1}
          then: --moe-dense-tp-size 1
          else: {unmatched: "dense FFNs that are split {tensor} ways, and not over the whole stage"}
      - {unless: {cache_shards: 1}, then: "--dcp-size {cache_shards}"}
      - unless: {pipeline: 1}
        then: ["--pp-size {pipeline}", {export: "SGLANG_PP_LAYER_PARTITION={stage_layers}"}]
      - unless: {expert: 1}
        then:
          - --ep-size {expert}
          - when: {dispatcher: deepep}
            then:
              - --moe-a2a-backend deepep
              - {when: {traits: prefill_pool}, then: --deepep-mode normal}
              - {when: {traits: decode_pool}, then: --deepep-mode low_latency}
              - unless: {traits: prefill_pool}
                then:
                  when: {fits_deepep: true}
                  then: {export: "SGLANG_DEEPEP_NUM_MAX_DISPATCH_TOKENS_PER_RANK={deepep_tokens}"}
                  else: {unmatched: "over 1,024 decoded tokens on a GPU, which its DeepEP does not allow"}
          - {when: {overlap_dispatch: true}, then: --enable-two-batch-overlap}

      # Kernels and types.
      - {when: {traits: amd}, export: SGLANG_USE_AITER=1}
      - {when: {precision: fp16}, then: --dtype float16}
      - {when: {weights: quantized}, then: "--quantization {precision}"}
      - when: {kv_cache: fp8}
        then: --kv-cache-dtype fp8_e4m3
        else:
          # These would default to fp8.
          unless: {stored_kv_cache: fp8, traits: [sparse_attention, compressed_attention]}
          else: --kv-cache-dtype bfloat16

      # Limits. Its data ranks divide the chunk and the requests.
      - --context-length {longest_tokens}
      - --chunked-prefill-size {server_token_budget}
      - --max-running-requests {server_sequences}
      - --mem-fraction-static {static_fraction}
      - {when: {traits: amd}, export: SGLANG_AITER_HONOR_EXPLICIT_MEM_FRACTION=1}
      - {unless: {block_tokens: 1}, then: "--page-size {block_tokens}"}
      - {when: {batch_policy: mixed}, then: --enable-mixed-chunk}
      - {unless: {reserved_output: 0.7}, export: "SGLANG_INIT_NEW_TOKEN_RATIO={reserved_output}"}
      - unless: {draft_tokens: 0}
        then:
          - --speculative-algorithm EAGLE
          - --speculative-num-steps {draft_tokens}
          - --speculative-eagle-topk 1
          - --speculative-num-draft-tokens {checked_tokens}
          - {when: {traits: one_pool}, unless: {pipeline: 1}, export: SGLANG_ENABLE_PP_SPEC=1}

      # The host.
      - when: {graph_sequences: 0}
        then: --cuda-graph-backend-decode disabled
        else: --cuda-graph-max-bs-decode {graph_sequences}
      # The preset leaves out the graphs of prompts only to keep a prediction to what was measured.
      - when: {cuda_graphs: false}
        then: --cuda-graph-backend-prefill disabled
        else:
          unless: {largest_graph_tokens: auto, prefill_graph_tokens: 0}
          then: --cuda-graph-max-bs-prefill {prefill_graph_tokens}
      - {when: {schedules_ahead: false}, then: --disable-overlap-schedule}
      - {when: {custom_all_reduce: false}, then: --disable-custom-all-reduce}

      # Other servers and nodes.
      - when: {traits: prefill_pool}
        then: [--disaggregation-mode prefill, '--disaggregation-bootstrap-port "$TRANSFER_PORT"']
      - {when: {traits: decode_pool}, then: --disaggregation-mode decode}
      - {when: {has_router: true}, then: ['--host "$NODE_ADDRESS"', '--port "$PORT"']}
      - unless: {nodes: 1}
        then: ["--nnodes {nodes}", '--node-rank "$NODE_RANK"', '--dist-init-addr "$FIRST_NODE_ADDRESS:20000"']

      - include: parts/engine
      - unless: {preemption: least_output}
        then: {unmatched: "preemption of the {preemption} request"}
      - {when: {streams_cache: false, traits: prefill_pool}, unmatched: a cache that is sent only after its last chunk}
      # It divides the cache between the kinds of layer at the start.
      - {when: {traits: sliding_window}, unmatched: a --swa-full-tokens-ratio that suits the requests' lengths}
      - {when: {traits: [mamba, linear_attention]}, unmatched: a --mamba-full-memory-ratio that suits the requests' lengths}
