// Flags of NVIDIA/Megatron-LM: megatron/training/arguments.py, and the fields of TransformerConfig that it exposes.

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/report/launch/launch_settings.hpp"

namespace ringsim {
namespace {

class MegatronFlags {
 public:
  MegatronFlags(const Job& job, const Partition& partition) : job_(job), partition_(partition) {}

  LaunchSettings all() {
    add_batch();
    add_tensor_and_pipeline();
    add_context();
    add_experts();
    add_sharding();
    add_recomputation();
    add_optimizer();
    add_placement();
    return std::move(launch_);
  }

 private:
  void add(const std::string& flag) { launch_.settings.push_back("--" + flag); }
  void add(const std::string& flag, std::int64_t value) { add(fmt::format("{} {}", flag, value)); }

  template <typename Kind>
  bool has_feed_forward() const {
    return std::ranges::any_of(partition_.kinds,
                               [](const Layer* layer) { return std::holds_alternative<Kind>(layer->feed_forward); });
  }

  void add_batch() {
    // It cuts a sequence into two pieces for each context rank, also under Ulysses alone.
    const std::int64_t ranks = std::int64_t{job_.layout.ulysses} * job_.layout.ring;
    const std::int64_t length = round_up(job_.workload.context + partition_.padding, ranks > 1 ? 2 * ranks : 1);
    add("seq-length", length);
    add("max-position-embeddings", length);
    add("micro-batch-size", partition_.micro_batch);
    add("global-batch-size", partition_.batch);
    add(job_.workload.precision == DataType::fp16 ? "fp16" : "bf16");
    if (job_.workload.precision == DataType::fp8) {
      add("fp8-format hybrid");
      add("fp8-recipe tensorwise");  // the default, delayed scaling, cannot recompute norms
    }
    add(job_.software.attention_kernel == AttentionKernel::cudnn ? "attention-backend fused"
                                                                 : "attention-backend flash");
  }

  /// "Et*19|t*21L": the embedding, each chunk's layers, and the loss.
  static std::string pipeline_layout(const std::vector<int>& counts) {
    std::string text = "E";
    for (auto run = counts.begin(); run != counts.end() - 1;) {
      const auto end = std::find_if(run, counts.end() - 1, [&](int count) { return count != *run; });
      const std::string chunk = *run == 0 ? "|" : fmt::format("t*{}|", *run);
      text += end - run > 1 ? fmt::format("({})*{}", chunk, end - run) : chunk;
      run = end;
    }
    return text + (counts.back() == 0 ? "" : fmt::format("t*{}", counts.back())) + "L";
  }

  void add_tensor_and_pipeline() {
    const Layout& layout = job_.layout;
    add("tensor-model-parallel-size", layout.tensor);
    if (layout.tensor > 1 && job_.software.sequence_parallel) {
      add("sequence-parallel");
      if (job_.software.overlap_tensor) add("tp-comm-overlap");
    }
    add("pipeline-model-parallel-size", layout.pipeline);
    if (layout.pipeline == 1) return;
    const std::vector<int> counts = chunk_layer_counts(partition_);
    const auto is_mamba = [](const Layer* layer) { return std::holds_alternative<Mamba>(layer->mixer); };
    if (std::ranges::any_of(partition_.kinds, is_mamba)) {
      launch_.unmatched.emplace_back("the stages' layers, which | marks in --hybrid-layer-pattern");
    } else if (std::ranges::min(counts) != std::ranges::max(counts)) {
      add(fmt::format("pipeline-model-parallel-layout '{}'", pipeline_layout(counts)));
    } else if (layout.virtual_stages > 1) {
      add("num-virtual-stages-per-pipeline-rank", layout.virtual_stages);
    }
    if (layout.virtual_stages > 1 && !job_.software.overlap_pipeline) add("no-overlap-p2p-communication");
  }

  void add_context() {
    const Layout& layout = job_.layout;
    add("context-parallel-size", std::int64_t{layout.ulysses} * layout.ring);
    const bool gathers = partition_.exchange == Exchange::all_gather;
    if (layout.ulysses > 1 && layout.ring > 1) {
      add("cp-comm-type a2a+p2p");
      add(fmt::format("hierarchical-context-parallel-sizes {} {}", layout.ulysses, layout.ring));
      if (gathers) launch_.unmatched.emplace_back("all_gather under Ulysses, where Megatron-LM has only p2p");
    } else if (layout.ulysses > 1) {
      add("cp-comm-type a2a");
    } else if (layout.ring > 1) {
      add(gathers ? "cp-comm-type all_gather" : "cp-comm-type p2p");
    }
  }

