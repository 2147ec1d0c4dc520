#include <fmt/core.h>

#include "sim/commands/options/number_options.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/resolved_options.hpp"
#include "sim/core/files.hpp"
#include "sim/report/topology_report.hpp"
#include "sim/topology/drawing.hpp"

namespace ringsim {
namespace {

Answer show_topology(Arguments arguments, const Caller& caller) {
  arguments.given["--cluster"] = arguments.all("CLUSTER");
  const auto presets = presets_of(caller);
  const Cluster cluster = cluster_of(*presets, arguments);
  const std::optional<std::string> gpus = arguments.one("--gpus");
  const Extent extent = gpus ? Extent{parse_gpus_option("--gpus", *gpus, 1)} : natural_extent(cluster.fabric);
  TopologySummary summary = summarize_topology(cluster.fabric, extent.gpus);
  if (!extent.note.empty()) summary.notes.push_back(extent.note);
  if (const auto file = arguments.one("--dot")) {
    if (is_same_file(*file, *arguments.one("CLUSTER"))) {
      throw InputError(fmt::format("--dot {}: that is the cluster; name another file", *file));
    }
    write_file(*file, graphviz_drawing(Topology(cluster.fabric, extent.gpus), cluster.name));
    summary.notes.push_back(fmt::format("Wrote {0}. Draw it with: dot -Tsvg -O {0}", *file));
  }
  return caller.answer([&] { return topology_text(cluster, summary); },
                       [&] { return topology_json(*presets, cluster, summary); });
}

}  // namespace

Command topology_show_command() {
  return {{"topology", "show"},
          "describe or draw a cluster",
          "ringsim topology show dgx-h100 --gpus 1024 --dot cluster.dot",
          {{"CLUSTER", "a preset, a GPU's name or a file", Arity::one, true},
           {"--gpus", "describe the part that a job of this size has (default: all, or two leaves or pods)"},
           {"--set", "cluster.KEY=VALUE, such as cluster.oversubscription=4; repeatable", Arity::many},
           {"--dot", "write a Graphviz drawing to this file"}},
          show_topology};
}

}  // namespace ringsim
