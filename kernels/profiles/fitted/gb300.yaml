# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/gb300.yaml
kernels:
  cudnn_forward:
    source: cudnn on GB300 (cudnn-fe-2026)
    basis: interpolated
    coefficients:
      efficiency: 0.999
      launch_s: 3.521e-06
      softmax_dims: 74.81
      wide_heads: 0.008146
      widest_heads: 0.65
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
    coefficients:
      efficiency: 0.8826
      launch_s: 2.775e-05
      softmax_dims: 124.5
      wide_heads: 0.1973
      widest_heads: 0.65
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
    coefficients:
      efficiency: 0.9999
      launch_s: 1.134e-05
      softmax_dims: 196.5
      wide_heads: 0.04996
      widest_heads: 0.8357
      tile_depth: 5.372
      edge_depth: 83.38
      last_wave: 0.5701
      straggler: 0.977
      key_splitting: 0.1637
      extra_passes: 2.276
      burst_gain: 0.2851
      burst_s: 0.009307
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
    coefficients:
      efficiency: 0.9996
      launch_s: 7.377e-06
      softmax_dims: 72.52
      wide_heads: 0.004837
      widest_heads: 0.65
      tile_depth: 107.4
      edge_depth: 574
      last_wave: 0.7453
      straggler: 0.09265
      key_splitting: 0.3
      extra_passes: 0.1531
      burst_gain: 0.09065
      burst_s: 0.004067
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
    coefficients:
      efficiency: 0.9992
      launch_s: 0.0001418
      softmax_dims: 160.7
      wide_heads: 0.006017
      widest_heads: 0.65
      tile_depth: 41.06
      edge_depth: 224.4
      last_wave: 0.6898
      straggler: 0.3175
      key_splitting: 0.01
      extra_passes: 0.1018
      burst_gain: 0.05111
      burst_s: 0.002455
    range:
      all_heads: [128, 256]
      q_len: [2048, 32768]
      kv_len: [2048, 32768]
      dim_qk: [128, 192]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  gemm:
    source: torch on GB300 (aic-sglang0.5.14)
    basis: interpolated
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
    coefficients:
      efficiency: 0.6474
      launch_s: 5.745e-06
      bandwidth_efficiency: 0.8415
      serial_share: 0.7688
      tile_depth: 465.6
      small_tiles: 0.05039
      last_wave: 0.3017
      extra_passes: 3.173
      burst_gain: 0.2829
      burst_s: 0.002359
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp4:
    source: cutedsl+quant on GB300 (aic-sglang0.5.14); cutedsl+quant on GB300 (aic-vllm0.24.0)
    basis: interpolated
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
    coefficients:
      bandwidth_efficiency: 0.7943
      launch_s: 2.41e-06
    range:
      bytes: [0, 0]
  decode:
    source: trtllm-gen on GB300 (aic-sglang0.5.14); trtllm-gen on GB300 (aic-vllm0.24.0)
    basis: interpolated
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
    coefficients:
      bandwidth_efficiency: 0.9158
      grouping_slowdown: 0.05
      launch_s: 4.745e-06
      serial_share: 0.1015
      piece_s: 1.969e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 18874368]
      backward: [0, 0]
  experts_fp8:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8626
      grouping_slowdown: 0.05
      launch_s: 9.083e-06
      serial_share: 0.1194
      piece_s: 1.023e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 22020096]
      backward: [0, 0]
  experts_fp4:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8489
      grouping_slowdown: 0.479
      launch_s: 5.284e-06
      serial_share: 0.3778
      piece_s: 5.534e-08
      fusion: 0.3469
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 1024]
      weights_per_product: [2359296, 22020096]
      backward: [0, 0]
  experts_a16:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9533
      grouping_slowdown: 0.01709
      launch_s: 6.8e-06
      serial_share: 0.733
      piece_s: 6.989e-08
      fusion: 0.9323
      gradient_bytes: 8
      widening_s: 1.514e-11
    range:
      experts: [1, 128]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 12441600]
      backward: [0, 0]
  experts_a8:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8331
      grouping_slowdown: 0.0786
      launch_s: 6.204e-06
      serial_share: 0.5204
      piece_s: 7.967e-08
      fusion: 0.02327
      gradient_bytes: 8
      widening_s: 1.5e-11
    range:
      experts: [1, 384]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 33030144]
      backward: [0, 0]
  fused_experts:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9287
      grouping_slowdown: 0.8012
      launch_s: 5.353e-06
      serial_share: 0.3755
      piece_s: 1.172e-07
      fusion: 0.02666
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 1024]
      weights_per_product: [589824, 18874368]
      backward: [0, 0]
  fused_experts_fp8:
    source: flashinfer_trtllm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9758
      grouping_slowdown: 4.238
      launch_s: 1.031e-05
      serial_share: 0.6744
      piece_s: 9.615e-09
      fusion: 0.4857
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 1024]
      weights_per_product: [589824, 22020096]
      backward: [0, 0]
  delta_chunked:
    source: sglang on GB300 (aic-sglang0.5.14); sglang on GB300 (aic-sglang0.5.16)
    basis: interpolated
    coefficients:
      launch_s: 3.514e-05
      piece_s: 1.36e-06
      bandwidth_efficiency: 0.3496
    range:
      all_heads: [4, 1536]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [0, 1]
  gated_delta_fused:
    source: flashinfer on GB300 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 1.783e-06
      piece_s: 2.34e-06
      tile_depth: 451.9
      last_wave: 0.9812
    range:
      all_heads: [4, 1024]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [0, 0]
  kda_fused:
    source: flashkda on GB300 (aic-vllm0.1.dev19262)
    basis: interpolated
    coefficients:
      launch_s: 2.41e-05
      piece_s: 3.491e-06
      bandwidth_efficiency: 0.6579
      last_wave: 0.6834
    range:
      all_heads: [12, 1536]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [1, 1]
  delta_decode:
    source: vllm on GB300 (aic-vllm0.1.dev19262); vllm on GB300 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 3.802e-06
      bandwidth_efficiency: 0.8152
    range:
      all_heads: [4, 49152]
      length: [1, 1]
      state: [16384, 16384]
      channel_decay: [0, 1]
  index_scores:
    source: deepgemm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 2.429e-06
      efficiency: 0.4086
      tile_depth: 884
    range:
      queries: [512, 16384]
      keys: [64, 1048320]
      width: [4096, 8192]
      bits: [8, 8]
  index_decode:
    source: deepgemm on GB300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.935e-06
      bandwidth_efficiency: 0.8189
    range:
      queries: [1, 1]
      keys: [128, 262144]
      width: [8192, 8192]
      bits: [8, 8]
  index_top_k:
    source: sgl on GB300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.739e-06
      bandwidth_efficiency: 0.3906
      piece_s: 1.835e-07
      tile_depth: 6440
    range:
      rows: [1, 16384]
      keys: [2049, 1048576]
  sparse_attention:
    source: flashmla on GB300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.234e-07
      efficiency: 0.6233
      tile_depth: 100
    range:
      queries: [512, 16384]
      keys: [2048, 2048]
      heads_per_kv_head: [128, 128]
      dim_qk: [576, 576]
