#include "sim/plan/compare/job_changes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/scenario/sections/fabric_fields.hpp"
#include "sim/scenario/sections/gpu_section.hpp"
#include "sim/scenario/sections/layout_section.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "sim/scenario/sections/nccl_fields.hpp"
#include "sim/scenario/sections/software_section.hpp"
#include "sim/scenario/sections/workload_section.hpp"
#include "sim/workload/calibration/calibration.hpp"

namespace ringsim {
namespace {

using JobChanges = std::vector<JobChange>;

std::string one_line(const Node& node) {
  constexpr std::size_t longest_shown = 100;
  if (node.is_null()) return "unset";
  if (node.is_scalar()) return node.text;
  std::string text;
  for (const Node& child : node.children) {
    if (!text.empty()) text += ", ";
    if (text.size() > longest_shown) {
      text += "...";
      break;
    }
    text += (node.is_mapping() ? child.name + ": " : "") + one_line(child);
  }
  return node.is_list() ? "[" + text + "]" : "{" + text + "}";
}

void add_change(JobChanges& changes, const std::string& key, const Node& from, const Node& to,
                std::function<void(Job&)> apply) {
  if (from != to) changes.push_back({key, {{key, one_line(from), one_line(to)}}, std::move(apply)});
}

/// One change for each key of the part of a job that `part_of` returns.
template <typename Part, typename PartOf>
void add_each_key(JobChanges& changes, const std::string& section, const Fields<Part>& fields, PartOf part_of,
                  const Job& from, const Job& to) {
  for (const Field<Part>& field : fields) {
    if (!field.write || field.key == "name") continue;
    const Node value = field.write(part_of(to));
    add_change(changes, section + "." + field.key, field.write(part_of(from)), value,
               [&field, part_of, value](Job& job) { field.read(value, part_of(job)); });
  }
}

/// Makes one change of those from `first` on.
void join_changes(JobChanges& changes, std::size_t first, const std::string& name, std::function<void(Job&)> apply) {
  if (changes.size() == first) return;
  JobChange joined{name, {}, std::move(apply)};
  for (std::size_t i = first; i < changes.size(); ++i)
    std::ranges::copy(changes[i].inputs, std::back_inserter(joined.inputs));
  changes.resize(first);
  changes.push_back(std::move(joined));
}

/// Fitted figures mean little one by one.
void add_nccl_change(JobChanges& changes, const Job& from, const Job& to) {
  constexpr std::size_t most_listed = 4;
  const std::size_t first = changes.size();
  add_each_key(changes, "cluster.nccl", nccl_fields(), [](auto& job) -> auto& { return job.cluster.nccl; }, from, to);
  if (changes.size() - first <= most_listed) return;
  join_changes(changes, first, "cluster.nccl", [&to](Job& job) { job.cluster.nccl = to.cluster.nccl; });
  changes.back().inputs = {{"cluster.nccl", "the fit of " + from.cluster.name, "the fit of " + to.cluster.name}};
}

void add_cluster_changes(JobChanges& changes, const Presets& presets, const Job& from, const Job& to) {
  add_change(changes, "cluster.gpu", write_gpu(presets, from.cluster.gpu), write_gpu(presets, to.cluster.gpu),
             [&to](Job& job) { job.cluster.gpu = to.cluster.gpu; });
  const std::size_t first = changes.size();
  add_each_key(changes, "cluster", fabric_fields(), [](auto& job) -> auto& { return job.cluster.fabric; }, from, to);
  add_nccl_change(changes, from, to);
  // Half of one design and half of another is no machine.
  if (from.cluster.preset == to.cluster.preset) return;
  join_changes(changes, first, "interconnect", [&to](Job& job) {
    job.cluster.fabric = to.cluster.fabric;
    job.cluster.nccl = to.cluster.nccl;
  });
}

/// One calibration may give two jobs different constants.
void add_calibration_change(JobChanges& changes, const Job& from, const Job& to) {
  const auto ratios_node = [](const Job& job) {
    const TimeRatios ratios = ratios_of(job);
    Node node = Node::mapping();
    for (const Constant constant : enum_values<Constant>) {
      if (ratios[constant] != 1) node.set(name_of(constant), Node::string(fmt::format("{:.4g}", ratios[constant])));
    }
    return node.children.empty() ? Node() : node;
  };
  add_change(changes, "calibration", ratios_node(from), ratios_node(to),
             [&to](Job& job) { job = with_ratios_of(to, std::move(job)); });
}

void add_workload_changes(JobChanges& changes, const Job& from, const Job& to) {
  const std::size_t first = changes.size();
  add_each_key(changes, "workload", workload_fields(), [](auto& job) -> auto& { return job.workload; }, from, to);
  // Listed documents add up to the context, and each kind of workload has keys of its own.
  if (from.workload.kind != to.workload.kind || from.workload.padded != to.workload.padded ||
      from.workload.documents != to.workload.documents) {
    join_changes(changes, first, "workload", [&to](Job& job) { job.workload = to.workload; });
  }
}

}  // namespace

std::vector<JobChange> changes_between(const Presets& presets, const Job& from, const Job& to) {
  JobChanges changes;
  add_cluster_changes(changes, presets, from, to);
  add_change(changes, "model", write_model(presets, from.model), write_model(presets, to.model),
             [&to](Job& job) { job.model = to.model; });

  std::size_t first = changes.size();
  add_each_key(changes, "software", software_fields(), [](auto& job) -> auto& { return job.software; }, from, to);
  if (from.software.features != to.software.features || from.software.refusals != to.software.refusals) {
    join_changes(changes, first, "software", [&to](Job& job) { job.software = to.software; });
  }

  add_workload_changes(changes, from, to);
  add_change(changes, "gpus", Node::string(std::to_string(from.gpus)), Node::string(std::to_string(to.gpus)),
             [&to](Job& job) { job.gpus = to.gpus; });

  first = changes.size();
  add_each_key(changes, "layout", layout_fields(), [](auto& job) -> auto& { return job.layout; }, from, to);
  join_changes(changes, first, "layout", [&to](Job& job) { job.layout = to.layout; });
  add_calibration_change(changes, from, to);
  return changes;
}

}  // namespace ringsim
