description: The job of nics-400g on 800 Gb/s NICs
model: llama-2-7b
cluster:
  base: dgx-h100
  nic_bandwidth: 800Gb/s
gpus: 256
workload: {context: 512K}
layout: {tensor: 8, ring: 32}
