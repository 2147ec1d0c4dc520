description: Qwen3-32B with dense, linear or sparse attention; vary the model over the files in attention/, and the context
model: qwen3-32b
gpus: 256
workload: {context: 1M}
# A framework as it could be, so that the models differ by their layers and not by what Megatron has for each.
software: {base: megatron, scan_exchange: pass_state, chunked_loss: true}
