format_version: 1
base: ../gb200.yaml
peak_flops: 2500TFLOP/s
peak_fp8_flops: 5000TFLOP/s
memory: 283269MiB  # nvidia-smi's 284,208 MiB, less the 939 MiB that CUDA does not see on a B300
memory_bandwidth: 8000GB/s
sms: 152
power_w: 1400
sustained_clock: 0.95
