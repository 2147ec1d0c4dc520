#include <fmt/core.h>

#include "sim/cli/cluster_options.hpp"
#include "sim/core/files.hpp"
#include "sim/report/import_report.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "sim/scenario/sections/cluster_section.hpp"
#include "sim/topology/network/host_list.hpp"

namespace ringsim {
namespace {

std::vector<std::string> chosen_hosts(const Arguments& arguments) {
  try {
    return expand_hosts(arguments.one("--hosts").value_or(""));
  } catch (const InputError& problem) {
    throw InputError(fmt::format("--hosts: {}", problem.what()));
  }
}

/// A file's path starts from `folder`, where the file that names it will be.
Node base_reference(const std::string& given, const Cluster& base, const std::filesystem::path& folder) {
  if (given.starts_with('{') || !names_file(PresetKind::cluster, Node::string(given))) return write_cluster(base);
  const std::filesystem::path path = std::filesystem::proximate(given, folder);
  return Node::string(path.has_parent_path() ? path.string() : "./" + path.string());
}

ExitStatus import_topology(Arguments arguments) {
  const std::string output = *arguments.one("--output");
  for (const char* option : {"FILE", "--cluster"}) {
    for (const std::string& input : arguments.all(option)) {
      if (std::error_code absent; std::filesystem::equivalent(output, input, absent)) {
        throw InputError(fmt::format("-o {}: that is one of the inputs; name another file", output));
      }
    }
  }
  const bool user_chose_base = arguments.has("--cluster");
  const bool has_racks = user_chose_base && cluster_of(arguments).fabric.nodes_per_nvlink_domain > 1;
  const ClusterDumps dumps = read_cluster_dumps(
      arguments.all("FILE"), {chosen_hosts(arguments), arguments.one("--topology").value_or(""), has_racks});
  arguments.given.try_emplace("--cluster", std::vector{nearest_cluster_preset(dumps)});
  const Cluster base = cluster_of(arguments);
  const std::string given_base = *arguments.one("--cluster");
  ImportedCluster imported = import_cluster(dumps, base, user_chose_base);

  // The file is read back before it is written, so that none is left that does not load.
  imported.base = base_reference(given_base, base, ".");
  const Cluster cluster = read_cluster(parse_document(imported_cluster_yaml(imported), "the imported cluster"));
  imported.base = base_reference(given_base, base, (std::filesystem::path(".") / output).parent_path());
  const std::string yaml = imported_cluster_yaml(imported);
  if (std::ssize(yaml) > max_document_bytes) {
    throw InputError("the imported cluster is over the 1 MB limit of a cluster file; pick a part of it with --hosts");
  }
  write_file(output, yaml);
  fmt::print("{}", arguments.wants_json() ? import_json(imported, cluster, output) : import_text(imported, output));
  return ExitStatus::done;
}

}  // namespace

Command topology_import_command() {
  return {
      {"topology", "import"},
      "build a cluster from a real one's dumps",
      "ringsim topology import topo.txt topo.xml topology.conf --cluster dgx-h100 -o my-cluster.yaml",
      {{"FILE",
        "output of 'nvidia-smi topo -m' or 'rocm-smi --showtopo', NCCL topology XML, Slurm's topology.conf or "
        "topology.yaml; one or more of them",
        Arity::many, true},
       {"--cluster", "the preset, GPU or file that gives what the dumps do not (default: the preset most like them)"},
       {"--hosts", "the GPU nodes among the hosts of Slurm's file, such as 'gpu[001-064]' (default: all)"},
       {"--topology", "which topology of a topology.yaml (default: the cluster's default)"},
       {"-o,--output", "the cluster file to write", Arity::one, true}},
      import_topology};
}

}  // namespace ringsim
