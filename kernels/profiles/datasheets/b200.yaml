# NVIDIA B200 (HGX), 180 GB. Dense rates and TDP as tabled in stas00/ml-engineering (compute/accelerator).
format_version: 1
peak_flops: 2250TFLOP/s
peak_fp8_flops: 4500TFLOP/s
peak_fp4_flops: 9000TFLOP/s
memory: 178.35GiB  # as CUDA reports it
memory_bandwidth: 7672GB/s  # a 7680-bit bus at 3996 MHz
sms: 148
power_w: 1000
# An estimate: SimuMax's loops run at 0.8 to 0.9 of the rate of the other sources' long bursts.
sustained_clock: 0.9
