format_version: 1
description: AWS p5en.48xlarge, 8 H200s a node on NVSwitch, 16 x 200 Gb/s EFA without rails
base: aws-p5
gpu: h200
host_bandwidth: 25GB/s  # estimate: 80% of PCIe 5 x16, which two GPUs share on the way to the CPU

nics_per_node: 16       # aws-ofi-nccl stripes each GPU's traffic over two
nic_bandwidth: 200Gb/s
nic_latency: 18us       # the model in aws-ofi-nccl's tuner

nccl:
  source: the figures of aws-p5, whose EFA is a generation older, so calibrate yours
