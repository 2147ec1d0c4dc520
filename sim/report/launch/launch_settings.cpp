#include "sim/report/launch/launch_settings.hpp"

#include <fmt/ranges.h>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"
#include "sim/topology/network/segments.hpp"
#include "sim/topology/network/sites.hpp"
#include "sim/workload/layout/refusals.hpp"

namespace ringsim {
namespace {

/// What the preset does not offer, and what no rules can ask for.
void add_common_gaps(std::vector<std::string>& unmatched, const Job& job) {
  const Software& software = job.software;
  for (const Feature feature : Refusals(job).lacked_features(job)) unmatched.push_back(name_of(feature));
  if (software.optimizer == Optimizer::adan) unmatched.push_back("the optimizer " + name_of(software.optimizer));
}

void add_segments(LaunchSettings& launch, const Job& job) {
  const Fabric& fabric = job.cluster.fabric;
  const auto nodes = static_cast<int>(ceil_div(job.gpus, fabric.gpus_per_node));
  const int segment = std::min(nodes, segment_nodes(fabric, job.gpus));
  if (segment == 1) return;
  if (nodes % segment == 0) {
    launch.slurm = {fmt::format("--nodes={}", nodes), fmt::format("--segment={}", segment)};
  } else {
    launch.unmatched.push_back(
        fmt::format("segments of {} nodes, which Slurm needs to divide the job's {}", segment, nodes));
  }
}

void add_long_links(LaunchSettings& launch, const Job& job) {
  const NcclModel& nccl = job.cluster.nccl;
  if (nccl.buffer_bytes != NcclModel().buffer_bytes)
    launch.environment.push_back(fmt::format("NCCL_BUFFSIZE={:.0f}", nccl.buffer_bytes));
  if (nccl.send_chunk_bytes != NcclModel().send_chunk_bytes)
    launch.environment.push_back(fmt::format("NCCL_P2P_NET_CHUNKSIZE={:.0f}", nccl.send_chunk_bytes));
  if (spans_sites(job.cluster.fabric, job.gpus)) launch.unmatched.emplace_back("ranks that are numbered site by site");
}

}  // namespace

std::optional<LaunchSettings> launch_settings(const Presets& presets, const Prediction& prediction) {
  const Job& job = prediction.job;
  const auto find_rules = [&](const std::string& name) { return presets.launch_rules(name); };
  const Node* rules = job.workload.kind == WorkloadKind::train ? find_rules(job.software.preset) : nullptr;
  if (rules == nullptr) return std::nullopt;
  const Partition partition = partition_of(job);
  LaunchSettings launch = apply_launch_rules(*rules, launch_facts(job, partition, prediction.step_s), find_rules);
  add_common_gaps(launch.unmatched, job);
  add_segments(launch, job);
  add_long_links(launch, job);
  return launch;
}

std::string launch_text(const Presets& presets, const Prediction& prediction) {
  constexpr std::size_t line_width = 110;
  const std::optional<LaunchSettings> launch = launch_settings(presets, prediction);
  if (!launch || !prediction.fits) return "";
  std::vector<std::string> lines;
  if (!launch->slurm.empty()) lines.push_back(fmt::format("# sbatch {}", fmt::join(launch->slurm, " ")));
  for (const std::string& variable : launch->environment) lines.push_back("export " + variable);
  for (const std::string& setting : launch->settings) {
    const bool follows_a_flag = setting.starts_with("--") && !lines.empty() && lines.back().starts_with("--");
    if (follows_a_flag && lines.back().size() + setting.size() < line_width) {
      lines.back() += " " + setting;
      continue;
    }
    if (follows_a_flag) lines.back() += " \\";
    lines.push_back(setting);
  }
  std::string text =
      fmt::format("\nSettings for {} on {} {}, {}\n", launch->framework, format_count(prediction.job.gpus),
                  prediction.job.gpus == 1 ? "GPU" : "GPUs", launch->usage);
  for (const std::string& line : lines) text += "  " + line + "\n";
  std::string gaps;
  for (const std::string& gap : launch->unmatched) gaps += (gaps.empty() ? "" : "; ") + gap;
  return gaps.empty() ? text : text + "  # Assumed, but not set by these: " + gaps + "\n";
}

}  // namespace ringsim
