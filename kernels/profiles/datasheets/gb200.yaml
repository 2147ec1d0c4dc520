# NVIDIA GB200 NVL72, one GPU, 186 GB. Dense rates and TDP as tabled in stas00/ml-engineering (compute/accelerator).
format_version: 1
peak_flops: 2500TFLOP/s
peak_fp8_flops: 5000TFLOP/s
peak_fp4_flops: 10000TFLOP/s
memory: 188742MiB  # nvidia-smi's 189,471 MiB, less the 729 MiB that CUDA does not see on a B200
memory_bandwidth: 8000GB/s
sms: 152
power_w: 1200
# An estimate: the B200's die with a fifth more power and liquid cooling.
sustained_clock: 0.95
