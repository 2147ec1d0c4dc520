#pragma once

// Each framework's own checks of a training job, restated as its source makes them. They share nothing with the
// presets' rules or with the traits that those are written in.

#include <algorithm>
#include <source_location>
#include <string>
#include <vector>

#include "sim/cost/gpu_product.hpp"
#include "sim/workload/layout/placement.hpp"
#include "sim/workload/layout/sharding.hpp"

namespace ringsim::test {

class FrameworkChecks {
 public:
  explicit FrameworkChecks(const Job& job) : job_(job) {
    const std::string& name = software_.name;
    if (name == "megatron") megatron();
    if (name == "torchtitan") torchtitan();
    if (name == "huggingface") huggingface();
    if (name == "deepspeed") deepspeed();
    if (name == "ring-flash-attn") ring_flash_attn();
  }

  /// The lines of this file whose checks fail.
  const std::vector<unsigned>& failed() const { return failed_; }

 private:
  void require(bool holds, const std::source_location& place = std::source_location::current()) {
    if (!holds) failed_.push_back(place.line());
  }

  template <typename Part>
  std::vector<Part> parts() const {
    std::vector<Part> found;
    for (const Layer& layer : job_.model.layers) {
      if (const Part* part = find_part<Part>(layer)) found.push_back(*part);
    }
    return found;
  }

  /// Whether every rank has the GPU that this order would give it.
  bool is_placed(const std::array<Axis, 5>& order) const {
    const auto coordinates = [&](const std::array<Axis, 5>& axes, int gpu) {
      const std::array sizes{tp_, layout_.ulysses, layout_.ring, partition_.data, pp_};
      std::array<int, 5> found{};
      for (const Axis axis : axes) {
        found.at(static_cast<int>(axis)) = gpu % sizes.at(static_cast<int>(axis));
        gpu /= sizes.at(static_cast<int>(axis));
      }
      return found;
    };
    for (int gpu = 0; gpu < job_.gpus; ++gpu) {
      if (coordinates(order, gpu) != coordinates(layout_.order, gpu)) return false;
    }
    return true;
  }

  bool has_tensor_groups_in_nodes() const {
    const Placement placement(layout_, partition_.data);
    const int node = job_.cluster.fabric.gpus_per_node;
    for (int stage = 0; stage < pp_; ++stage) {
      for (int rank = 0; rank < placement.stage_ranks(); ++rank) {
        const int first = placement.members(placement.along(Axis::tensor), rank).front();
        if (placement.gpu(stage, rank) / node != placement.gpu(stage, first) / node) return false;
      }
    }
    return true;
  }

  void megatron_attention(const Attention& attention) {
    require(attention.kv_heads % tp_ == 0 || tp_ % attention.kv_heads == 0);
    require((attention.heads * attention.dim_qk + attention.kv_heads * (attention.dim_qk + attention.dim_v)) % tp_ ==
            0);
    require(!attention.latent || !overlaps_);
    const std::string ring = partition_.exchange == Exchange::all_gather ? "all_gather" : "p2p";
    if (attention.is_sparse()) {
      require(cp_ == 1 || ring == "all_gather");
      return;
    }
    require(!attention.sinks || !is_packed_);
    require(!attends_in_fp8_ || (bits_of(precision_) < 16 && attention.window == 0 && !attention.sinks));
    const int capability = job_.cluster.gpu.product->id.compute_capability;
    const bool has_fp8_heads = capability < 100 ? attention.dim_qk == 128 && attention.dim_v == 128
                                                : attention.dim_qk <= 192 && attention.dim_v <= 128;
    require(!attends_in_fp8_ || attention.is_sparse() || (has_fp8_heads && capability < 120));
    if (cp_ == 1) return;
    require(!attends_in_fp8_ || (attention.dim_qk == attention.dim_v && (layout_.ring == 1 || ring == "p2p")));
    const std::string type = layout_.ring == 1 ? "a2a" : (layout_.ulysses > 1 ? "a2a+" : "") + ring;
    require(type != "a2a+all_gather");
    require(std::max(attention.kv_heads / tp_, 1) % layout_.ulysses == 0);
    require(attention.window == 0 || type == "a2a" || type == "all_gather");
    require(!attention.sinks || type == "a2a");
    if (has_sparse_attention_) return;  // the releases that have it gather for MLA and packed documents too
    require(!attention.latent || type == "p2p" || type == "a2a+p2p");
    require(!is_packed_ || type == "p2p" || type == "a2a");
  }

  void megatron_mamba(const Mamba& mamba) {
    const int local_groups = mamba.groups / tp_;
    require(mamba.groups % tp_ == 0 && (local_groups < cp_ ? cp_ % local_groups : local_groups % cp_) == 0);
    require(layout_.virtual_stages == 1 && software_.recompute != Recompute::full);
    const std::vector<int> sizes =
        layout_.stage_layers.empty() ? even_stage_layers(job_.model.layers.size(), pp_) : layout_.stage_layers;
    for (int stage = 2; stage < pp_ - 1; ++stage) require(sizes[stage] == sizes[1]);
  }

