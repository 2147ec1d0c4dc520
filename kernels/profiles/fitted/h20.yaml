format_version: 1
base: ../h100.yaml
peak_flops: 148TFLOP/s
peak_fp8_flops: 296TFLOP/s
memory: 97391MiB  # nvidia-smi's 97,871 MiB, less the 480 MiB that CUDA does not see on an H100
memory_bandwidth: 4096GB/s
sms: 78
power_w: 500  # as nvidia-smi reports it
sustained_clock: 1
