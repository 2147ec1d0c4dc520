#include "sim/workload/layers/remarks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "sim/workload/layers/carried.hpp"
#include "sim/workload/layers/vision.hpp"
#include "sim/workload/layout/stage_layers.hpp"

namespace ringsim {
namespace {

template <typename Remark>
void append_new(std::vector<Remark>& known, const std::vector<Remark>& more) {
  for (const Remark& remark : more) {
    if (std::ranges::count(known, remark) == 0) known.push_back(remark);
  }
}

void remark_on_streams(PartRemarks& remarks, const Job& job) {
  const Model& model = job.model;
  if (model.residual_streams > 1) remarks.mechanisms.emplace_back("hyper-connections");
  if (model.residual_block > 0) remarks.mechanisms.emplace_back("attention residuals");
  if (model.per_layer_inputs.width > 0) remarks.mechanisms.emplace_back("per-layer inputs");
  if (model.residual_streams > 1 || model.residual_block > 0) {
    remarks.notes.emplace_back(
        "The mixing of residual streams has no timings, so it is derived from the bytes that it moves.");
  }
  if (job.layout.pipeline > 1 && shares_attention_across(model, stage_layers_of(job))) {
    remarks.notes.emplace_back(
        "A stage reads keys and values or picks that an earlier stage made. They are charged as sent on, but a "
        "framework may refuse that split, as Megatron does for picks; layout.stage_layers moves it.");
  }
}

void remark_on_mtp(PartRemarks& remarks, const Job& job) {
  if (job.model.mtp_layers == 0) return;
  remarks.mechanisms.emplace_back("multi-token prediction");
  if (!is_inference(job.workload.kind)) return;
  remarks.notes.emplace_back(
      "Multi-token prediction is charged its weights, its cache and one pass of each depth. Neither the gain from "
      "speculation nor the checking of its guesses is counted.");
}

void remark_on_dispatch(PartRemarks& remarks, const Job& job) {
  constexpr int most_matched_domains = 4;
  const Fabric& fabric = job.cluster.fabric;
  const int domain_gpus = fabric.gpus_per_node * fabric.nodes_per_nvlink_domain;
  if (job.software.dispatcher != Dispatcher::deepep || job.software.ideal ||
      job.workload.kind == WorkloadKind::decode ||
      job.layout.expert * job.layout.expert_tensor <= most_matched_domains * domain_gpus) {
    return;
  }
  remarks.notes.emplace_back(
      "DeepEP spans more than four nodes. On eight, its own manual agrees with the prediction, but another cluster's "
      "large exchanges took 2.7 times as long; time it on yours.");
}

void remark_on_vision(PartRemarks& remarks, const Job& job) {
  const Workload& workload = job.workload;
  if (!has_vision_tower(job)) {
    if (job.model.vision)
      remarks.notes.emplace_back("The vision tower is left out, weights too, since workload.images gives no images.");
    if (has_images(workload))
      remarks.notes.emplace_back("The model has no vision tower, so its images cost what other tokens do.");
    return;
  }
  if (workload.kind == WorkloadKind::decode) return;
  remarks.mechanisms.emplace_back("a vision tower");
  if (const int ranks = job.layout.ring * job.layout.ulysses; ranks > 1 && !workload.images.shard_frames) {
    remarks.notes.push_back(fmt::format(
        "Each of the {} context ranks runs the vision tower on every image; workload.images.shard_frames shares "
        "them out.",
        ranks));
  }
  if (workload.kind == WorkloadKind::train && job.software.lora_rank > 0 && !workload.images.frozen_tower)
    remarks.notes.emplace_back("Under LoRA the vision tower is frozen, and has no adapters.");
}

}  // namespace

PartRemarks layer_remarks(const Job& job, const std::vector<const Layer*>& kinds) {
  std::vector<PartRemarks> by_kind;
  for_each_kind([&]<typename Wanted>(const Wanted& /*kind*/) {
    for (const Layer* layer : kinds) {
      const auto* part = find_part<Wanted>(*layer);
      if (part != nullptr && is_run(*part, job.workload.kind)) by_kind.push_back(kind_of(*part).remarks(*part, job));
    }
  });
  PartRemarks all;
  for (const PartRemarks& remarks : by_kind | std::views::reverse) {
    append_new(all.mechanisms, remarks.mechanisms);
    append_new(all.notes, remarks.notes);
  }
  if (job.workload.kind == WorkloadKind::attention) return all;
  remark_on_streams(all, job);
  remark_on_mtp(all, job);
  remark_on_dispatch(all, job);
  remark_on_vision(all, job);
  return all;
}

}  // namespace ringsim
