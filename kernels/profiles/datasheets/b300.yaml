# NVIDIA B300 (HGX), 288 GB. Dense rates, bandwidth and TDP as in aiconfigurator's systems/b300_sxm.yaml.
format_version: 1
peak_flops: 2250TFLOP/s
peak_fp8_flops: 4500TFLOP/s
peak_fp4_flops: 13500TFLOP/s  # an eighth of the DGX B300's 108 PFLOP/s
memory: 274101MiB  # as CUDA reports it
memory_bandwidth: 7750GB/s
sms: 148
power_w: 1100
# An estimate, as for the B200.
sustained_clock: 0.9
