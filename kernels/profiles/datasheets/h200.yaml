# NVIDIA H200 SXM, 141 GB. Dense rates and TDP as tabled in stas00/ml-engineering (compute/accelerator).
format_version: 1
peak_flops: 989TFLOP/s
peak_fp8_flops: 1979TFLOP/s
memory: 143156MiB  # as CUDA reports it
memory_bandwidth: 4800GB/s
sms: 132
power_w: 700
# As the H100, whose die and power limit it has.
sustained_clock: 0.89
