format_version: 1
base: ../b200.yaml
peak_flops: 2250TFLOP/s
peak_fp8_flops: 4500TFLOP/s
memory: 274101MiB  # as CUDA reports it
memory_bandwidth: 7750GB/s
sms: 148
power_w: 1100
sustained_clock: 0.9
