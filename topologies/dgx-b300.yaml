format_version: 1
description: 8 B300s a node on NVSwitch, 8 x 800 Gb/s InfiniBand, rail-optimised and non-blocking
base: dgx-b200          # the same 18 NVLink 5 links a GPU, and so the same NCCL figures
gpu: b300
nic_bandwidth: 800Gb/s  # 8 ConnectX-8 (Nebius's B300 system in MLPerf Training 5.1)
host_memory: 3TiB       # the same system
nodes_per_leaf: 72      # half the ports of a 144-port Quantum-X800 switch
