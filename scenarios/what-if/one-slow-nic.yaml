description: The job of nics-400g, with one of its 256 NICs at an eighth of its rate
model: llama-2-7b
cluster:
  base: dgx-h100
  faults:
    - {node: 2, nic: 0, bandwidth: 50Gb/s}
gpus: 256
workload: {context: 512K}
layout: {tensor: 8, ring: 32}
