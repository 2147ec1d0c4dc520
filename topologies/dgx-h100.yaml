format_version: 1
description: 8 H100s a node on NVSwitch, 8 x 400 Gb/s InfiniBand, rail-optimised and non-blocking
gpu: h100

node: nvswitch
gpus_per_node: 8
nvlink_bandwidth: 450GB/s  # 18 NVLink 4 links of 25 GB/s (NVIDIA H100 datasheet)
nvlink_latency: 0.6us      # NCCL's NVLink hop under LL (tuning.cc)
host_memory: 2TiB          # NVIDIA DGX H100 datasheet
host_bandwidth: 50GB/s     # estimate: 80% of the 63 GB/s of PCIe 5 x16

network: fat_tree
nics_per_node: 8           # ConnectX-7 (NVIDIA DGX H100 datasheet)
nic_bandwidth: 400Gb/s
nic_latency: 2.7us         # NCCL's network hop under LL (tuning.cc)
switch_latency: 0.3us      # estimate: a cut-through switch and 30 m of fibre
rail_optimized: true
nodes_per_leaf: 32         # a scalable unit of the DGX H100 SuperPOD reference architecture
oversubscription: 1

nccl:
  scale_up_channels: 24    # search.cc: 12 rings of 30 GB/s on 18 links, doubled
  network_channels: 16     # as a log of two 8-GPU H100 nodes shows
  nvls_channels: 16        # nvls.cc
  # Written by scripts/fit-clusters.py from here on.
  source: fitted to public nccl-tests runs on H100 clusters
  fitted_gpus: 80
  launch_latency: 5.29us
  scale_up_step: 0.821us
  network_step: 5.28us
  proxied_step: 2.23us
  scale_up_send_latency: 6.07us
  network_send_latency: 26.6us
  chunk_time: 5.51us
  tree_chunk_time: 2.08us
  network_peer_time: 3.71us
  scale_up_channel_bandwidth: 20.7GB/s
  network_channel_bandwidth: 12.7GB/s
  scale_up_ll_bandwidth: 185GB/s
  scale_up_efficiency: 0.819
  network_efficiency: 0.984
  network_send_efficiency: 0.905
  tree_efficiency: 0.789
  nvls_efficiency: 0.707
