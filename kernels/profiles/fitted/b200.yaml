# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/b200.yaml
kernels:
  cudnn_forward:
    source: cudnn on B200 (cudnn-fe-2025)
    basis: interpolated
    coefficients:
      efficiency: 0.8746
      launch_s: 7.578e-06
      softmax_dims: 98.75
      wide_heads: 0.0132
      widest_heads: 0.65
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
    coefficients:
      efficiency: 0.7265
      launch_s: 3.458e-05
      softmax_dims: 124.5
      wide_heads: 0.2213
      widest_heads: 0.65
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
    coefficients:
      efficiency: 0.2761
      launch_s: 7.578e-06
      softmax_dims: 98.71
      wide_heads: 0.0132
      widest_heads: 0.65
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
    coefficients:
      efficiency: 0.234
      launch_s: 3.458e-05
      softmax_dims: 125.2
      wide_heads: 0.2213
      widest_heads: 0.65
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
  fa3_forward:
    source: fa3 as trtllm-gen on B200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      efficiency: 1
      launch_s: 9.252e-06
      softmax_dims: 225.6
      wide_heads: 0.02423
      widest_heads: 0.6365
      tile_depth: 358.3
      edge_depth: 56.26
      last_wave: 0.8749
      straggler: 1.399
      key_splitting: 0.21
      extra_passes: 1.578
      burst_gain: 0.2947
      burst_s: 0.009785
    range:
      all_heads: [1, 16384]
      q_len: [16, 16384]
      kv_len: [16, 16384]
      dim_qk: [64, 512]
      dim_v: [64, 512]
      causal: [1, 1]
      window: [0, 128]
  gemm:
    source: torch on B200 (aic-sglang0.5.14)
    basis: interpolated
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
    source: deepgemm+quant on B200 (aic-sglang0.5.14); deepgemm+quant on B200 (aic-trtllm1.3.0rc20)
    basis: interpolated
    coefficients:
      efficiency: 0.583
      launch_s: 6.19e-06
      bandwidth_efficiency: 0.8563
      serial_share: 0.6801
      tile_depth: 368.9
      small_tiles: 0.0145
      last_wave: 0.7491
      extra_passes: 3.281
      burst_gain: 0.2934
      burst_s: 0.001797
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp4:
    source: cutedsl+quant on B200 (aic-sglang0.5.14); cutedsl+quant on B200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      efficiency: 0.4396
      launch_s: 6.401e-06
      bandwidth_efficiency: 0.6703
      serial_share: 0.3928
      tile_depth: 365
      small_tiles: 0.907
      last_wave: 0.3597
      extra_passes: 3.235
      burst_gain: 0.2856
      burst_s: 0.001597
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    coefficients:
      bandwidth_efficiency: 0.8195
      launch_s: 2.569e-06
    range:
      bytes: [0, 0]
  decode:
    source: trtllm-gen on B200 (aic-sglang0.5.14); trtllm-gen on B200 (aic-vllm0.24.0)
    basis: interpolated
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
    source: trtllm on B200 (aic-trtllm1.3.0rc20); trtllm on B300 (aic-trtllm1.3.0rc20)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.7348
      efficiency: 0.9478
      launch_s: 1.042e-05
      serial_share: 0.08103
      saturating_heads: 6.913
      split_keys: 19090
      piece_s: 4.775e-06
      fp8_slowdown: 0.002649
      fp8_products: 0.4552
    range:
      all_kv_heads: [1, 1024]
      kv_len: [16, 131072]
      heads_per_kv_head: [4, 128]
      dim_qk: [576, 576]
      fp8: [0, 1]
  experts:
    source: flashinfer_trtllm on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.949
      grouping_slowdown: 0.05
      launch_s: 5.198e-06
      serial_share: 0.2783
      piece_s: 1.684e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  experts_fp8:
    source: flashinfer_trtllm on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8972
      grouping_slowdown: 0.05
      launch_s: 1.104e-05
      serial_share: 0.0642
      piece_s: 9.448e-08
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  experts_fp4:
    source: flashinfer_trtllm on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9906
      grouping_slowdown: 0.3927
      launch_s: 5.696e-06
      serial_share: 0.5514
      piece_s: 1.972e-08
      fusion: 0.4768
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 1024]
      weights_per_product: [2359296, 22020096]
      backward: [0, 0]
  experts_a16:
    source: flashinfer_trtllm on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9737
      grouping_slowdown: 0.009144
      launch_s: 7.124e-06
      serial_share: 0.8568
      piece_s: 5.716e-08
      fusion: 0.943
      gradient_bytes: 8
      widening_s: 1.504e-11
    range:
      experts: [1, 128]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 12441600]
      backward: [0, 0]
  experts_a8:
    source: flashinfer_trtllm on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9533
      grouping_slowdown: 0.7403
      launch_s: 6.697e-06
      serial_share: 0.9771
      piece_s: 9.707e-08
      fusion: 0.9711
      gradient_bytes: 8
      widening_s: 1.5e-11
    range:
      experts: [1, 384]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 33030144]
      backward: [0, 0]
  fused_experts:
    source: flashinfer_trtllm on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.963
      grouping_slowdown: 0.5062
      launch_s: 6.597e-06
      serial_share: 0.3777
      piece_s: 1.121e-07
      fusion: 0.02599
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 1024]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  fused_experts_fp8:
    source: flashinfer_trtllm on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9993
      grouping_slowdown: 3.524
      launch_s: 1.459e-05
      serial_share: 0.6362
      piece_s: 1.272e-09
      fusion: 0.3722
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 1024]
      weights_per_product: [589824, 23592960]
      backward: [0, 0]
  mamba2_forward:
    source: trtllm on B200 (aic-trtllm1.3.0rc15)
    basis: interpolated
    coefficients:
      efficiency: 0.1129
      launch_s: 2.329e-05
      piece_s: 1e-06
    range:
      all_channels: [4096, 1048576]
      length: [1, 32768]
      state: [128, 128]
      chunk: [128, 128]
  delta_chunked:
    source: sglang on B200 (aic-sglang0.5.14); sglang on B200 (aic-sglang0.5.16)
    basis: interpolated
    coefficients:
      launch_s: 2.397e-05
      piece_s: 1.568e-06
      bandwidth_efficiency: 0.4271
    range:
      all_heads: [8, 4096]
      length: [2, 32768]
      state: [16384, 16384]
      channel_decay: [0, 1]
  gated_delta_fused:
    source: flashinfer on B200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 1.742e-06
      piece_s: 2.449e-06
      tile_depth: 445.3
      last_wave: 0.9934
    range:
      all_heads: [4, 1024]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [0, 0]
  kda_fused:
    source: flashkda on B200 (aic-vllm0.1.dev19262)
    basis: interpolated
    coefficients:
      launch_s: 2.376e-05
      piece_s: 3.705e-06
      bandwidth_efficiency: 0.6133
      last_wave: 0.6519
    range:
      all_heads: [12, 1536]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [1, 1]
  delta_decode:
    source: vllm on B200 (aic-vllm0.1.dev19262); vllm on B200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 3.671e-06
      bandwidth_efficiency: 0.8194
    range:
      all_heads: [4, 49152]
      length: [1, 1]
      state: [16384, 16384]
      channel_decay: [0, 1]
  index_scores:
    source: deepgemm on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 2.916e-06
      efficiency: 0.3797
      tile_depth: 605.4
    range:
      queries: [512, 16384]
      keys: [64, 1048320]
      width: [4096, 8192]
      bits: [8, 8]
  index_decode:
    source: deepgemm on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.759e-06
      bandwidth_efficiency: 0.8333
    range:
      queries: [1, 1]
      keys: [128, 262144]
      width: [8192, 8192]
      bits: [8, 8]
  index_top_k:
    source: sgl on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.41e-06
      bandwidth_efficiency: 0.3655
      piece_s: 1.913e-07
      tile_depth: 6087
    range:
      rows: [1, 16384]
      keys: [2049, 1048576]
  sparse_attention:
    source: flashmla on B200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 1.397e-07
      efficiency: 0.5469
      tile_depth: 99.98
    range:
      queries: [512, 16384]
      keys: [2048, 2048]
      heads_per_kv_head: [128, 128]
      dim_qk: [576, 576]
