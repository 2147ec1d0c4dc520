#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/import/jobs/job_reading.hpp"
#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/presets/gpu_products.hpp"
#include "sim/scenario/sections/cluster_section.hpp"
#include "sim/scenario/settings.hpp"
#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/precision.hpp"

namespace ringsim {
namespace {

/// The settings that make a cluster of this GPU preset; none if it is not a product.
std::vector<Setting> cluster_of_gpu(const Presets& presets, const std::string& gpu) {
  const std::optional<Preset> preset = presets.find(PresetKind::gpu, gpu);
  const std::optional<GpuProduct> product = preset ? gpu_product_of(presets, *preset) : std::nullopt;
  if (!product) return {};
  std::vector<Setting> settings{{"cluster", product->cluster}};
  if (cluster_from_settings(presets, settings).gpu.preset != gpu) settings.push_back({"cluster.gpu", gpu});
  return settings;
}

bool is_like_gpu(const Gpu& first, const Gpu& second) {
  constexpr double within = 0.1;
  return std::abs(first.peak_flops_per_s / second.peak_flops_per_s - 1) < within &&
         std::abs(first.memory_bytes / second.memory_bytes - 1) < within;
}

/// The likeliest GPU that has the memory and the precision, and why.
void guess_cluster(const JobReading& reading, double needed_bytes) {
  const JobSurroundings& shown = reading.record.surroundings;
  std::vector<std::string> gpus{"h100", "h200", "b200", "b300"};
  ValueOrigin origin;
  std::string why = "no file names the GPU";
  if (shown.amd.is_given()) {
    gpus = {*shown.amd, "mi325x", "mi355x"};
    origin = shown.amd.origin;
    why += ", but it is one of AMD's";
  } else if (*shown.lacks_multicast) {
    gpus.insert(gpus.begin(), "a100");
    origin = shown.lacks_multicast.origin;
    why += ", but NCCL finds no multicast, as before Hopper";
  }
  const DraftEntry* precision = reading.draft.find("workload.precision");
  const auto suits = [&](const Gpu& gpu) {
    const auto runs = [&](DataType type) {
      return precision == nullptr || precision->value != name_of(type) || has_units_for(gpu, type);
    };
    return gpu.memory_bytes >= needed_bytes && runs(DataType::fp8) && runs(DataType::mxfp8) && runs(DataType::fp4);
  };
  for (const std::string& gpu : gpus) {
    const std::vector<Setting> settings = cluster_of_gpu(reading.presets, gpu);
    if (settings.empty() || !suits(cluster_from_settings(reading.presets, settings).gpu)) continue;
    if (gpu != gpus.front()) why += "; an earlier one lacks the memory or the precision";
    for (const Setting& setting : settings)
      reading.draft.assume(setting.key, setting.value, why + "; give --cluster", origin);
    return;
  }
  throw InputError("no file names the GPU, and no preset has the memory that the job used; give --cluster");
}

Cluster drafted_cluster(const JobReading& reading) {
  std::vector<Setting> settings;
  for (const DraftEntry& entry : reading.draft.entries) {
    if (entry.key.starts_with("cluster") && !reading.draft.is_given(entry.key))
      settings.push_back({entry.key, entry.value, entry.origin.text()});
  }
  std::ranges::copy_if(reading.draft.given, std::back_inserter(settings),
                       [](const Setting& setting) { return setting.key.starts_with("cluster"); });
  return cluster_from_settings(reading.presets, settings);
}

bool has_own_nodes(const JobReading& reading) {
  return std::ranges::any_of(reading.draft.given, [&](const Setting& setting) {
    if (setting.key != "cluster" && setting.key != "cluster.base") return false;
    const std::vector<Tier> tiers =
        resolve_bases(reading.presets, parse_document(setting.value, setting.origin, "cluster"), PresetKind::cluster);
    return std::ranges::any_of(tiers, [](const Tier& tier) {
      return !tier.is_preset && (!tier.file.empty() || tier.keys.find("gpus_per_node") != nullptr);
    });
  });
}

/// A preset is taken for its GPU and links. A cluster of the user's own is left as it is.
void draft_nodes(const JobReading& reading, const Cluster& cluster) {
  const JobSurroundings& shown = reading.record.surroundings;
  reading.draft.lacks_if(shown.uses_sockets, "NCCL over TCP sockets, without RDMA");
  const Fabric& fabric = cluster.fabric;
  Sourced<std::int64_t> gpus{*shown.gpus_per_node, shown.gpus_per_node.origin};
  const JobSettings& launcher = reading.record.launcher;
  const auto is_number = [&](const char* names) { return launcher.has(names) && number_of(launcher.raw(names)->text); };
  if (!gpus.is_given() && is_number("nproc_per_node") && is_number("nnodes|nodes") &&
      *launcher.degree("nnodes|nodes") > 1)
    gpus = launcher.degree("nproc_per_node");
  if (!gpus.is_given() || *gpus == fabric.gpus_per_node || reading.draft.is_given("cluster.gpus_per_node")) return;
  if (has_own_nodes(reading) || *gpus > fabric.gpus_per_node || fabric.nodes_per_nvlink_domain > 1) {
    reading.draft.notes.push_back(fmt::format("{}: the job had {} GPUs in a node, but the cluster has {}.",
                                              gpus.origin.text(), *gpus, fabric.gpus_per_node));
    return;
  }
  reading.draft.set("cluster.gpus_per_node", gpus);
  reading.draft.assume("cluster.nics_per_node",
                       std::max<std::int64_t>(1, fabric.nics_per_node * *gpus / fabric.gpus_per_node),
                       "as many for each GPU as the preset has");
}

}  // namespace

Cluster draft_cluster(const JobReading& reading, double needed_bytes) {
  JobDraft& draft = reading.draft;
  const Sourced<std::string>& name = reading.record.surroundings.gpu_name;
  const std::vector<Setting> named = cluster_of_gpu(reading.presets, gpu_preset_for_device(reading.presets, *name));
  const Sourced<std::string> printed = reading.record.launcher.text("cluster");
  for (const LoggedRun& run : reading.record.runs) needed_bytes = std::max(needed_bytes, *run.reserved_bytes);
  if (draft.is_given("cluster") || draft.is_given("cluster.gpu")) {
    if (!draft.is_given("cluster"))
      draft.imply("cluster", named.empty() ? default_cluster : named.front().value, "around the given GPU");
  } else if (const auto preset = reading.presets.find(PresetKind::cluster, *printed)) {
    draft.set("cluster", preset->name, printed.origin);
  } else if (!named.empty()) {
    for (const Setting& setting : named) draft.set(setting.key, setting.value, name.origin, "by the GPU's name");
  } else if (name.is_given() || printed.is_given()) {
    throw(name.is_given() ? name : printed)
        .origin.error("no preset has this GPU; give --cluster, as in `ringsim list`, or a file of your own");
  } else {
    guess_cluster(reading, needed_bytes);
  }
  const Cluster cluster = drafted_cluster(reading);
  const Sourced<std::string>& amd = reading.record.surroundings.amd;
  if (!named.empty() && !is_like_gpu(cluster.gpu, cluster_from_settings(reading.presets, named).gpu)) {
    draft.other_job = fmt::format("{} names a GPU of {}", name.origin.text(), named.front().value);
  } else if (amd.is_given() && !is_amd(cluster)) {
    draft.other_job = amd.origin.text() + " shows one of AMD's GPUs";
  } else if (needed_bytes > cluster.gpu.memory_bytes * 1.01) {
    draft.other_job = "the job used more memory than this cluster's GPU has";
  }
  draft_nodes(reading, cluster);
  return cluster;
}

std::int64_t draft_gpus(const JobReading& reading, const Sourced<std::int64_t>& of_framework) {
  const JobSettings& launcher = reading.record.launcher;
  Sourced<std::int64_t> gpus = of_framework;
  try {
    const RawSetting* processes = launcher.raw("nproc_per_node");
    const bool takes_all = processes != nullptr && processes->text == "gpu";
    if (!gpus.is_given()) gpus = launcher.degree("gpus|num_processes");
    if (!gpus.is_given()) {
      gpus = launcher.degree(takes_all ? "gpus_per_node" : "nproc_per_node|num_gpus|NGPU|gpus_per_node");
      const Sourced<std::int64_t> nodes = launcher.degree("nnodes|num_nodes|nodes");
      gpus.value *= *nodes;
      gpus.origin.is_guess |= nodes.origin.is_guess;
    }
  } catch (const InputError& error) {
    if (!reading.draft.is_given("gpus")) throw InputError(std::string(error.what()) + "; or give --gpus");
    gpus = {};
  }
  if (gpus.is_given()) reading.draft.set("gpus", gpus);
  const std::optional<std::int64_t> count = reading.draft.count_at("gpus");
  if (!count) throw InputError("the files do not say how many GPUs the job has; give --gpus");
  if (*count > max_gpus) throw gpus.origin.error("gpus: over the limit of 1,000,000");
  return *count;
}

std::int64_t replicas_of(const JobDraft& draft) {
  std::int64_t replicas = draft.count_at("gpus").value_or(1);
  for (const char* key : {"layout.tensor", "layout.ulysses", "layout.ring", "layout.pipeline"})
    replicas /= draft.count_at(key).value_or(1);
  return std::max<std::int64_t>(1, replicas);
}

void draft_environment(const JobReading& reading) {
  const SettingSource& variables = reading.record.surroundings.variables;
  for (const char* name : {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF"}) {
    const RawSetting* found = variables.find(name);
    if (found != nullptr && holds_text(found->text, "expandable_segments:True"))
      reading.draft.set("software.expandable_segments", true, found->origin);
  }
  const auto is_on = [&](const char* name) {
    const RawSetting* found = variables.find(name);
    return found != nullptr && found->text == "1" ? found : nullptr;
  };
  if (const RawSetting* batched = is_on("NVTE_BATCH_MHA_P2P_COMM");
      batched && reading.record.framework == JobFramework::megatron)
    reading.draft.set("software.ring_sends", "batched", batched->origin);
  if (const RawSetting* priority = is_on("TORCH_NCCL_HIGH_PRIORITY"))
    reading.draft.set("software.ring_priority", true, priority->origin);
  const Cluster cluster = drafted_cluster(reading);
  const NcclModel& nccl = cluster.nccl;
  // Both sizes matter only between nodes.
  const bool spans_nodes = reading.draft.count_at("gpus") > cluster.fabric.gpus_per_node;
  for (const auto& [name, key, of_cluster] :
       {std::tuple{"NCCL_BUFFSIZE", "cluster.nccl.buffer_size", nccl.buffer_bytes},
        {"NCCL_P2P_NET_CHUNKSIZE", "cluster.nccl.send_chunk_size", nccl.send_chunk_bytes}}) {
    const RawSetting* found = variables.find(name);
    const double bytes = found == nullptr ? 0 : number_of(found->text).value_or(0);
    if (bytes >= 65'536 && bytes <= 1 << 30 && bytes != of_cluster && spans_nodes)
      reading.draft.set(key, fmt::format("{:.0f}B", bytes), found->origin);
  }
}

}  // namespace ringsim
