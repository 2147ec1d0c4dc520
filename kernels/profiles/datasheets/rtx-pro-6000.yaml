# NVIDIA RTX PRO 6000 Blackwell Server Edition, 96 GB. Its dense rates are not published: these are aiconfigurator's
# (systems/rtx_pro_6000_server.yaml), for a clock of 2430 MHz.
format_version: 1
peak_flops: 468TFLOP/s
peak_fp8_flops: 936TFLOP/s
peak_fp4_flops: 1871TFLOP/s
memory: 97251MiB  # nvidia-smi's 97,887 MiB, less the 0.65% that CUDA does not see on other GPUs
memory_bandwidth: 1597GB/s  # the workstation card has 1792
sms: 188
power_w: 600
# An estimate, as for the L40S, whose long kernels hold their rate.
sustained_clock: 1
