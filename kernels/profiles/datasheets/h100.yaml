# NVIDIA H100 SXM, 80 GB. Dense rates and TDP as tabled in stas00/ml-engineering (compute/accelerator).
format_version: 1
peak_flops: 989TFLOP/s
peak_fp8_flops: 1979TFLOP/s
memory: 81079MiB  # as CUDA reports it
memory_bandwidth: 3350GB/s
sms: 132
power_w: 700
# Fitted to published runs by scripts/fit-published.py. The timings end before the chip is hot.
sustained_clock: 0.89
