# Causal kernels at every step.
model: llama-3.1-8b
cluster: local
gpus: 8
workload: {kind: attention, context: 128K}
layout: {ring: 8, tokens: striped}
software: {base: megatron, launch_time: 3us, call_time: 0s, ring_step_host_time: 0s}  # the runner launches from C++
