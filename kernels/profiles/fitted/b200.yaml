# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/b200.yaml
kernels:
  cudnn_forward:
    source: cudnn on B200 (cudnn-fe-2025)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.8746
      launch_s: 7.578e-06
      softmax_dims: 98.75
      wide_heads: 0.0132
      tile_depth: 144.2
      edge_depth: 491
      last_wave: 0.8515
      straggler: 0.1943
      key_splitting: 0.3
      extra_passes: 0.692
      burst_gain: 0.03398
      burst_s: 0.00205
    range:
      all_heads: [128, 128]
      q_len: [8192, 131072]
      kv_len: [8192, 131072]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [1, 1]
      window: [0, 0]
  cudnn_backward:
    source: cudnn on B200 (cudnn-fe-2025)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.7265
      launch_s: 3.458e-05
      softmax_dims: 124.5
      wide_heads: 0.2213
      tile_depth: 493.3
      edge_depth: 58.85
      last_wave: 0.73
      straggler: 0.1776
      key_splitting: 0.01
      extra_passes: 0.2314
      burst_gain: 0.03643
      burst_s: 0.001923
    range:
      all_heads: [128, 128]
      q_len: [8192, 131072]
      kv_len: [8192, 131072]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [1, 1]
      window: [0, 0]
  fa2_forward:
    source: fa2 on B200 (cudnn-fe-2025)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.2761
      launch_s: 7.578e-06
      softmax_dims: 98.71
      wide_heads: 0.0132
      tile_depth: 127.2
      edge_depth: 318.7
      last_wave: 0.8509
      straggler: 0.1909
      key_splitting: 0.3
      extra_passes: 0.5813
      burst_gain: 0.03879
      burst_s: 0.001972
    range:
      all_heads: [128, 128]
      q_len: [8192, 131072]
      kv_len: [8192, 131072]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [1, 1]
      window: [0, 0]
  fa2_backward:
    source: fa2 on B200 (cudnn-fe-2025)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.234
      launch_s: 3.458e-05
      softmax_dims: 125.2
      wide_heads: 0.2213
      tile_depth: 364.3
      edge_depth: 56.09
      last_wave: 0.7288
      straggler: 0.1747
      key_splitting: 0.01
      extra_passes: 0.2289
      burst_gain: 0.03995
      burst_s: 0.002
    range:
      all_heads: [128, 128]
      q_len: [8192, 131072]
      kv_len: [8192, 131072]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [1, 1]
      window: [0, 0]
  gemm:
    source: torch on B200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.6075
      launch_s: 2.569e-06
      bandwidth_efficiency: 0.8195
      serial_share: 0.3393
      tile_depth: 69.52
      small_tiles: 0.02083
      last_wave: 0.3322
      extra_passes: 0.3873
      burst_gain: 0.2141
      burst_s: 0.00225
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp8:
    source: deepgemm+quant on B200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.617
      launch_s: 1.618e-05
      bandwidth_efficiency: 0.6867
      serial_share: 0.6829
      tile_depth: 545.4
      small_tiles: 0.008175
      last_wave: 0.1656
      extra_passes: 3.299
      burst_gain: 0.2964
      burst_s: 0.001207
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.8195
      launch_s: 2.569e-06
    range:
      bytes: [0, 0]
  decode:
    source: trtllm-gen on B200 (aic-sglang0.5.14); trtllm-gen on B200 (aic-vllm0.24.0)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9635
      efficiency: 0.2475
      launch_s: 9.18e-06
      serial_share: 0.6238
      saturating_heads: 5.948
      split_keys: 73290
      piece_s: 1.18e-06
      fp8_slowdown: 0.01855
    range:
      all_kv_heads: [1, 16384]
      kv_len: [16, 131072]
      heads_per_kv_head: [1, 64]
      dim_qk: [64, 256]
      fp8: [0, 1]
  mla_decode:
    source: trtllm on B200 (aic-trtllm1.3.0rc20)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.7331
      efficiency: 0.7727
      launch_s: 1.046e-05
      serial_share: 0.03923
      saturating_heads: 11.65
      split_keys: 16210
      piece_s: 4.485e-06
      fp8_slowdown: 0.2
    range:
      all_kv_heads: [1, 1024]
      kv_len: [16, 131072]
      heads_per_kv_head: [4, 128]
      dim_qk: [576, 576]
      fp8: [0, 0]
  experts:
    source: flashinfer_trtllm on B200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.949
      grouping_slowdown: 0.05
      launch_s: 5.198e-06
      serial_share: 0.2783
      piece_s: 1.684e-07
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  experts_fp8:
    source: flashinfer_trtllm on B200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.8999
      grouping_slowdown: 0.05
      launch_s: 1.147e-05
      serial_share: 0.05077
      piece_s: 8.592e-08
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  mamba2_forward:
    source: trtllm on B200 (aic-trtllm1.3.0rc15)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.1129
      launch_s: 2.329e-05
      piece_s: 1e-06
    range:
      all_channels: [4096, 1048576]
      length: [1, 32768]
      state: [128, 128]
      chunk: [128, 128]
