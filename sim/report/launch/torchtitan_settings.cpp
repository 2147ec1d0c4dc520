// Fields of pytorch/torchtitan's Trainer.Config (torchtitan/config/configs.py). Its command-line flags are deprecated.

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/report/launch/launch_settings.hpp"

namespace ringsim {
namespace {

class TorchtitanLines {
 public:
  TorchtitanLines(const Job& job, const Partition& partition) : job_(job), partition_(partition) {}

  LaunchSettings all() {
    add_recomputation();
    add_batch();
    add_degrees();
    add_sharding();
    add_offloading();
    add_pipeline();
    add_kernels();
    return std::move(launch_);
  }

 private:
  template <typename Value>
  void set(const char* field, const Value& value) {
    launch_.settings.push_back(fmt::format("config.{} = {}", field, value));
  }

  void add_recomputation() {
    const Recompute recompute = job_.software.recompute;
    if (recompute == Recompute::none) {
      set("activation_checkpoint", "None");
      return;
    }
    const std::string policy = recompute == Recompute::full ? "FullAC" : "SelectiveAC";
    launch_.settings.push_back("from torchtitan.distributed.activation_checkpoint import " + policy);
    set("activation_checkpoint", policy + ".Config()");
    if (recompute == Recompute::selective && !job_.software.per_operator_recompute) {
      launch_.unmatched.emplace_back("that the norms and the FFN are recomputed; SelectiveAC chooses by operator");
    }
    if (recompute == Recompute::keep_attention) {
      launch_.unmatched.emplace_back("that only attention's output is kept; SelectiveAC also keeps some products");
    }
  }

  void add_batch() {
    const std::int64_t ranks = std::int64_t{job_.layout.ring} * job_.layout.ulysses;
    const std::int64_t pieces =
        (job_.software.sequence_parallel ? job_.layout.tensor : 1) * (ranks > 1 ? 2 * ranks : 1);
    const std::int64_t context = round_up(job_.workload.context + partition_.padding, pieces);
    set("training.max_context_length", context);
    set("training.num_tokens_per_microbatch_per_dp_rank", partition_.micro_batch * context);
    set("training.num_tokens_per_train_step", partition_.batch * context);
  }

  void add_degrees() {
    const Layout& layout = job_.layout;
    set("parallelism.tensor_parallel_degree", layout.tensor);
    if (layout.tensor > 1 && !job_.software.sequence_parallel) set("parallelism.enable_sequence_parallel", "False");
    set("parallelism.context_parallel_degree", layout.ring * layout.ulysses);
    if (layout.ring > 1) {
      set("parallelism.context_parallel_load_balancer",
          layout.tokens == TokenLayout::contiguous ? "None" : "\"headtail\"");
      launch_.unmatched.push_back(name_of(job_.software.attention_kernel) +
                                  " attention, where context parallelism needs FlexAttention");
    }
    set("parallelism.expert_parallel_degree", layout.expert);
    if (layout.order != Layout{}.order) launch_.unmatched.emplace_back("layout.order");
  }

  /// FSDP shards over data_parallel_shard_degree times all the context ranks.
  void add_sharding() {
    const Software& software = job_.software;
    const int context_ranks = job_.layout.ring * job_.layout.ulysses;
    const int group = software.zero == 0 ? 1 : partition_.shard_group;
    const int shards = group % context_ranks == 0 ? group / context_ranks : 1;
    if (shards * context_ranks != group) {
      launch_.unmatched.emplace_back("weights copied across context ranks, over which torchtitan always shards");
    }
    set("parallelism.data_parallel_replicate_degree", partition_.data / shards);
    set("parallelism.data_parallel_shard_degree", shards);
    set("parallelism.fsdp_reshard_after_forward",
        software.zero == 3 && software.reshard_after_forward ? "\"always\"" : "\"never\"");
  }

  void add_offloading() {
    const auto offloads = [&](Offload what) { return std::ranges::count(job_.software.offload, what) > 0; };
    if (offloads(Offload::checkpoints)) launch_.unmatched.emplace_back("offloaded checkpoints");
    if (offloads(Offload::optimizer) != offloads(Offload::parameters)) {
      launch_.unmatched.emplace_back("offloading only one of optimizer and parameters; FSDP offloads both");
    } else if (offloads(Offload::optimizer)) {
      set("training.enable_cpu_offload", "True");
    }
  }

  void add_pipeline() {
    const Layout& layout = job_.layout;
    set("parallelism.pipeline_parallel_degree", layout.pipeline);
    if (layout.pipeline > 1 || layout.expert > 1) set("training.disable_cuda_graphs", "True");
    if (layout.pipeline == 1) return;
    if (job_.model.tied_embeddings) launch_.unmatched.emplace_back("tied embeddings in a pipeline, which it refuses");
    set("parallelism.pipeline_parallel_schedule", layout.virtual_stages > 1 ? "\"Interleaved1F1B\"" : "\"1F1B\"");
    set("parallelism.num_pp_microbatches", partition_.micro_batches);
    std::string ends = "0";
    int layers = 0;
    for (const int count : chunk_layer_counts(partition_)) ends += fmt::format(", {}", layers += count);
    launch_.settings.push_back("cuts = [" + ends + "]");
    launch_.settings.emplace_back(R"(parts = [[f"layers.{i}" for i in range(a, b)] for a, b in zip(cuts, cuts[1:])])");
    launch_.settings.emplace_back(R"(parts[0].insert(0, "tok_embeddings"))");
    launch_.settings.emplace_back(R"(parts[-1] += ["norm", "lm_head"])");
    set("parallelism.module_fqns_per_model_part", "parts");
  }

  void add_kernels() {
    const Software& software = job_.software;
    set("compile.enable", software.fused_elementwise ? "True" : "False");
    if (job_.layout.tensor > 1 && software.overlap_tensor) set("compile.enable_async_tensor_parallel", "True");
    if (software.optimizer_state_bits == 16) set("optimizer.implementation", "\"fused_opt_states_bf16\"");
    if (software.optimizer_state_bits == 8) launch_.unmatched.emplace_back("an 8-bit optimizer state");
    if (software.gradient_bits == 16) launch_.unmatched.emplace_back("16-bit gradients");
    if (job_.workload.precision != DataType::bf16) launch_.unmatched.push_back(name_of(job_.workload.precision));
    if (job_.workload.capacity_factor > 0) launch_.unmatched.emplace_back("workload.capacity_factor");
    launch_.unmatched.emplace_back(software.chunked_loss ? "a config.loss inside ChunkedLossWrapper"
                                                         : "a config.loss without ChunkedLossWrapper");
  }

  const Job& job_;
  const Partition& partition_;
  LaunchSettings launch_{"torchtitan (b5bcd76)"};
};

}  // namespace

LaunchSettings torchtitan_settings(const Job& job, const Partition& partition) {
  return TorchtitanLines(job, partition).all();
}

}  // namespace ringsim
