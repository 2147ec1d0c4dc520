# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/gb200.yaml
kernels:
  cudnn_forward:
    source: cudnn on GB200 (cudnn-fe-2026)
    basis: interpolated
    coefficients:
      efficiency: 0.9297
      launch_s: 7.578e-06
      softmax_dims: 97.62
      wide_heads: 0.0132
      widest_heads: 0.65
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
    coefficients:
      efficiency: 0.7704
      launch_s: 3.458e-05
      softmax_dims: 124.2
      wide_heads: 0.2213
      widest_heads: 0.65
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
    coefficients:
      efficiency: 1
      launch_s: 1.03e-05
      softmax_dims: 284.3
      wide_heads: 0.01644
      widest_heads: 0.7756
      tile_depth: 204.8
      edge_depth: 204.8
      last_wave: 0.376
      straggler: 1.309
      key_splitting: 0.5377
      extra_passes: 1.128
      burst_gain: 0.2956
      burst_s: 0.00968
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
    coefficients:
      efficiency: 0.9993
      launch_s: 9.123e-06
      softmax_dims: 158.4
      wide_heads: 0.005296
      widest_heads: 0.65
      tile_depth: 185.2
      edge_depth: 347.7
      last_wave: 0.7861
      straggler: 0.1023
      key_splitting: 0.3
      extra_passes: 0.1226
      burst_gain: 0.1031
      burst_s: 0.005188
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
    coefficients:
      efficiency: 0.9983
      launch_s: 0.0001539
      softmax_dims: 238.1
      wide_heads: 0.01016
      widest_heads: 0.65
      tile_depth: 43.78
      edge_depth: 248.9
      last_wave: 0.684
      straggler: 0.3827
      key_splitting: 0.01
      extra_passes: 0.1177
      burst_gain: 0.1344
      burst_s: 0.005048
    range:
      all_heads: [128, 256]
      q_len: [2048, 32768]
      kv_len: [2048, 32768]
      dim_qk: [128, 192]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  gemm:
    source: torch on GB200 (aic-sglang0.5.14)
    basis: interpolated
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
    coefficients:
      efficiency: 0.5691
      launch_s: 5.862e-06
      bandwidth_efficiency: 0.8628
      serial_share: 0.7771
      tile_depth: 392.6
      small_tiles: 0.05999
      last_wave: 0.2714
      extra_passes: 3.513
      burst_gain: 0.28
      burst_s: 0.002121
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp4:
    source: cutedsl+quant on GB200 (aic-sglang0.5.14); cutedsl+quant on GB200 (aic-vllm0.24.0)
    basis: interpolated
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
    coefficients:
      bandwidth_efficiency: 0.7711
      launch_s: 3.493e-06
    range:
      bytes: [0, 0]
  decode:
    source: trtllm-gen on GB200 (aic-sglang0.5.14); trtllm-gen on GB200 (aic-vllm0.24.0)
    basis: interpolated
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
    coefficients:
      bandwidth_efficiency: 0.9552
      grouping_slowdown: 0.05
      launch_s: 4.984e-06
      serial_share: 0.3569
      piece_s: 1.553e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  experts_fp8:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.895
      grouping_slowdown: 0.05
      launch_s: 1.081e-05
      serial_share: 0.3458
      piece_s: 6.278e-08
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  experts_fp4:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8897
      grouping_slowdown: 0.364
      launch_s: 5.591e-06
      serial_share: 0.4475
      piece_s: 4.939e-08
      fusion: 0.3093
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 1024]
      weights_per_product: [2359296, 22020096]
      backward: [0, 0]
  experts_a16:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.953
      grouping_slowdown: 0.01636
      launch_s: 7.017e-06
      serial_share: 0.7507
      piece_s: 6.504e-08
      fusion: 0.9206
      gradient_bytes: 8
      widening_s: 1.514e-11
    range:
      experts: [1, 128]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 12441600]
      backward: [0, 0]
  experts_a8:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9603
      grouping_slowdown: 0.7164
      launch_s: 6.728e-06
      serial_share: 0.9337
      piece_s: 8.821e-08
      fusion: 0.8297
      gradient_bytes: 8
      widening_s: 1.5e-11
    range:
      experts: [1, 384]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 33030144]
      backward: [0, 0]
  fused_experts:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9691
      grouping_slowdown: 0.6122
      launch_s: 6.268e-06
      serial_share: 0.4498
      piece_s: 1.209e-07
      fusion: 0.01534
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 1024]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  fused_experts_fp8:
    source: flashinfer_trtllm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.999
      grouping_slowdown: 2.883
      launch_s: 1.435e-05
      serial_share: 0.5917
      piece_s: 3.766e-09
      fusion: 0.1803
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 1024]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  delta_chunked:
    source: sglang on GB200 (aic-sglang0.5.14); sglang on GB200 (aic-sglang0.5.16)
    basis: interpolated
    coefficients:
      launch_s: 2.28e-05
      piece_s: 1.473e-06
      bandwidth_efficiency: 0.3289
    range:
      all_heads: [8, 4096]
      length: [2, 32768]
      state: [16384, 16384]
      channel_decay: [0, 1]
  gated_delta_fused:
    source: flashinfer on GB200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 1.027e-06
      piece_s: 2.286e-06
      tile_depth: 473.6
      last_wave: 0.9861
    range:
      all_heads: [4, 1024]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [0, 0]
  kda_fused:
    source: flashkda on GB200 (aic-vllm0.1.dev19262)
    basis: interpolated
    coefficients:
      launch_s: 2.483e-05
      piece_s: 3.543e-06
      bandwidth_efficiency: 0.6298
      last_wave: 0.6906
    range:
      all_heads: [12, 1536]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [1, 1]
  delta_decode:
    source: vllm on GB200 (aic-vllm0.1.dev19262); vllm on GB200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 3.864e-06
      bandwidth_efficiency: 0.8198
    range:
      all_heads: [4, 49152]
      length: [1, 1]
      state: [16384, 16384]
      channel_decay: [0, 1]
  index_scores:
    source: deepgemm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 2.608e-06
      efficiency: 0.3667
      tile_depth: 670.8
    range:
      queries: [512, 16384]
      keys: [64, 1048320]
      width: [4096, 8192]
      bits: [8, 8]
  index_decode:
    source: deepgemm on GB200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.998e-06
      bandwidth_efficiency: 0.818
    range:
      queries: [1, 1]
      keys: [128, 262144]
      width: [8192, 8192]
      bits: [8, 8]
  index_top_k:
    source: sgl on GB200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.744e-06
      bandwidth_efficiency: 0.3845
      piece_s: 1.878e-07
      tile_depth: 6454
    range:
      rows: [1, 16384]
      keys: [2049, 1048576]
  sparse_attention:
    source: flashmla on GB200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.731e-07
      efficiency: 0.5103
      tile_depth: 100
    range:
      queries: [512, 16384]
      keys: [2048, 2048]
      heads_per_kv_head: [128, 128]
      dim_qk: [576, 576]