  bool recomputes(RecomputedModule module) const { return std::ranges::count(software_.recompute_modules, module) > 0; }

  void megatron_dispatch() {
    const int ranks = layout_.expert * layout_.expert_tensor;
    const int node = job_.cluster.fabric.gpus_per_node;
    if (uses(Dispatcher::deepep)) {
      const bool is_listed = std::ranges::count(std::array{2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 144, 160}, ranks) > 0;
      require(is_listed && (ranks > 8 ? node == 8 : node % ranks == 0) && job_.workload.capacity_factor == 0);
    }
    if (!overlaps_dispatch_) return;
    require(pp_ == 1 || layout_.virtual_stages > 1);
    require(software_.recompute == Recompute::none && !recomputes(RecomputedModule::moe));
    require(job_.model.mtp_layers == 0 || (job_.model.mtp_layers == 1 && pp_ > 1 && !is_packed_));
    require(parts<Mamba>().empty() && software_.zero < 2);
  }

  void megatron_finer_choices() {
    require(pp_ == 1 || layout_.schedule == ScheduleKind::one_forward_one_backward);
    require(software_.recompute != Recompute::selective || software_.recompute_layers == 0);
    require(software_.recompute != Recompute::full || software_.recompute_modules.empty());
    if (software_.cuda_graphs) {
      require(!is_packed_ && software_.zero < 2 && !offloads(software_, Offload::checkpoints));
      require(parts<Moe>().empty() || (software_.recompute == Recompute::none && !recomputes(RecomputedModule::moe)));
    }
    if (!splits_by_sample_) return;
    require(pp_ == 1 && software_.zero < 2 && layout_.expert == 1 && parts<Mamba>().empty());
    for (const Attention& attention : parts<Attention>()) require(!attention.latent);
  }

  void megatron() {
    megatron_dispatch();
    megatron_finer_choices();
    require(layout_.ring == 1 || layout_.tokens == TokenLayout::zigzag);
    require(!software_.chunked_loss && !software_.blockwise_ffn && software_.recompute != Recompute::keep_attention);
    for (const Attention& attention : parts<Attention>()) megatron_attention(attention);
    for (const Mamba& mamba : parts<Mamba>()) megatron_mamba(mamba);
    for (const DenseFfn& ffn : parts<DenseFfn>()) require(ffn.width % tp_ == 0);
    for (const Moe& moe : parts<Moe>()) {
      require(moe.shared_width % tp_ == 0 && (!moe.bias || layout_.expert_tensor == 1));
      require(tp_ == 1 || software_.sequence_parallel);
    }
    const bool has_experts = !parts<Moe>().empty();
    const int expert_dp = job_.gpus / pp_ / (has_experts ? layout_.expert * layout_.expert_tensor : tp_);
    const int instances = software_.zero == 0 ? 1 : partition_.data * cp_ / partition_.shard_group;
    require(expert_dp % instances == 0);
    require(software_.zero < 2 || (pp_ == 1 && (instances == 1 || !has_experts)));
    require(is_placed(Layout{}.order) ||
            (is_placed({Axis::tensor, Axis::ulysses, Axis::ring, Axis::pipeline, Axis::data}) &&
             expert_dp == partition_.data));
    if (overlaps_) {
      require(software_.sequence_parallel && has_tensor_groups_in_nodes() && precision_ != DataType::fp4);
      require(partition_.tokens * job_.model.hidden < std::int64_t{1} << 31);
      require(bytes_of(precision_) * partition_.tokens * job_.model.hidden / tp_ * (tp_ - 1) < std::int64_t{1} << 31);
    }
    if (software_.optimizer == Optimizer::muon)
      require(software_.zero < 2 && instances == 1 && !offloads(software_, Offload::optimizer));
    require(!offloads(software_, Offload::parameters));
    require(!offloads(software_, Offload::optimizer) || software_.zero > 0);
    require(!offloads(software_, Offload::checkpoints) || (pp_ == 1 && software_.recompute == Recompute::none));
  }

  void fsdp2() {
    require(is_placed(Layout{}.order) && layout_.ulysses == 1);
    require(software_.zero != 1 && shards_ % cp_ == 0);
    require(offloads(software_, Offload::optimizer) == offloads(software_, Offload::parameters));
    require(cp_ == 1 || !is_recurrent_);
    require(!attends_in_fp8_);
  }

  bool uses(Dispatcher dispatcher) const {
    return software_.dispatcher == dispatcher && layout_.expert * layout_.expert_tensor > 1;
  }

  void no_finer_choices() {
    require(!overlaps_dispatch_ && !splits_by_sample_ && software_.recompute_modules.empty());
    require(software_.recompute == Recompute::none || software_.recompute_layers == 0);
  }

