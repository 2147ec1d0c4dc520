# NVIDIA GB300 NVL72, one GPU, 288 GB. Dense rates, bandwidth and TDP as in aiconfigurator's systems/gb300.yaml.
format_version: 1
peak_flops: 2500TFLOP/s
peak_fp8_flops: 5000TFLOP/s
peak_fp4_flops: 15000TFLOP/s
memory: 283269MiB  # nvidia-smi's 284,208 MiB, less the 939 MiB that CUDA does not see on a B300
memory_bandwidth: 8000GB/s
sms: 152
power_w: 1400
# An estimate, as for the GB200.
sustained_clock: 0.95
