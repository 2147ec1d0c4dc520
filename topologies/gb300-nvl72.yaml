format_version: 1
description: racks of 72 GB300 GPUs in one NVLink domain, 800 Gb/s InfiniBand a GPU between racks
base: gb200-nvl72       # the same trays, NVLinks and Grace CPUs
gpu: gb300
nic_bandwidth: 800Gb/s  # 4 ConnectX-8 a tray (NVIDIA's GB300 system in MLPerf Training 5.1)

# Sends between racks rest on one all-to-all, which moved 24 GB/s a GPU: about a quarter of a NIC.
nccl:
  network_channels: 32  # as on gb200-nvl72
  # Written by scripts/fit-clusters.py from here on.
  source: fitted to public nccl-tests runs on GB300 clusters
  fitted_gpus: 128
  launch_latency: 7.72us
  scale_up_step: 1.52us
  network_step: 29us
  scale_up_send_latency: 6.62us
  network_send_latency: 16.9us
  chunk_time: 8.87us
  tree_chunk_time: 19.2us
  network_peer_time: 7.14us
  scale_up_channel_bandwidth: 26.5GB/s
  scale_up_ll_bandwidth: 356GB/s
  network_ll_bandwidth: 24.4GB/s
  scale_up_efficiency: 0.793
  network_send_efficiency: 0.274
  tree_efficiency: 0.707
  nvls_efficiency: 0.656
