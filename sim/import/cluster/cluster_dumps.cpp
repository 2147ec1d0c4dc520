#include "sim/import/cluster/cluster_dumps.hpp"

#include <fmt/core.h>

#include "sim/core/dump_text.hpp"
#include "sim/core/files.hpp"
#include "sim/import/cluster/nccl_xml.hpp"
#include "sim/import/cluster/rocm_topology.hpp"
#include "sim/import/cluster/smi_matrix.hpp"

namespace ringsim {
namespace {

enum class DumpFormat { matrix, rocm, xml, slurm, slurm_yaml };

/// "GPU Topology:" above a matrix is not one.
bool is_slurm_yaml_mark(std::string line) {
  std::erase_if(line, [](char letter) { return letter == ' ' || letter == '"' || letter == '\''; });
  line.resize(std::min(line.size(), line.find('#')));
  const bool starts_topology = line.starts_with("-topology:") && !line.ends_with(':');
  return starts_topology || line.starts_with("[{topology:") || line.find("cluster_default:") != std::string::npos ||
         line.starts_with("block_sizes:") || line.starts_with("-block:") || line.starts_with("-switch:") ||
         line.starts_with("blocks:[") || line.starts_with("switches:[");
}

/// With the lines of its errors, unless it is a pipe, which can be read only once.
Node slurm_document(const std::string& text, const std::string& file) {
  if (std::filesystem::is_regular_file(file)) return load_document(file);
  if (std::ssize(text) > max_document_bytes) throw dump_error(file, 0, "larger than the limit of 1 MB");
  return parse_document(text, file);
}

/// By the first of their marks, since a comment or a name further on may hold another's.
DumpFormat format_of_dump(const std::string& text, const std::string& file) {
  std::optional<DumpFormat> format;
  for_each_dump_line(text, file, [&](const std::string& line, int /*number*/) {
    if (format || line.size() < 4 || line.starts_with('#')) return;
    const std::string plain = lower_case(line);
    const auto has = [&](const char* mark) { return plain.find(mark) != std::string::npos; };
    if (has("<system") || has("<?xml") || has("<!--") || has("<graphs")) {
      format = DumpFormat::xml;
    } else if (has("switchname") || has("blockname")) {
      format = DumpFormat::slurm;
    } else if (is_slurm_yaml_mark(plain)) {
      format = DumpFormat::slurm_yaml;
    } else if (is_rocm_topology_mark(plain)) {
      format = DumpFormat::rocm;
    } else if (has("gpu0") && (has("affinity") || has("gpu1") || has("nic0") || has(" x") || has("gpu0x"))) {
      format = DumpFormat::matrix;
    }
  });
  if (format) return *format;
  if (text.empty()) throw dump_error(file, 0, "the file is empty");
  throw dump_error(file, 0,
                   "not the output of 'nvidia-smi topo -m' or 'rocm-smi --showtopo', NCCL topology XML, or Slurm's "
                   "topology.conf or topology.yaml");
}

}  // namespace

ClusterDumps read_cluster_dumps(const std::vector<std::string>& files, const SlurmChoice& choice) {
  ClusterDumps dumps;
  bool has_slurm_yaml = false;
  for (const std::string& file : files) {
    const auto require_first = [&](const auto& earlier) {
      if (!earlier) return;
      throw dump_error(file, 0,
                       fmt::format("has the same format as {}; give one file of each, as all nodes are taken to be "
                                   "alike",
                                   earlier->file));
    };
    const std::string text = read_text_file(file);
    switch (format_of_dump(text, file)) {
      case DumpFormat::matrix:
        require_first(dumps.matrix);
        dumps.matrix = parse_smi_matrix(text, file);
        break;
      case DumpFormat::rocm:
        require_first(dumps.matrix);
        dumps.matrix = parse_rocm_topology(text, file);
        break;
      case DumpFormat::xml:
        require_first(dumps.xml);
        dumps.xml = parse_nccl_xml(text, file);
        break;
      case DumpFormat::slurm:
        require_first(dumps.slurm);
        dumps.slurm = parse_slurm_topology(text, file, choice.only_hosts);
        break;
      case DumpFormat::slurm_yaml:
        require_first(dumps.slurm);
        dumps.slurm = read_slurm_yaml(slurm_document(text, file), file, choice);
        has_slurm_yaml = true;
        break;
    }
  }
  if (!choice.only_hosts.empty() && !dumps.slurm) {
    throw InputError("--hosts picks from a topology.conf or topology.yaml, and none was given");
  }
  if (!choice.topology.empty() && !has_slurm_yaml) {
    throw InputError("--topology picks from a topology.yaml, and none was given");
  }
  if (dumps.matrix && dumps.xml && dumps.matrix->gpu_places.size() != dumps.xml->gpu_places.size()) {
    throw InputError(fmt::format("{} has {} GPUs and {} has {}; take both from the same node, with all its GPUs in use",
                                 dumps.matrix->file, dumps.matrix->gpu_places.size(), dumps.xml->file,
                                 dumps.xml->gpu_places.size()));
  }
  return dumps;
}

}  // namespace ringsim
