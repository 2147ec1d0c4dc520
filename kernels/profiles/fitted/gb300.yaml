# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/gb300.yaml
kernels:
  cudnn_forward:
    source: cudnn on GB300 (cudnn-fe-2026)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.999
      launch_s: 3.521e-06
      softmax_dims: 74.81
      wide_heads: 0.008146
      tile_depth: 80.59
      edge_depth: 439.3
      last_wave: 0.8513
      straggler: 0.0773
      key_splitting: 0.3
      extra_passes: 0.3327
      burst_gain: 0.09094
      burst_s: 0.005352
    range:
      all_heads: [32, 256]
      q_len: [2048, 75600]
      kv_len: [2048, 75600]
      dim_qk: [64, 256]
      dim_v: [64, 256]
      causal: [0, 1]
      window: [0, 128]
  cudnn_backward:
    source: cudnn on GB300 (cudnn-fe-2026)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.8826
      launch_s: 2.775e-05
      softmax_dims: 124.5
      wide_heads: 0.1973
      tile_depth: 520.9
      edge_depth: 31.95
      last_wave: 0.7495
      straggler: 0.1328
      key_splitting: 0.01
      extra_passes: 0.2842
      burst_gain: 0.1754
      burst_s: 0.007421
    range:
      all_heads: [32, 256]
      q_len: [2048, 75600]
      kv_len: [2048, 75600]
      dim_qk: [64, 192]
      dim_v: [64, 128]
      causal: [0, 1]
      window: [0, 128]
  fa3_forward:
    source: fa3 as trtllm-gen on GB300 (aic-vllm0.24.0)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.9999
      launch_s: 1.071e-05
      softmax_dims: 175.3
      wide_heads: 0.2016
      tile_depth: 6.75
      edge_depth: 96.78
      last_wave: 0.6244
      straggler: 1.41
      key_splitting: 0.03631
      extra_passes: 2.516
      burst_gain: 0.2796
      burst_s: 0.009113
    range:
      all_heads: [1, 1024]
      q_len: [64, 16384]
      kv_len: [64, 16384]
      dim_qk: [64, 512]
      dim_v: [64, 512]
      causal: [1, 1]
      window: [0, 1024]
  cudnn_fp8_forward:
    source: cudnn on GB300 (cudnn-fe-2026)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.9995
      launch_s: 7.371e-06
      softmax_dims: 72.49
      wide_heads: 0.004837
      tile_depth: 107.5
      edge_depth: 574
      last_wave: 0.745
      straggler: 0.09266
      key_splitting: 0.3
      extra_passes: 0.1531
      burst_gain: 0.09049
      burst_s: 0.004063
    range:
      all_heads: [128, 256]
      q_len: [2048, 32768]
      kv_len: [2048, 32768]
      dim_qk: [64, 192]
      dim_v: [64, 128]
      causal: [0, 1]
      window: [0, 128]
  cudnn_fp8_backward:
    source: cudnn on GB300 (cudnn-fe-2026)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.9995
      launch_s: 9.597e-06
      softmax_dims: 148.8
      wide_heads: 0.006105
      tile_depth: 441.4
      edge_depth: 1030
      last_wave: 0.7784
      straggler: 0.09949
      key_splitting: 0.01
      extra_passes: 0.1617
      burst_gain: 0.1462
      burst_s: 0.005205
    range:
      all_heads: [128, 256]
      q_len: [2048, 32768]
      kv_len: [2048, 32768]
      dim_qk: [64, 192]
      dim_v: [64, 128]
      causal: [0, 1]
      window: [0, 128]
  gemm:
    source: torch on GB300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.6554
      launch_s: 2.41e-06
      bandwidth_efficiency: 0.7943
      serial_share: 0.3067
      tile_depth: 34.9
      small_tiles: 0.05128
      last_wave: 0.1392
      extra_passes: 0.1305
      burst_gain: 0.2441
      burst_s: 0.003009
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp8:
    source: deepgemm+quant on GB300 (aic-sglang0.5.14); deepgemm+quant on GB300 (aic-trtllm1.3.0rc20)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.6679
      launch_s: 1.167e-05
      bandwidth_efficiency: 0.7738
      serial_share: 0.7083
      tile_depth: 524.4
      small_tiles: 0.1184
      last_wave: 0.2317
      extra_passes: 3.029
      burst_gain: 0.2874
      burst_s: 0.001553
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp4:
    source: cutedsl+quant on GB300 (aic-sglang0.5.14); cutedsl+quant on GB300 (aic-vllm0.24.0)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.3152
      launch_s: 6.82e-06
      bandwidth_efficiency: 0.7311
      serial_share: 0.4381
      tile_depth: 293.8
      small_tiles: 0.2061
      last_wave: 0.4712
      extra_passes: 3.291
      burst_gain: 0.2736
      burst_s: 0.002822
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
      bandwidth_efficiency: 0.7943
      launch_s: 2.41e-06
    range:
      bytes: [0, 0]
  decode:
    source: trtllm-gen on GB300 (aic-sglang0.5.14); trtllm-gen on GB300 (aic-vllm0.24.0)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9164
      efficiency: 0.1516
      launch_s: 1.016e-05
      serial_share: 0.4326
      saturating_heads: 4.1
      split_keys: 105100
      piece_s: 3.061e-07
      fp8_slowdown: 0.01968
    range:
      all_kv_heads: [1, 8192]
      kv_len: [128, 131072]
      heads_per_kv_head: [4, 16]
      dim_qk: [64, 256]
      fp8: [0, 1]
  mla_decode:
    source: trtllm on GB300 (aic-trtllm1.3.0rc20)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.7123
      efficiency: 0.8808
      launch_s: 1.086e-05
      serial_share: 0.0613
      saturating_heads: 7.781
      split_keys: 15980
      piece_s: 6.064e-06
      fp8_slowdown: 0.006654
      fp8_products: 0.4441
    range:
      all_kv_heads: [1, 1024]
      kv_len: [128, 131072]
      heads_per_kv_head: [8, 128]
      dim_qk: [576, 576]
      fp8: [0, 1]
  experts:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9158
      grouping_slowdown: 0.05
      launch_s: 4.745e-06
      serial_share: 0.1015
      piece_s: 1.969e-07
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 18874368]
      backward: [0, 0]
  experts_fp8:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.8629
      grouping_slowdown: 0.05
      launch_s: 9.079e-06
      serial_share: 0.1091
      piece_s: 9.97e-08
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 22020096]
      backward: [0, 0]
  experts_fp4:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.8465
      grouping_slowdown: 0.249
      launch_s: 5.35e-06
      serial_share: 0.2432
      piece_s: 5.273e-08
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 1024]
      weights_per_product: [2359296, 22020096]
      backward: [0, 0]
  experts_a16:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9479
      grouping_slowdown: 1.725
      launch_s: 6.617e-06
      serial_share: 0.4465
      piece_s: 2.919e-08
      gradient_bytes: 8
      widening_s: 1.471e-11
    range:
      experts: [1, 128]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 12441600]
      backward: [0, 0]
  experts_a8:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9519
      grouping_slowdown: 0.4892
      launch_s: 6.387e-06
      serial_share: 0.9164
      piece_s: 3.324e-08
      gradient_bytes: 8
      widening_s: 1.8e-11
    range:
      experts: [1, 384]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 33030144]
      backward: [0, 0]
