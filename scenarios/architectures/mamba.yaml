description: A Transformer against Mamba against a hybrid, all 120 layers deep and 8,192 wide; vary model.pattern and the context
model: {base: nemotron-h-56b, pattern: M F M F M F M F M F A F, layers: 120}
gpus: 1024
workload: {context: 1M}
# A framework as it could be, so that the models differ by their layers and not by what Megatron has for each.
software:
  base: megatron
  scan_exchange: pass_state
  chunked_loss: true
  refusals: {mamba_recompute: none, mamba_stages: none, uneven_scan_groups: none}
