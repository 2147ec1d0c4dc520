# Transformers 5.27.1 or TRL 1.21.0 on the FSDP2 and the context parallelism of accelerate 1.16.0.
# docs/extending.md explains these rules.
framework: Transformers 5.27.1 and TRL 1.21.0
usage: as a script for torchrun, given your model_name and dataset
rules:
  - when: {expandable_segments: true}
    then: [import os, 'os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"']
  - when: {ring_priority: true}
    then: [import os, 'os.environ["TORCH_NCCL_HIGH_PRIORITY"] = "1"']
  - import torch
  # PyTorch's ring needs SDPA. Elsewhere SDPA would turn a window, packing or padding into a square mask.
  - when: {sinks: true}
    then:
      - attention = "kernels-community/vllm-flash-attn3"
      - {when: {attention_kernel: [fa4, torch]}, unmatched: "the kernel {attention_kernel} in a model with sinks"}
    else:
      when: {attention_kernel: [fa3, fa4], ring: 1}
      then: {when: {attention_kernel: fa3}, then: attention = "flash_attention_3", else: attention = "flash_attention_4"}
      else:
        when: {windows: false, documents: none}
        then: &sdpa
          - attention = "sdpa"
          - {when: {attention_kernel: [fa2, torch]}, then: torch.backends.cuda.enable_cudnn_sdp(False)}
          - {when: {attention_kernel: fa3}, unmatched: FlashAttention-3 in a ring}
          - {when: {attention_kernel: fa4}, unmatched: FlashAttention-4 in a ring}
        else:
          when: {ring: 1}
          then:
            - attention = "flash_attention_2"
            - {when: {attention_kernel: torch}, unmatched: PyTorch's own attention under a window or packing}
          else: *sdpa
  - when: {lora_rank: 0}
    then: dtype = torch.float32
    else: {when: {precision: fp16}, then: dtype = torch.float16, else: dtype = torch.bfloat16}

  # accelerate refuses FSDP2 with nothing to shard over, so that is DDP.
  - when: {shard_group: 1, ring: 1}
    then:
      - parallelism = dict(ddp_find_unused_parameters=False)
      - {when: {offload: [optimizer, parameters]}, unmatched: "an offloaded optimizer or weights, which need FSDP2"}
    else:
      - from accelerate import ParallelismConfig
      - {unless: {ring: 1}, then: from accelerate.utils import TorchContextParallelConfig}
      - parallelism = dict(
      - "    parallelism_config=ParallelismConfig("
      - "        dp_replicate_size={data_replicas},"
      - "        dp_shard_size={data_shards},"
      - unless: {ring: 1}
        then:
          - "        cp_size={ring},"
          - when: {exchange: all_gather}
            then: '        cp_handler=TorchContextParallelConfig(cp_comm_strategy="allgather"),'
            else: '        cp_handler=TorchContextParallelConfig(cp_comm_strategy="alltoall"),'
      - "    ),"
      - {when: {shards_span_context_ranks: false}, unmatched: "weights copied across the ring, over which FSDP2 always shards"}
      - "    fsdp=True,"
      - "    fsdp_config=dict("
      - when: {zero: 3, reshard_after_forward: true}
        then: "        reshard_after_forward=True,"
        else: "        reshard_after_forward=False,"
      - "        cpu_ram_efficient_loading=True,"  # or every rank loads the whole model
      - '        state_dict_type="SHARDED_STATE_DICT",'  # or saving gathers it
      - when: {offload: optimizer}
        then:
          when: {offload: parameters}
          then: "        cpu_offload=True,"
          else: &only_one {unmatched: offloading only one of optimizer and parameters; FSDP offloads both}
        else: {when: {offload: parameters}, then: *only_one}
      - "    ),"
      - when: {offload: optimizer}
        then: {when: {offload: parameters}, then: '    ddp_backend="cuda:nccl,cpu:gloo",'}  # for the gradients' norm
      # By default every rank holds whole gradients until the last micro-batch.
      - unless: {micro_batches: 1}
        then: "    accelerator_config=dict(gradient_accumulation_kwargs=dict(sync_each_batch=True)),"
      - )

  - include: parts/trainer
  - {when: {optimizer: muon}, unmatched: "Muon, which the trainer lacks"}

  # accelerate reduces in the compute type, and no argument changes that.
  - when: {shard_group: 1, ring: 1}
    else:
      when: {gradient_bits: 32}
      then:
        - from dataclasses import replace
        - fsdp = trainer.accelerator.state.fsdp_plugin
        - fsdp.mixed_precision_policy = replace(fsdp.mixed_precision_policy, reduce_dtype=torch.float32)
