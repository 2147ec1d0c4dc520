# DeepSpeed 0.20.4 under the trainer of Transformers or TRL, which passes it the configuration and sets up Ulysses.
# docs/extending.md explains these rules.
framework: DeepSpeed 0.20.4 with Transformers 5.27.1 and TRL 1.21.0
usage: as a script for torchrun, given your model_name and dataset
rules:
  - when: {expandable_segments: true}
    then: [import os, 'os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"']
  - import torch
  - when: {sinks: true}
    then:
      - attention = "kernels-community/vllm-flash-attn3"
      - {when: {attention_kernel: [fa4, torch]}, unmatched: "the kernel {attention_kernel} in a model with sinks"}
    else:
      - {when: {attention_kernel: fa2}, then: attention = "flash_attention_2"}
      - {when: {attention_kernel: fa3}, then: attention = "flash_attention_3"}
      - {when: {attention_kernel: cudnn}, then: attention = "sdpa"}
      # accelerate's Ulysses takes FlashAttention-4 only by its name on the hub.
      - when: {attention_kernel: fa4}
        then: {when: {ulysses: 1}, then: attention = "flash_attention_4", else: attention = "kernels-community/flash-attn4"}
      # SDPA would turn a window or packing into a square mask.
      - when: {attention_kernel: torch}
        then:
          when: {windows: false, documents: none}
          then: [attention = "sdpa", torch.backends.cuda.enable_cudnn_sdp(False)]
          else: [attention = "flash_attention_2", {unmatched: PyTorch's own attention under a window or packing}]
  - {when: {precision: fp16}, then: dtype = torch.float16, else: dtype = torch.bfloat16}

  # The keys of its JSON file, which the trainer also takes as a dict.
  - ds_config = {{
  - '    "train_micro_batch_size_per_gpu": {micro_batch},'
  - '    "gradient_accumulation_steps": {micro_batches},'
  - '    "gradient_clipping": "auto",'
  - {when: {precision: fp16}, then: '    "fp16": {{"enabled": "auto"}},', else: '    "bf16": {{"enabled": "auto"}},'}
  # With Ulysses it reduces in a type of its own, fp32 by default.
  - when: {gradient_bits: 32}
    then:
      - '    "communication_data_type": "fp32",'
      - when: {zero: 0}
        then: {unmatched: "gradients kept in fp32, which need ZeRO 1 or more"}
        else: '    "data_types": {{"grad_accum_dtype": "fp32"}},'
    else:
      unless: {ulysses: 1}
      then:
        when: {precision: fp16}
        then: '    "seq_parallel_communication_data_type": "fp16",'
        else: '    "seq_parallel_communication_data_type": "bf16",'
  - {unless: {expert: 1}, then: '    "expert_parallel": {{"enabled": True, "autoep_size": {expert}}},'}
  # By default it iterates on the Gram matrix alone, which takes fewer FLOPs than are predicted.
  - {when: {optimizer: muon}, then: '    "optimizer": {{"type": "Muon", "params": {{"lr": "auto", "ns_method": "standard"}}}},'}
  - '    "zero_optimization": {{'
  - '        "stage": {zero},'
  - unless: {zero: 0}
    then:
      - {when: {overlap_data: true}, then: '        "overlap_comm": True,', else: '        "overlap_comm": False,'}
      # "auto" is about one matrix; the defaults hold gigabytes.
      - '        "reduce_bucket_size": "auto",'
      - {unless: {shard_groups: 1}, unmatched: "software.shard_group, since ZeRO shards over all the ranks"}
  - when: {zero: 3}
    then:
      - {when: {optimizer: muon}, then: '        "reduce_scatter": False,'}
      - '        "stage3_prefetch_bucket_size": "auto",'
      - when: {reshard_after_forward: true}
        then: '        "stage3_max_reuse_distance": 0,'
        else: {unmatched: weights that stay gathered until backward}
  - when: {offload: optimizer}
    then:
      when: {zero: 0}
      then: {unmatched: "an offloaded optimizer, which needs ZeRO 1 or more"}
      else: '        "offload_optimizer": {{"device": "cpu", "pin_memory": True}},'
  - when: {offload: parameters}
    then:
      when: {zero: 3}
      then: '        "offload_param": {{"device": "cpu", "pin_memory": True}},'
      else: {unmatched: "offloaded parameters, which need ZeRO 3"}
  - "    }},"
  - "}}"
  - parallelism = dict(deepspeed=ds_config)
  - unless: {ulysses: 1}
    then:
      - from accelerate import ParallelismConfig
      - from accelerate.utils import DeepSpeedSequenceParallelConfig
      - ulysses = DeepSpeedSequenceParallelConfig(sp_attn_implementation=attention)
      - parallelism["parallelism_config"] = ParallelismConfig(dp_shard_size={data}, sp_size={ulysses}, sp_handler=ulysses)

  - include: parts/trainer

  - when: {blockwise_ffn: true}
    then:
      when: {pattern: E}
      then: {unmatched: "a blockwise FFN in a model with experts, since TiledMLP takes dense ones"}
      else:
        - from deepspeed.runtime.sequence_parallel.ulysses_sp import TiledMLP
        - 'for mlp in [module for name, module in model.named_modules() if name.endswith(".mlp")]:'
        - "    mlp.forward = lambda x, m=mlp: TiledMLP.apply(type(m).forward, m, x, {ffn_slices}, list(m.parameters()))"
