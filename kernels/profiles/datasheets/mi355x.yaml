# AMD Instinct MI355X, 288 GB. Dense rates and TDP as tabled in stas00/ml-engineering (compute/accelerator).
format_version: 1
peak_flops: 2500TFLOP/s
peak_fp8_flops: 5000TFLOP/s
peak_fp4_flops: 10100TFLOP/s
memory: 287.98GiB  # as HIP reports it
memory_bandwidth: 8000GB/s
sms: 256  # compute units
power_w: 1400
# An estimate, as for the GB200, which is cooled by liquid too.
sustained_clock: 0.95
