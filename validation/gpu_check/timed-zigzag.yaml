# A training job, so that its kernels include GEMMs to set against PyTorch's.
model: {base: llama-3.1-8b, layers: 1, vocab: 4096}
cluster: local
gpus: 4
workload: {context: 64K}
layout: {ring: 4}
software: {base: megatron, launch_time: 3us, call_time: 0s, ring_step_host_time: 0s}  # the runner launches from C++
