#include "sim/report/launch/launch_settings.hpp"

#include <fmt/ranges.h>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"
#include "sim/scenario/document/fields.hpp"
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

/// A trainer's rules know nothing of inference, and an engine's nothing of training.
const Node* rules_of(const Presets& presets, const Job& job) {
  if (job.workload.kind == WorkloadKind::attention) return nullptr;
  const Node* rules = presets.launch_rules(job.software.preset);
  if (rules == nullptr) return nullptr;
  const Node* serves = rules->find("inference");
  return (serves != nullptr && as::flag().read(*serves)) == is_inference(job.workload.kind) ? rules : nullptr;
}

std::string counted_as(std::int64_t count, const char* noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace

std::optional<LaunchSettings> preset_settings(const Presets& presets, const Job& job, const LaunchFacts& facts) {
  const Node* rules = rules_of(presets, job);
  if (rules == nullptr) return std::nullopt;
  return apply_launch_rules(*rules, facts, [&](const std::string& name) { return presets.launch_rules(name); });
}

std::optional<LaunchSettings> engine_settings(const Presets& presets, const EngineServers& servers) {
  const Job& job = *servers.job;
  if (rules_of(presets, job) == nullptr) return std::nullopt;
  LaunchSettings launch = preset_settings(presets, job, engine_facts(servers)).value();
  launch.usage =
      fmt::format("{} of {}{}", counted_as(servers.copies, "server"), counted_as(servers.gpus(), "GPU"),
                  servers.nodes() > 1 ? fmt::format("; run it on each of a server's {} nodes", servers.nodes()) : "");
  add_common_gaps(launch.unmatched, job);
  add_long_links(launch, job);
  return launch;
}

std::optional<LaunchSettings> launch_settings(const Presets& presets, const Prediction& prediction) {
  const Job& job = prediction.job;
  if (rules_of(presets, job) == nullptr) return std::nullopt;
  if (is_inference(job.workload.kind)) return engine_settings(presets, servers_of(job, prediction.memory));
  LaunchSettings launch =
      preset_settings(presets, job, launch_facts(job, partition_of(job), prediction.step_s)).value();
  add_common_gaps(launch.unmatched, job);
  add_segments(launch, job);
  add_long_links(launch, job);
  return launch;
}

std::string settings_text(const std::string& heading, const LaunchSettings& launch) {
  constexpr std::size_t line_width = 110;
  std::vector<std::string> lines;
  if (!launch.slurm.empty()) lines.push_back(fmt::format("# sbatch {}", fmt::join(launch.slurm, " ")));
  for (const std::string& variable : launch.environment) lines.push_back("export " + variable);
  for (const std::string& setting : launch.settings) {
    const bool continues = launch.is_command
                               ? &setting != &launch.settings.front()
                               : setting.starts_with("--") && !lines.empty() && lines.back().starts_with("--");
    if (continues && lines.back().size() + setting.size() < line_width) {
      lines.back() += " " + setting;
      continue;
    }
    if (continues) lines.back() += " \\";
    lines.push_back((continues && launch.is_command ? "  " : "") + setting);
  }
  std::string text = "\n" + heading + "\n";
  for (const std::string& line : lines) text += "  " + line + "\n";
  std::string gaps;
  for (const std::string& gap : launch.unmatched) gaps += (gaps.empty() ? "" : "; ") + gap;
  return gaps.empty() ? text : text + "  # Assumed, but not set by these: " + gaps + "\n";
}

std::string launch_text(const Presets& presets, const Prediction& prediction) {
  const std::optional<LaunchSettings> launch = launch_settings(presets, prediction);
  if (!launch || !prediction.fits) return "";
  return settings_text(
      fmt::format("Settings for {} on {}{} {}", launch->framework, counted_as(prediction.job.gpus, "GPU"),
                  launch->is_command ? ":" : ",", launch->usage),
      *launch);
}

}  // namespace ringsim
