# Fields of pytorch/torchtitan's Trainer.Config (torchtitan/config/configs.py). Its command-line flags are deprecated.
# docs/extending.md explains these rules.
framework: torchtitan (b5bcd76)
rules:
  - {when: {recompute: none}, then: config.activation_checkpoint = None}
  - when: {recompute: full}
    then:
      - from torchtitan.distributed.activation_checkpoint import FullAC
      - config.activation_checkpoint = FullAC.Config()
  - when: {recompute: [selective, keep_attention]}
    then:
      - from torchtitan.distributed.activation_checkpoint import SelectiveAC
      - config.activation_checkpoint = SelectiveAC.Config()
  - when: {recompute: selective, per_operator_recompute: false}
    then: {unmatched: that the norms and the FFN are recomputed; SelectiveAC chooses by operator}
  - when: {recompute: keep_attention}
    then: {unmatched: that only attention's output is kept; SelectiveAC also keeps some products}

  - config.training.max_context_length = {context_split_by_cp_and_sp}
  - config.training.num_tokens_per_microbatch_per_dp_rank = {micro_batch_tokens}
  - config.training.num_tokens_per_train_step = {batch_tokens}

  - config.parallelism.tensor_parallel_degree = {tensor}
  - {when: {sequence_parallel: false}, unless: {tensor: 1}, then: config.parallelism.enable_sequence_parallel = False}
  - config.parallelism.context_parallel_degree = {context_ranks}
  - unless: {ring: 1}
    then:
      - when: {tokens: contiguous}
        then: config.parallelism.context_parallel_load_balancer = None
        else: config.parallelism.context_parallel_load_balancer = "headtail"
      - unmatched: "{attention_kernel} attention, where context parallelism needs FlexAttention"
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
  - {when: {pipeline: 1, expert: 1}, else: config.training.disable_cuda_graphs = True}
  - unless: {pipeline: 1}
    then:
      - {when: {tied_embeddings: true}, then: {unmatched: "tied embeddings in a pipeline, which it refuses"}}
      - when: {virtual_stages: 1}
        then: config.parallelism.pipeline_parallel_schedule = "1F1B"
        else: config.parallelism.pipeline_parallel_schedule = "Interleaved1F1B"
      - config.parallelism.num_pp_microbatches = {micro_batches}
      - cuts = [0, {chunk_ends}]
      - parts = [[f"layers.{{i}}" for i in range(a, b)] for a, b in zip(cuts, cuts[1:])]
      - parts[0].insert(0, "tok_embeddings")
      - parts[-1] += ["norm", "lm_head"]
      - config.parallelism.module_fqns_per_model_part = parts

  - {when: {compile: true}, then: config.compile.enable = True, else: config.compile.enable = False}
  - {when: {overlap_tensor: true}, unless: {tensor: 1}, then: config.compile.enable_async_tensor_parallel = True}
  - {when: {optimizer_state_bits: 16}, then: config.optimizer.implementation = "fused_opt_states_bf16"}
  - {when: {optimizer_state_bits: 8}, then: {unmatched: an 8-bit optimizer state}}
  - {when: {gradient_bits: 16}, then: {unmatched: 16-bit gradients}}
  - {unless: {precision: bf16}, then: {unmatched: "{precision}"}}
  - {unless: {capacity_factor: 0}, then: {unmatched: workload.capacity_factor}}
  - when: {chunked_loss: true}
    then: {unmatched: a config.loss inside ChunkedLossWrapper}
    else: {unmatched: a config.loss without ChunkedLossWrapper}