  void torchtitan() {
    no_finer_choices();
    require(!software_.cuda_graphs || (pp_ == 1 && layout_.expert == 1));
    require(layout_.expert > 1 || (!uses(Dispatcher::deepep) && !uses(Dispatcher::hybridep)));
    require(!uses(Dispatcher::deepep) || bits_of(precision_) != 8);
    if (pp_ > 1 && layout_.schedule != ScheduleKind::one_forward_one_backward)
      require(layout_.virtual_stages > 1 && !software_.compile && software_.recompute != Recompute::selective);
    fsdp2();
    require(cp_ == 1 || (partition_.exchange == Exchange::all_gather && layout_.tokens != TokenLayout::striped));
    require(!software_.blockwise_ffn && software_.recompute != Recompute::keep_attention);
    for (const Attention& attention : parts<Attention>()) require(attention.kv_heads % tp_ == 0);
    require(pp_ == 1 || (!job_.model.tied_embeddings && partition_.micro_batches >= pp_));
    require(shards_ * tp_ % layout_.expert == 0);
    require(parts<Moe>().empty() || layout_.expert_tensor == (layout_.expert > 1 ? 1 : tp_));
    require(!overlaps_ || (software_.compile && has_tensor_groups_in_nodes()));
    require(!offloads(software_, Offload::checkpoints));
    require(job_.model.mtp_layers == 0 || (pp_ == 1 && cp_ == 1 && !software_.chunked_loss));
    require(software_.optimizer != Optimizer::muon || (tp_ == 1 && pp_ == 1));
    require(precision_ != DataType::fp4 || (parts<Moe>().empty() && software_.lora_rank == 0));
  }

  /// What Transformers' models and their trainers have, whoever shards them.
  void transformers() {
    no_finer_choices();
    require(!software_.cuda_graphs && !uses(Dispatcher::deepep) && !uses(Dispatcher::hybridep));
    require(tp_ == 1 && pp_ == 1 && layout_.expert_tensor == 1);
    require(software_.recompute == Recompute::none || software_.recompute == Recompute::full);
    require(!offloads(software_, Offload::checkpoints) || software_.recompute == Recompute::full);
    require(cp_ == 1 || (!is_recurrent_ && !has_sparse_attention_));
    require(!attends_in_fp8_);
    for (const Attention& attention : parts<Attention>()) {
      require(layout_.ring == 1 || attention.window == 0);
      require(cp_ == 1 || !attention.sinks);
    }
  }

  void huggingface() {
    transformers();
    fsdp2();
    require(layout_.expert == 1 && !software_.blockwise_ffn);
    require(software_.zero > 0 || !offloads(software_, Offload::parameters));
    if (cp_ == 1) return;
    require(layout_.tokens == TokenLayout::zigzag && partition_.exchange != Exchange::pass_q);
    require(!is_packed_ && partition_.mask == Mask::causal);
    const int dp_shard = shards_ / cp_;
    require(dp_shard > 1 || partition_.data == 1);
  }

  void deepspeed() {
    transformers();
    require(layout_.ring == 1 && is_placed(Layout{}.order));
    for (const Attention& attention : parts<Attention>()) {
      require(attention.kv_heads % cp_ == 0 || cp_ % attention.kv_heads == 0);
      require(cp_ == 1 || (!attention.latent && attention.dim_qk == attention.dim_v));
    }
    require(layout_.expert == 1 || cp_ == 1);
    for (const Moe& moe : parts<Moe>()) require(!software_.blockwise_ffn && (layout_.expert == 1 || !moe.bias));
    require(software_.zero == 0 || shards_ == job_.gpus);
    require(!offloads(software_, Offload::optimizer) || software_.zero > 0);
    require(!offloads(software_, Offload::parameters) || software_.zero == 3);
  }

  void ring_flash_attn() {
    transformers();
    require(layout_.ulysses == 1 && layout_.expert == 1);
    require(software_.offload.empty() && !software_.chunked_loss && !software_.blockwise_ffn);
    if (cp_ == 1 || layout_.tokens == TokenLayout::contiguous) return;
    require(partition_.mask == Mask::causal && partition_.exchange == Exchange::pass_kv);
    require(layout_.tokens == TokenLayout::zigzag || !is_packed_);
  }

  const Job& job_;
  const Layout& layout_ = job_.layout;
  const Software& software_ = job_.software;
  Partition partition_ = partition_of(job_);
  int tp_ = layout_.tensor;
  int cp_ = layout_.ulysses * layout_.ring;
  int pp_ = layout_.pipeline;
  int shards_ = software_.zero == 0 ? 1 : partition_.shard_group;
  bool is_packed_ = job_.workload.documents.size() > 1;
  bool overlaps_ = software_.overlap_tensor && tp_ > 1;
  bool overlaps_dispatch_ = software_.overlap_dispatch && layout_.expert > 1;
  bool splits_by_sample_ = software_.context_by_sample && is_packed_ && cp_ > 1;
  DataType precision_ = job_.workload.precision;
  bool is_recurrent_ = !parts<Mamba>().empty() || !parts<DeltaNet>().empty();
  bool has_sparse_attention_ = std::ranges::any_of(parts<Attention>(), &Attention::is_sparse);
  bool has_dense_attention_ = !std::ranges::all_of(parts<Attention>(), &Attention::is_sparse);
  bool attends_in_fp8_ = software_.attention_type == DataType::fp8 && has_dense_attention_;
  std::vector<unsigned> failed_;
};

}  // namespace ringsim::test
