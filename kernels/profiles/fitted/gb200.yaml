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
  fa3_forward:
    source: fa3 as trtllm-gen on GB200 (aic-vllm0.24.0)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.9999
      launch_s: 9.959e-06
      softmax_dims: 277.3
      wide_heads: 0.04942
      tile_depth: 207.2
      edge_depth: 207.2
      last_wave: 0.7214
      straggler: 1.441
      key_splitting: 0.3711
      extra_passes: 1.144
      burst_gain: 0.2956
      burst_s: 0.009652
    range:
      all_heads: [8, 16384]
      q_len: [16, 16384]
      kv_len: [16, 16384]
      dim_qk: [64, 512]
      dim_v: [64, 512]
      causal: [1, 1]
      window: [0, 0]
  cudnn_fp8_forward:
    source: cudnn on GB200 (cudnn-fe-2026)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.9992
      launch_s: 9.125e-06
      softmax_dims: 158.4
      wide_heads: 0.005298
      tile_depth: 185.7
      edge_depth: 347.4
      last_wave: 0.7861
      straggler: 0.1023
      key_splitting: 0.3
      extra_passes: 0.1228
      burst_gain: 0.1033
      burst_s: 0.005191
    range:
      all_heads: [128, 256]
      q_len: [2048, 32768]
      kv_len: [2048, 32768]
      dim_qk: [64, 192]
      dim_v: [64, 128]
      causal: [0, 1]
      window: [0, 128]
  cudnn_fp8_backward:
    source: cudnn on GB200 (cudnn-fe-2026)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.9993
      launch_s: 5.278e-06
      softmax_dims: 224.1
      wide_heads: 0.009706
      tile_depth: 384.6
      edge_depth: 1050
      last_wave: 0.7708
      straggler: 0.0973
      key_splitting: 0.01
      extra_passes: 0.1809
      burst_gain: 0.1997
      burst_s: 0.006073
    range:
      all_heads: [128, 256]
      q_len: [2048, 32768]
      kv_len: [2048, 32768]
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
    source: deepgemm+quant on GB200 (aic-sglang0.5.14); deepgemm+quant on GB200 (aic-trtllm1.3.0rc20)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.5659
      launch_s: 1.046e-05
      bandwidth_efficiency: 0.9868
      serial_share: 0.9509
      tile_depth: 327
      small_tiles: 0.6223
      last_wave: 0.1872
      extra_passes: 3.322
      burst_gain: 0.2732
      burst_s: 0.0024
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp4:
    source: cutedsl+quant on GB200 (aic-sglang0.5.14); cutedsl+quant on GB200 (aic-vllm0.24.0)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.422
      launch_s: 6.897e-06
      bandwidth_efficiency: 0.7189
      serial_share: 0.3984
      tile_depth: 314
      small_tiles: 0.1654
      last_wave: 0.377
      extra_passes: 3.225
      burst_gain: 0.2895
      burst_s: 0.001562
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
    source: trtllm on GB200 (aic-trtllm1.3.0rc20); trtllm on GB300 (aic-trtllm1.3.0rc20)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.7233
      efficiency: 0.9008
      launch_s: 1.08e-05
      serial_share: 0.08969
      saturating_heads: 8.057
      split_keys: 16110
      piece_s: 4.831e-06
      fp8_slowdown: 0.00777
      fp8_products: 0.4194
    range:
      all_kv_heads: [1, 1024]
      kv_len: [16, 131072]
      heads_per_kv_head: [4, 128]
      dim_qk: [576, 576]
      fp8: [0, 1]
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
      bandwidth_efficiency: 0.9031
      grouping_slowdown: 0.05
      launch_s: 1.082e-05
      serial_share: 0.1173
      piece_s: 5.45e-08
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  experts_fp4:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.8884
      grouping_slowdown: 0.1589
      launch_s: 5.656e-06
      serial_share: 0.3588
      piece_s: 4.431e-08
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 1024]
      weights_per_product: [2359296, 22020096]
      backward: [0, 0]
  experts_a16:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9463
      grouping_slowdown: 1.534
      launch_s: 6.806e-06
      serial_share: 0.5894
      piece_s: 2.49e-08
      gradient_bytes: 8
      widening_s: 1.486e-11
    range:
      experts: [1, 128]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 12441600]
      backward: [0, 0]
  experts_a8:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9931
      grouping_slowdown: 0.4892
      launch_s: 6.642e-06
      serial_share: 0.12
      piece_s: 2.289e-08
      gradient_bytes: 8
      widening_s: 1.8e-11
    range:
      experts: [1, 384]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 33030144]
      backward: [0, 0]
