# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/gb200.yaml
kernels:
  cudnn_forward:
    source: cudnn on GB200 (cudnn-fe-2026)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.9297
      launch_s: 7.578e-06
      softmax_dims: 97.62
      wide_heads: 0.0132
      tile_depth: 122.1
      edge_depth: 288.5
      last_wave: 0.8508
      straggler: 0.1896
      key_splitting: 0.3
      extra_passes: 0.5735
      burst_gain: 0.07082
      burst_s: 0.005213
    range:
      all_heads: [32, 256]
      q_len: [2048, 75600]
      kv_len: [2048, 75600]
      dim_qk: [64, 256]
      dim_v: [64, 256]
      causal: [0, 1]
      window: [0, 128]
  cudnn_backward:
    source: cudnn on GB200 (cudnn-fe-2026)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.7704
      launch_s: 3.458e-05
      softmax_dims: 124.2
      wide_heads: 0.2213
      tile_depth: 466.3
      edge_depth: 58.42
      last_wave: 0.7287
      straggler: 0.1773
      key_splitting: 0.01
      extra_passes: 0.2307
      burst_gain: 0.2508
      burst_s: 0.008319
    range:
      all_heads: [32, 256]
      q_len: [2048, 75600]
      kv_len: [2048, 75600]
      dim_qk: [64, 192]
      dim_v: [64, 128]
      causal: [0, 1]
      window: [0, 128]
  gemm:
    source: torch on GB200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.5794
      launch_s: 3.493e-06
      bandwidth_efficiency: 0.7711
      serial_share: 0.255
      tile_depth: 21.92
      small_tiles: 0.01453
      last_wave: 0.2082
      extra_passes: 0.01068
      burst_gain: 0.2614
      burst_s: 0.001515
    range:
      m: [1, 32768]
      n: [1536, 16384]
      k: [1536, 16384]
      batch: [1, 1]
  gemm_fp8:
    source: deepgemm+quant on GB200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.6049
      launch_s: 1.392e-05
      bandwidth_efficiency: 0.4912
      serial_share: 0.5327
      tile_depth: 75.12
      small_tiles: 0.07954
      last_wave: 0.1853
      extra_passes: 3.004
      burst_gain: 0.2326
      burst_s: 0.001147
    range:
      m: [1, 32768]
      n: [1536, 16384]
      k: [1536, 16384]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.7711
      launch_s: 3.493e-06
    range:
      bytes: [0, 0]
  decode:
    source: trtllm-gen on GB200 (aic-sglang0.5.14); trtllm-gen on GB200 (aic-vllm0.24.0)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9636
      efficiency: 0.1798
      launch_s: 1.044e-05
      serial_share: 0.3984
      saturating_heads: 4.618
      split_keys: 98320
      piece_s: 1.096e-06
      fp8_slowdown: 0.1147
    range:
      all_kv_heads: [1, 16384]
      kv_len: [16, 131072]
      heads_per_kv_head: [1, 64]
      dim_qk: [64, 256]
      fp8: [0, 1]
  mla_decode:
    source: trtllm on GB200 (aic-trtllm1.3.0rc20)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.7222
      efficiency: 0.75
      launch_s: 1.083e-05
      serial_share: 0.0505
      saturating_heads: 10.71
      split_keys: 18380
      piece_s: 4.527e-06
      fp8_slowdown: 0.2
    range:
      all_kv_heads: [1, 1024]
      kv_len: [16, 131072]
      heads_per_kv_head: [4, 128]
      dim_qk: [576, 576]
      fp8: [0, 0]
  experts:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9552
      grouping_slowdown: 0.05
      launch_s: 4.984e-06
      serial_share: 0.3569
      piece_s: 1.553e-07
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  experts_fp8:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.8987
      grouping_slowdown: 0.05
      launch_s: 1.132e-05
      serial_share: 0.2135
      piece_s: 6.755e-08
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