  void add_experts() {
    if (!has_feed_forward<Moe>()) return;
    add("expert-model-parallel-size", job_.layout.expert);
    add("expert-tensor-parallel-size", job_.layout.expert_tensor);  // its default is the tensor degree
    add("moe-token-dispatcher-type alltoall");
    add("moe-grouped-gemm");
    if (job_.workload.capacity_factor == 0) return;
    add(fmt::format("moe-expert-capacity-factor {}", job_.workload.capacity_factor));
    add("moe-pad-expert-input-to-capacity");
  }

  void add_sharding() {
    const Software& software = job_.software;
    const Layout& layout = job_.layout;
    const int replicas = partition_.data * layout.ring * layout.ulysses;
    if (software.zero >= 1) add("use-distributed-optimizer");
    if (software.zero >= 2) {
      add("use-megatron-fsdp");
      add(software.zero == 2 ? "data-parallel-sharding-strategy optim_grads"
                             : "data-parallel-sharding-strategy optim_grads_params");
      add("ckpt-format fsdp_dtensor");
    } else if (layout.tensor * layout.ulysses * layout.ring > 1) {
      // Required before Blackwell, and refused with FSDP.
      launch_.environment.emplace_back("CUDA_DEVICE_MAX_CONNECTIONS=1");
    }
    if (software.zero >= 1 && partition_.shard_group < replicas) {
      add("num-distributed-optimizer-instances", replicas / partition_.shard_group);
    }
    if (software.overlap_data) add("overlap-grad-reduce");
    if (software.overlap_data && software.zero >= 1) add("overlap-param-gather");
    const bool is_fp16 = job_.workload.precision == DataType::fp16;
    if (software.gradient_bits == 16 && !is_fp16) add("grad-reduce-in-bf16");
    if (software.gradient_bits == 32 && is_fp16) add("accumulate-allreduce-grads-in-fp32");
    if (!software.fused_accumulation) add("no-gradient-accumulation-fusion");
  }

  void add_recomputation() {
    if (job_.software.recompute == Recompute::full) {
      add("recompute-granularity full");
      add("recompute-method uniform");
      add("recompute-num-layers 1");
    } else if (job_.software.recompute == Recompute::selective) {
      add("recompute-granularity selective");
      add(fmt::format("recompute-modules layernorm{}{}", has_feed_forward<DenseFfn>() ? " mlp" : "",
                      has_feed_forward<Moe>() ? " moe" : ""));
    }
  }

  void add_optimizer() {
    const Software& software = job_.software;
    bool offloads = false;
    for (const Offload what : software.offload) {
      offloads |= what == Offload::optimizer;
      if (what != Offload::optimizer) launch_.unmatched.push_back("offloaded " + name_of(what));
    }
    if (!offloads && software.optimizer_state_bits == 32) return;
    if (software.zero == 0) {
      launch_.unmatched.emplace_back("an offloaded or narrow optimizer state, which needs ZeRO 1 or more");
      return;
    }
    add("use-precision-aware-optimizer");
    if (offloads) add("optimizer-cpu-offload");
    if (software.optimizer_state_bits == 32) return;
    const std::string type = software.optimizer_state_bits == 16 ? "bf16" : "fp8";
    add("exp-avg-dtype " + type);
    add("exp-avg-sq-dtype " + type);
  }

  void add_placement() {
    using enum Axis;
    if (job_.layout.order == std::array{tensor, ulysses, ring, pipeline, data}) {
      add("use-tp-pp-dp-mapping");
    } else if (job_.layout.order != Layout{}.order) {
      launch_.unmatched.emplace_back("layout.order");
    }
  }

  const Job& job_;
  const Partition& partition_;
  LaunchSettings launch_{"Megatron-LM (d98e8a6)"};
};

}  // namespace

LaunchSettings megatron_settings(const Job& job, const Partition& partition) {
  return MegatronFlags(job, partition).all();
}

}  // namespace ringsim
