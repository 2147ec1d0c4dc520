format_version: 1
base: ../h100.yaml
peak_flops: 1307TFLOP/s
peak_fp8_flops: 2610TFLOP/s
memory: 196592MiB  # as HIP reports it
memory_bandwidth: 5300GB/s
sms: 304  # compute units
power_w: 750
sustained_clock: 0.97
