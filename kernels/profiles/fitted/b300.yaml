# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/b300.yaml
kernels:
  fa3_forward:
    source: fa3 as trtllm-gen on B300 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      efficiency: 0.9999
      launch_s: 1.053e-05
      softmax_dims: 188.8
      wide_heads: 0.0777
      widest_heads: 0.7962
      tile_depth: 5.175
      edge_depth: 123.1
      last_wave: 0.4489
      straggler: 0.9262
      key_splitting: 0.3241
      extra_passes: 2.089
      burst_gain: 0.2863
      burst_s: 0.009279
    range:
      all_heads: [1, 1024]
      q_len: [64, 16384]
      kv_len: [64, 16384]
      dim_qk: [64, 512]
      dim_v: [64, 512]
      causal: [1, 1]
      window: [0, 1024]
  gemm:
    source: trtllm on B300 (aic-trtllm1.3.0rc20)
    basis: interpolated
    coefficients:
      efficiency: 0.6249
      launch_s: 2.185e-06
      bandwidth_efficiency: 0.7948
      serial_share: 0.2978
      tile_depth: 35.56
      small_tiles: 0.06638
      last_wave: 0.2795
      extra_passes: 0.005288
      burst_gain: 0.2112
      burst_s: 0.003784
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp8:
    source: deepgemm+quant on B300 (aic-trtllm1.3.0rc20)
    basis: interpolated
    coefficients:
      efficiency: 0.6616
      launch_s: 5.688e-06
      bandwidth_efficiency: 0.8285
      serial_share: 0.7145
      tile_depth: 456.3
      small_tiles: 0.05514
      last_wave: 0.2416
      extra_passes: 3.126
      burst_gain: 0.2862
      burst_s: 0.00116
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp4:
    source: cutedsl+quant on B300 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      efficiency: 0.3299
      launch_s: 5.879e-06
      bandwidth_efficiency: 0.6949
      serial_share: 0.3948
      tile_depth: 550.7
      small_tiles: 4.848
      last_wave: 0.5248
      extra_passes: 3.17
      burst_gain: 0.267
      burst_s: 0.002067
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    coefficients:
      bandwidth_efficiency: 0.7948
      launch_s: 2.185e-06
    range:
      bytes: [0, 0]
  decode:
    source: trtllm-gen on B300 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.922
      efficiency: 0.1852
      launch_s: 9.161e-06
      serial_share: 0.4205
      saturating_heads: 3.473
      split_keys: 159600
      piece_s: 3.436e-07
      fp8_slowdown: 0.01358
    range:
      all_kv_heads: [1, 8192]
      kv_len: [128, 131072]
      heads_per_kv_head: [4, 16]
      dim_qk: [64, 256]
      fp8: [0, 1]
  mla_decode:
    source: trtllm on B300 (aic-trtllm1.3.0rc20)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.7201
      efficiency: 0.887
      launch_s: 9.908e-06
      serial_share: 0.05465
      saturating_heads: 7.79
      split_keys: 16220
      piece_s: 6.036e-06
      fp8_slowdown: 0.00705
      fp8_products: 0.5752
    range:
      all_kv_heads: [1, 1024]
      kv_len: [128, 131072]
      heads_per_kv_head: [8, 128]
      dim_qk: [576, 576]
      fp8: [0, 1]
  experts:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9207
      grouping_slowdown: 0.05
      launch_s: 4.55e-06
      serial_share: 0.1092
      piece_s: 1.961e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 18874368]
      backward: [0, 0]
  experts_fp8:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8672
      grouping_slowdown: 0.05
      launch_s: 9.191e-06
      serial_share: 0.1191
      piece_s: 1.054e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 22020096]
      backward: [0, 0]
  experts_fp4:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9228
      grouping_slowdown: 0.1248
      launch_s: 4.444e-06
      serial_share: 0.1942
      piece_s: 1.301e-08
      fusion: 0.01024
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 1024]
      weights_per_product: [2359296, 22020096]
      backward: [0, 0]
  experts_a16:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9635
      grouping_slowdown: 0.01615
      launch_s: 6.817e-06
      serial_share: 0.7931
      piece_s: 6.398e-08
      fusion: 0.9324
      gradient_bytes: 8
      widening_s: 1.484e-11
    range:
      experts: [1, 128]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 12441600]
      backward: [0, 0]
  experts_a8:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8298
      grouping_slowdown: 0.03919
      launch_s: 6.217e-06
      serial_share: 0.5233
      piece_s: 7.932e-08
      fusion: 0.02184
      gradient_bytes: 8
      widening_s: 1.5e-11
    range:
      experts: [1, 384]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 33030144]
      backward: [0, 0]
  fused_experts:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9338
      grouping_slowdown: 0.6125
      launch_s: 5.039e-06
      serial_share: 0.3535
      piece_s: 1.317e-07
      fusion: 0.02884
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 1024]
      weights_per_product: [589824, 18874368]
      backward: [0, 0]
  fused_experts_fp8:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.988
      grouping_slowdown: 4.028
      launch_s: 1.043e-05
      serial_share: 0.7025
      piece_s: 1.005e-08
      fusion: 0.5089
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 1024]
      weights_per_product: [589824, 22020096]
      backward: [0, 0]
  delta_chunked:
    source: sglang on B300 (aic-sglang0.5.14); sglang on B300 (aic-sglang0.5.16)
    basis: interpolated
    coefficients:
      launch_s: 3.464e-05
      piece_s: 1.552e-06
      bandwidth_efficiency: 0.3986
    range:
      all_heads: [4, 1536]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [0, 1]
  gated_delta_fused:
    source: flashinfer on B300 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 1.551e-06
      piece_s: 2.392e-06
      tile_depth: 449.5
      last_wave: 0.9801
    range:
      all_heads: [4, 1024]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [0, 0]
  kda_fused:
    source: flashkda on B300 (aic-vllm0.1.dev19262)
    basis: interpolated
    coefficients:
      launch_s: 2.239e-05
      piece_s: 3.567e-06
      bandwidth_efficiency: 0.6446
      last_wave: 0.6635
    range:
      all_heads: [12, 1536]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [1, 1]
  delta_decode:
    source: vllm on B300 (aic-vllm0.1.dev19262); vllm on B300 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 3.362e-06
      bandwidth_efficiency: 0.8164
    range:
      all_heads: [4, 49152]
      length: [1, 1]
      state: [16384, 16384]
      channel_decay: [0, 1]
  index_scores:
    source: deepgemm on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 1.974e-06
      efficiency: 0.402
      tile_depth: 747.6
    range:
      queries: [512, 16384]
      keys: [64, 1048320]
      width: [4096, 8192]
      bits: [8, 8]
  index_decode:
    source: deepgemm on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.595e-06
      bandwidth_efficiency: 0.8188
    range:
      queries: [1, 1]
      keys: [128, 262144]
      width: [8192, 8192]
      bits: [8, 8]
  index_top_k:
    source: sgl on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.366e-06
      bandwidth_efficiency: 0.391
      piece_s: 1.879e-07
      tile_depth: 6595
    range:
      rows: [1, 16384]
      keys: [2049, 1048576]
  sparse_attention:
    source: flashmla on B300 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.833e-07
      efficiency: 0.5675
      tile_depth: 100
    range:
      queries: [512, 16384]
      keys: [2048, 2048]
      heads_per_kv_head: [128, 128]
      dim_qk: [576, 576]
