description: A ring with one hop to each node, on 400 Gb/s NICs
model: llama-2-7b
cluster:
  base: dgx-h100
  nic_bandwidth: 400Gb/s
gpus: 256
workload: {context: 512K}
layout: {tensor: 8, ring: 32}
