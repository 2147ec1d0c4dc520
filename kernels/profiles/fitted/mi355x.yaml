format_version: 1
base: ../b200.yaml
peak_flops: 2500TFLOP/s
peak_fp8_flops: 5000TFLOP/s
memory: 287.98GiB  # as HIP reports it
memory_bandwidth: 8000GB/s
sms: 256  # compute units
power_w: 1400
sustained_clock: 0.95
