#include "validation/compare/ladder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "sim/core/printable.hpp"
#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/sections/cluster_section.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {
namespace {

RungLimit limit_of(const Prediction& prediction, const Validation& validation) {
  const double host_s = prediction.time[TimePart::host];
  const double links_s = validation.transfer_s->predicted;
  // Transfers that outlast the kernels by a quarter set the pace, though the kernels hide most of them.
  constexpr double noticeable = 0.2;
  const double least_s = (prediction.job.software.overlap_ring ? noticeable : 0.5) * prediction.step_s;
  if (std::max(host_s, links_s) < least_s) return RungLimit::compute;
  return host_s > links_s ? RungLimit::host : RungLimit::links;
}

bool changes_cluster(const Setting& setting) { return setting.key == "cluster" || setting.key.starts_with("cluster."); }

/// On the ladder's cluster, with the faults that the rung ran under unless that has its own.
Scenario rung_scenario(const Presets& presets, const std::filesystem::path& file, const Cluster& cluster,
                       std::vector<Setting> settings) {
  std::erase_if(settings, changes_cluster);
  Scenario scenario = read_scenario(presets, {.file = file, .overrides = settings});
  std::vector<Fault> faults = std::exchange(scenario.job.cluster, cluster).fabric.faults;
  if (cluster.fabric.faults.empty()) scenario.job.cluster.fabric.faults = std::move(faults);
  return scenario;
}

Rung predicted_rung(const Presets& presets, const Node& entry, const Cluster& cluster,
                    const std::vector<Setting>& settings, const Runtime& runtime) {
  check_keys(entry, {"scenario", "measured", "held_out"});
  const std::filesystem::path scenario_file = entry.at("scenario").path();
  const std::filesystem::path measured_file = entry.at("measured").path();
  Rung rung{.name = one_line(scenario_file.stem().string()),
            .is_held_out = as::flag().read(entry.at("held_out")),
            .measurement = read_measurement(measured_file)};
  if (!rung.measurement.job.attention) throw entry.at("measured").error("a ladder takes runs of attention only");
  const Scenario scenario = rung_scenario(presets, scenario_file, cluster, settings);
  const Job job = measured_job(presets, scenario, rung.measurement, measured_file.string(), runtime.for_part());
  rung.validation = compare_with_runner(job, rung.measurement);
  const Prediction prediction = predict_as_run(job, rung.measurement);
  rung.limit = limit_of(prediction, rung.validation);
  rung.kernel_basis = prediction.kernel_bases[static_cast<int>(KernelCategory::attention)].value_or(Basis::scaled);
  return rung;
}

Cluster ladder_cluster(const Presets& presets, const Node& cluster, const std::vector<Setting>& settings) {
  Node scenario = Node::mapping({{"cluster", cluster}});
  for (const Setting& setting : settings) apply_setting(presets, scenario, setting);
  return read_cluster(presets, scenario.at("cluster"));
}

}  // namespace

const Rung* Ladder::worst_held_out() const {
  const Rung* worst = nullptr;
  for (const Rung& rung : rungs) {
    if (rung.is_held_out && (worst == nullptr || std::abs(rung.error()) > std::abs(worst->error()))) worst = &rung;
  }
  return worst;
}

std::optional<ErrorSummary> Ladder::held_out_errors() const {
  std::vector<double> errors;
  for (const Rung& rung : rungs) {
    if (rung.is_held_out) errors.push_back(rung.error());
  }
  return errors.empty() ? std::nullopt : std::optional(summary_of(errors));
}

bool Ladder::is_within(double tolerance) const {
  const Rung* worst = worst_held_out();
  return worst != nullptr && worst->validation.is_within(tolerance);
}

Ladder predict_ladder(const Presets& presets, const std::filesystem::path& file, const std::vector<Setting>& settings,
                      const Runtime& runtime) {
  const Node root = load_document(file);
  check_keys(root, {"format_version", "cluster", "link_timings", "rungs", "notes"});
  check_format_version(root);
  Ladder ladder{.cluster = ladder_cluster(presets, root.at("cluster"), settings)};
  if (std::ranges::any_of(settings, changes_cluster)) {
    ladder.notes.push_back(
        fmt::format("This is for {}, and not for the ladder's own cluster, to which the roles refer.",
                    one_line(ladder.cluster.name)));
  } else if (const Node* notes = root.find("notes")) {
    for (const Node& note : notes->items()) ladder.notes.push_back(one_line(note.scalar()));
  }
  if (root.at("cluster").is_scalar()) ladder.files.push_back(root.at("cluster").path());
  if (const Node* links = root.find("link_timings")) {
    ladder.links = logs_on_cluster(ladder.cluster, {{links->path()}});
    ladder.files.push_back(links->path());
  }
  const std::vector<Node>& entries = root.at("rungs").items();
  std::set<std::filesystem::path> measured;
  for (const Node& entry : entries) {
    runtime.report(ladder.rungs.size(), entries.size());
    Rung& rung = ladder.rungs.emplace_back(predicted_rung(presets, entry, ladder.cluster, settings, runtime));
    ladder.files.insert(ladder.files.end(), {entry.at("scenario").path(), entry.at("measured").path()});
    if (!measured.insert(std::filesystem::weakly_canonical(ladder.files.back())).second)
      throw entry.at("measured").error("an earlier rung has this measurement; list it once");
    if (rung.is_held_out && rung.kernel_basis == Basis::measured) {
      rung.is_held_out = false;
      ladder.notes.push_back(
          fmt::format("{} does not count as held out, since the GPU's profile has its very kernels.", rung.name));
    }
  }
  return ladder;
}

}  // namespace ringsim
