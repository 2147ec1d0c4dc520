#include <fmt/core.h>

#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/resolved_options.hpp"
#include "sim/report/import_report.hpp"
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

Answer import_topology(const Arguments& arguments, const Caller& caller) {
  const std::string output = *arguments.one("--output");
  for (const char* option : {"FILE", "--cluster"}) {
    for (const std::string& input : arguments.all(option)) {
      if (is_same_file(output, input))
        throw InputError(fmt::format("-o {}: that is one of the inputs; name another file", output));
    }
  }
  const auto presets = presets_of(caller);
  const ClusterFile file =
      import_cluster_file(*presets, {.files = arguments.all("FILE"),
                                     .base = arguments.one("--cluster"),
                                     .hosts = chosen_hosts(arguments),
                                     .topology = arguments.one("--topology").value_or(""),
                                     .folder = (std::filesystem::path(".") / output).parent_path()});
  write_output(arguments, "--output", [&] { return file.yaml; });
  return caller.answer([&] { return import_text(file.imported, output); },
                       [&] { return import_json(*presets, file.imported, file.cluster, output); });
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
