# NVIDIA H20, 96 GB. Dense rates, bandwidth and SMs as in alibaba/InferSim (hardware/gpu.py).
format_version: 1
base: h100  # whose die it is, and whose kernels scale to it where it has no timings
peak_flops: 148TFLOP/s
peak_fp8_flops: 296TFLOP/s
memory: 97391MiB  # nvidia-smi's 97,871 MiB, less the 480 MiB that CUDA does not see on an H100
memory_bandwidth: 4096GB/s
sms: 78
power_w: 500  # as nvidia-smi reports it
# It has five times an H100's power for each FLOP, so its clock holds.
sustained_clock: 1
