# AMD Instinct MI300X, 192 GB. Dense rates and TDP as tabled in stas00/ml-engineering (compute/accelerator).
format_version: 1
peak_flops: 1307TFLOP/s
peak_fp8_flops: 2610TFLOP/s
memory: 196592MiB  # as HIP reports it
memory_bandwidth: 5300GB/s
sms: 304  # compute units
power_w: 750
# The same table's best product runs at 634 TFLOP/s in a burst, and at 616 under lasting load.
sustained_clock: 0.97
