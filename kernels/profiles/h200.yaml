format_version: 1
description: NVIDIA H200 SXM, 141 GB
base: fitted/h200.yaml
borrowed:
  h100: [fa2_forward, fa2_backward, experts_fp8]
  b200: [mamba2_forward]
kernels:
  decode:
    # Its SMs are the H100's, so one split reads as fast as there, and it takes 1.42 times as many to use its bandwidth.
    # Its own fit is within the rows' scatter of this, but would let an H100 win by 2% on some caches.
    coefficients: {saturating_heads: 5.2, split_keys: 98510}
