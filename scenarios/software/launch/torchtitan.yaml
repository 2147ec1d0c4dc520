# Fields of Trainer.Config in torchtitan 0.3.0. A recipe has its own degrees and options, so defaults are printed too.
# docs/extending.md explains these rules.
framework: torchtitan 0.3.0
usage: to end your model's function in config_registry.py
rules:
  - when: {expandable_segments: true}
    then: [import os, 'os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"']
  # The model is made again, without the recipe's converters. Only FlexAttention runs with context parallelism.
  - converters = []
  - when: {precision: fp8}
    then:
      - from torchtitan.components.quantization import Float8GroupedExpertsConverter, Float8LinearConverter
      - when: {compile: true}
        then: compiled = dict(model_compile_enabled=True)
        else: compiled = dict(model_compile_enabled=False)
      - converters += [Float8LinearConverter.Config(filter_fqns=["lm_head", "router.gate"], **compiled)]
      - {when: {pattern: E}, then: "converters += [Float8GroupedExpertsConverter.Config(**compiled)]"}
  # These two name what they convert: every matrix of the layers but the routers.
  - when: {precision: [mxfp8, fp4]}
    then:
      - when: {compile: true}
        then: compiled = dict(model_compile_enabled=True)
        else: compiled = dict(model_compile_enabled=False)
      - narrowed = ["attention", "attn", "feed_forward", "shared_experts"]
  - when: {precision: mxfp8}
    then:
      - from torchtitan.components.quantization import MXFP8GroupedExpertsConverter, MXFP8LinearConverter
      - converters += [MXFP8LinearConverter.Config(fqns=narrowed, **compiled)]
      - {when: {pattern: E}, then: "converters += [MXFP8GroupedExpertsConverter.Config(pad_multiple=128, **compiled)]"}
  - when: {precision: fp4}
    then:
      - from torchtitan.components.quantization import NVFP4LinearConverter
      - converters += [NVFP4LinearConverter.Config(fqns=narrowed, **compiled)]
      - {when: {pattern: E}, unmatched: routed experts in fp4}
  - {when: {precision: fp16}, then: {unmatched: fp16}}
  - {when: {traits: fp8_attention}, unmatched: fp8 attention}
  - unless: {lora_rank: 0}
    then:
      - from torchtitan.components.lora import LoRAConverter
      # It cannot adapt a matrix that every tensor rank holds whole: a router, or MLA's down-projections.
      - adapted = ["wqkv", "wq", "wk", "wv", "wq_b", "wkv_b", "wo", "w1", "w2", "w3"]
      - converters += [LoRAConverter.Config(rank={lora_rank}, target_modules=adapted)]
      - config.training.dtype = "bfloat16"  # of the frozen weights
      - {when: {pattern: E}, then: {unmatched: adapters on the routed experts}}
      - {when: {weight_bits: [4, 8]}, then: {unmatched: "{weight_bits}-bit weights"}}
  - options = dict(attn_backend="flex", converters=converters)
  - when: {traits: [deepep, hybridep]}
    then:
      - options["moe_comm_backend"] = "{dispatcher}"
      - {unless: {dispatch_sms: auto}, unmatched: software.dispatch_sms}
  - unless: {mtp_layers: 0}
    then:
      when: {traits: latent_attention}  # only its DeepSeek-V3 has them
      then: options["num_mtp_layers"] = {mtp_layers}
      else: {unmatched: multi-token prediction}
  - config.model_spec = model_registry(config.model_spec.flavor, **options)
  - when:
      traits: [channel_decay, sparse_attention, compressed_attention, chunked_attention, shared_kv, latent_experts,
               wide_residual, per_layer_inputs]
    unmatched: this model's layers, which none of torchtitan's models has
  - {when: {traits: images}, unmatched: a data loader with the workload's images}

  # It refuses a sequence longer than the rotary table. Its loaders always mask packed documents.
  - config.training.seq_len = {context_split_by_cp}
  - "for layer in config.model_spec.model.layers:"
  - when: {traits: linear_attention}
    then: ["    if layer.attention is not None:", "        layer.attention.rope.max_seq_len = config.training.seq_len"]
    else: "    layer.attention.rope.max_seq_len = config.training.seq_len"
  - {when: {documents: padded}, then: {unmatched: padded batches}}
  - config.training.global_batch_size = {batch}
  - when: {pipeline: 1}
    then: config.training.local_batch_size = {micro_batch}
    else: config.training.local_batch_size = {replica_batch}
  - when: {cuda_graphs: true}
    then: config.training.disable_cuda_graphs = False
    else: config.training.disable_cuda_graphs = True
  - config.comm.init_timeout_seconds = config.comm.train_timeout_seconds = {timeout_s}

  - from torchtitan.components.loss import ChunkedLossWrapper, CrossEntropyLoss
  - config.loss = CrossEntropyLoss.Config(global_vocab_size=config.model_spec.model.vocab_size)
  - when: {traits: latent_attention}
    unless: {mtp_layers: 0}
    then:
      - from torchtitan.models.deepseek_v3.mtp import MTPLoss
      - config.loss = MTPLoss.Config(global_vocab_size=config.model_spec.model.vocab_size)
      - "for layer in config.model_spec.model.mtp_layers:"
      - "    layer.attention.rope.max_seq_len = config.training.seq_len"
  - {when: {chunked_loss: true}, then: config.loss = ChunkedLossWrapper.Config(loss_fn=config.loss)}

  - {when: {recompute: none}, then: config.activation_checkpoint = None}
  - when: {recompute: full}
    then:
      - from torchtitan.distributed.activation_checkpoint import FullAC
      - config.activation_checkpoint = FullAC.Config()
  - when: {recompute: [selective, keep_attention]}
    then:
      - from torchtitan.distributed.activation_checkpoint import SelectiveAC
      - config.activation_checkpoint = SelectiveAC.Config()
  - when: {recompute: keep_attention}
    then: {unmatched: that only attention's output is kept; SelectiveAC also keeps some products}

  - config.parallelism.tensor_parallel_degree = {tensor}
  - {when: {sequence_parallel: false}, unless: {tensor: 1}, then: config.parallelism.enable_sequence_parallel = False}
  - config.parallelism.context_parallel_degree = {context_ranks}
  - unless: {ring: 1}
    then:
      when: {tokens: contiguous}
      then: config.parallelism.context_parallel_load_balancer = None
      else: config.parallelism.context_parallel_load_balancer = "headtail"
  - config.parallelism.expert_parallel_degree = {expert}
  - {unless: {order: tensor ulysses ring data pipeline}, then: {unmatched: layout.order}}

  # FSDP shards over data_parallel_shard_degree times all the context ranks.
  - when: {shards_span_context_ranks: false}
    then: {unmatched: "weights copied across context ranks, over which torchtitan always shards"}
  - config.parallelism.data_parallel_replicate_degree = {data_replicas}
  - config.parallelism.data_parallel_shard_degree = {data_shards}
  - when: {zero: 3, reshard_after_forward: true}
    then: config.parallelism.fsdp_reshard_after_forward = "always"
    else: config.parallelism.fsdp_reshard_after_forward = "never"

  - {when: {offload: checkpoints}, then: {unmatched: offloaded checkpoints}}
  - when: {offload: optimizer}
    then:
      when: {offload: parameters}
      then: config.training.enable_cpu_offload = True
      else: &only_one {unmatched: offloading only one of optimizer and parameters; FSDP offloads both}
    else: {when: {offload: parameters}, then: *only_one}

  - config.parallelism.pipeline_parallel_degree = {pipeline}
  - unless: {pipeline: 1}
    then:
      - {when: {tied_embeddings: true}, then: {unmatched: "tied embeddings in a pipeline, which it refuses"}}
      - when: {schedule: 1f1b}
        then:
          when: {virtual_stages: 1}
          then: config.parallelism.pipeline_parallel_schedule = "1F1B"
          else: config.parallelism.pipeline_parallel_schedule = "Interleaved1F1B"
      - when: {schedule: zero_bubble}
        then:
          when: {virtual_stages: 2}
          then: config.parallelism.pipeline_parallel_schedule = "ZBVZeroBubble"
          else: config.parallelism.pipeline_parallel_schedule = "InterleavedZeroBubble"
      - {when: {schedule: dualpipe_v}, then: config.parallelism.pipeline_parallel_schedule = "DualPipeV"}
      - config.parallelism.pipeline_parallel_microbatch_size = {micro_batch}
      - cuts = [0, {chunk_ends}]
      - parts = [[f"layers.{{i}}" for i in range(a, b)] for a, b in zip(cuts, cuts[1:])]
      - parts[0].insert(0, "tok_embeddings")
      - parts[-1] += ["norm", "lm_head"]
      - config.parallelism.module_fqns_per_model_part = parts

  - from torchtitan.config import CompileConfig
  - when: {compile: true}
    then:
      - config.compile = CompileConfig(enable=True, components=["model", "loss"])
      - {when: {overlap_tensor: true}, unless: {tensor: 1}, then: config.compile.enable_async_tensor_parallel = True}
    else:
      - config.compile = CompileConfig(enable=False)
      - {when: {overlap_tensor: true}, unless: {tensor: 1}, then: {unmatched: "overlap_tensor, which needs compile"}}
  - {when: {optimizer: muon}, unmatched: "Muon, whose DistMuon needs a layout for each matrix, as in the recipes of kimi_k2_7"}
  - {when: {optimizer_state_bits: 16}, then: config.optimizer.implementation = "fused_opt_states_bf16"}
  - {when: {optimizer_state_bits: 8}, then: {unmatched: an 8-bit optimizer state}}
  - {when: {gradient_bits: 16}, then: {unmatched: 16-bit gradients}}
  - {unless: {capacity_factor: 0}, then: {unmatched: workload.capacity_factor}}
  - {when: {traits: overlap_dispatch}, unmatched: overlap_dispatch}
  - {when: {traits: [recompute_layers, recompute_modules]}, unmatched: recomputing only some layers or modules}
  - {when: {traits: context_by_sample}, unmatched: context_by_sample}
