format_version: 1
description: racks of 72 GB200 GPUs in one NVLink domain, 400 Gb/s InfiniBand a GPU between racks
gpu: gb200

node: nvswitch
gpus_per_node: 4             # a compute tray (NVIDIA GB200 NVL72 datasheet)
nodes_per_nvlink_domain: 18  # trays in a rack
nvlink_bandwidth: 900GB/s    # 18 NVLink 5 links of 50 GB/s
nvlink_latency: 0.6us        # NCCL's NVLink hop under LL (tuning.cc)
host_memory: 960GB           # two Grace CPUs of 480 GB
host_bandwidth: 190GB/s      # estimate: two GPUs share a Grace's 384 GB/s of LPDDR5X

network: fat_tree
nics_per_node: 4             # ConnectX-7 (NVIDIA DGX GB200 datasheet)
nic_bandwidth: 400Gb/s
nic_latency: 2.7us           # NCCL's network hop under LL (tuning.cc)
switch_latency: 0.3us        # estimate: a cut-through switch and 30 m of fibre
rail_optimized: true
nodes_per_leaf: 18           # a rack (DGX GB200 SuperPOD reference architecture)
oversubscription: 1

nccl:
  scale_up_channels: 32      # search.cc: 16 rings, doubled
  network_channels: 32
  nvls_channels: 24          # nvls.cc
  # Written by scripts/fit-clusters.py from here on.
  source: fitted to public nccl-tests runs on GB200 and GB300 clusters
  fitted_gpus: 128
  launch_latency: 9.18us
  scale_up_step: 1.09us
  network_step: 21.4us
  scale_up_send_latency: 5.78us
  network_send_latency: 16.4us
  chunk_time: 7.87us
  tree_chunk_time: 18.6us
  network_peer_time: 7.06us
  scale_up_channel_bandwidth: 25.1GB/s
  scale_up_ll_bandwidth: 311GB/s
  network_ll_bandwidth: 34.3GB/s
  scale_up_efficiency: 0.78
  network_send_efficiency: 0.547
  tree_efficiency: 0.67
  nvls_efficiency: 0.645
