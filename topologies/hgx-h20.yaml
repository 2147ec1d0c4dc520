format_version: 1
description: 8 H20s (96 GB) a node on NVSwitch, 4 x 400 Gb/s InfiniBand, rail-optimised and non-blocking
base: dgx-h100    # the H20 has all 18 of the H100's NVLinks, and so the same NCCL figures
gpu: h20          # h20-141gb is the larger part
nics_per_node: 4  # assumed: these servers are sold with 4 or 8
