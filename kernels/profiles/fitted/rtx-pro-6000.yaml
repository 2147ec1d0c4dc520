format_version: 1
base: ../l40s.yaml
peak_flops: 468TFLOP/s
peak_fp8_flops: 936TFLOP/s
memory: 97251MiB  # nvidia-smi's 97,887 MiB, less the 0.65% that CUDA does not see on other GPUs
memory_bandwidth: 1597GB/s  # the workstation card has 1792
sms: 188
power_w: 600
sustained_clock: 1
