#include "sim/import/cluster/rocm_topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "sim/core/dump_text.hpp"

namespace ringsim {
namespace {

constexpr const char* rocm_advice = "give the whole output of 'rocm-smi --showtopo' or 'amd-smi topology'";

using RocmWords = std::vector<std::string>;

/// One figure for each pair of GPUs.
struct RocmTable {
  int line = 0;  // of its title; 0: the file has no such table
  RocmWords gpus;
  std::vector<RocmWords> rows;

  bool is_whole() const { return !gpus.empty() && rows.size() == gpus.size(); }
  std::optional<int> number(int from, int to) const {
    return std::max(from, to) < std::ssize(rows) ? whole_number(rows[from][to]) : std::nullopt;
  }
};

struct RocmTables {
  RocmTable weights;
  RocmTable hops;
  RocmTable links;
  std::map<int, std::string> numa_of_gpu;
};

/// "gpu3" for rocm-smi, and a bus id such as "0000:0c:00.0" for amd-smi.
bool is_rocm_gpu(std::string_view word) {
  if (word.starts_with("gpu")) return whole_number(word.substr(3)).has_value();
  return word.size() == 12 && word[4] == ':' && word[7] == ':' && word[10] == '.';
}

class RocmReader {
 public:
  explicit RocmReader(const std::string& file) : file_(file) {}

  void read_line(const std::string& line, int number) {
    line_ = number;
    const RocmWords words = dump_words(line);
    if (words.empty() || read_title(words)) return;
    read_numa_node(words);
    const RocmWords row(std::ranges::find_if(words, is_rocm_gpu), words.end());
    if (open_ == nullptr || row.empty()) return;
    if (open_->gpus.empty()) return read_header(row);
    const std::string& gpu = open_->gpus[open_->rows.size()];
    if (row.front() != gpu || row.size() != open_->gpus.size() + 1) {
      throw error(fmt::format("expected the row of {} with {} cells; the table is cut short or wrapped",
                              excerpt_of(gpu), open_->gpus.size()));
    }
    open_->rows.emplace_back(row.begin() + 1, row.end());
    if (open_->is_whole()) open_ = nullptr;
  }

  RocmTables finish() {
    check_closed();
    if (tables_.links.line == 0) throw dump_error(file_, 0, fmt::format("has no table of link types; {}", rocm_advice));
    return std::move(tables_);
  }

 private:
  InputError error(const std::string& problem) const { return dump_error(file_, line_, problem); }

  void check_closed() const {
    if (open_ != nullptr) throw dump_error(file_, open_->line, fmt::format("this table is cut short; {}", rocm_advice));
  }

  bool read_title(const RocmWords& words) {
    for (std::size_t i = 1; i < words.size(); ++i) {
      const bool is_amd_smi = words[i] == "table:" || words[i] == "table";
      const bool is_between_two = words[i] == "between" && i + 1 < words.size() && words[i + 1] == "two";
      if (!is_amd_smi && !is_between_two) continue;
      const std::string& name = words[i - 1];
      RocmTable* table = nullptr;
      if (name.ends_with("weight")) table = &tables_.weights;
      if (name.ends_with("hops")) table = &tables_.hops;
      if (name == "type") table = &tables_.links;
      if (table == nullptr) return false;
      check_closed();
      if (table->line > 0) throw error(fmt::format("line {} has this table too; give one node's output", table->line));
      open_ = table;
      open_->line = line_;
      return true;
    }
    return false;
  }

  void read_header(const RocmWords& words) {
    if (!std::ranges::all_of(words, is_rocm_gpu)) throw error("the header that names the GPUs is missing or damaged");
    if (words.size() > max_dumped_devices) throw error(fmt::format("the table has over {} GPUs", max_dumped_devices));
    open_->gpus = words;
  }

  /// "GPU[3] : (Topology) Numa Node: 1"
  void read_numa_node(const RocmWords& words) {
    const auto gpu = std::ranges::find(words, "gpu");
    if (words.end() - gpu < 5 || words.end()[-3] != "numa" || words.end()[-2] != "node:") return;
    const int number = whole_number(gpu[1].substr(0, gpu[1].find(']'))).value_or(max_dumped_devices);
    if (number < max_dumped_devices) tables_.numa_of_gpu[number] = words.back();
  }

  const std::string& file_;
  int line_ = 0;
  RocmTables tables_;
  RocmTable* open_ = nullptr;
};

std::vector<NvlinkBond> xgmi_bonds(const RocmTables& tables, const std::string& file) {
  const RocmTable& links = tables.links;
  std::vector<NvlinkBond> bonds;
  for (int first = 0; first < std::ssize(links.gpus); ++first) {
    for (int second = first + 1; second < std::ssize(links.gpus); ++second) {
      const std::string& kind = links.rows[first][second];
      const std::string& back = links.rows[second][first];
      if ((kind != "xgmi" && kind != "pcie") || kind != back) {
        throw dump_error(file, links.line,
                         fmt::format("GPUs {} and {} are joined by '{}' and back by '{}', where rocm-smi prints XGMI "
                                     "or PCIE both ways",
                                     first, second, excerpt_of(kind), excerpt_of(back)));
      }
      if (kind == "xgmi" && tables.hops.number(first, second).value_or(1) == 1) bonds.push_back({first, second});
    }
  }
  return bonds;
}

/// A PCIe path weighs 20 for each GPU's way to its NUMA node, plus ACPI's distance between two such nodes, which is
/// under 20 within a socket.
bool share_rocm_socket(const RocmTables& tables, int first, int second) {
  constexpr int least_weight_across_sockets = 60;
  const std::optional<int> weight = tables.weights.number(first, second);
  if (weight && tables.links.rows[first][second] == "pcie") return *weight < least_weight_across_sockets;
  const auto& numa = tables.numa_of_gpu;
  return !numa.contains(first) || !numa.contains(second) || numa.at(first) == numa.at(second);
}

}  // namespace

NodeDump parse_rocm_topology(std::string_view text, const std::string& file) {
  RocmReader reader(file);
  for_each_dump_line(text, file, [&](const std::string& line, int number) { reader.read_line(line, number); });
  const RocmTables tables = reader.finish();
  const int gpus = static_cast<int>(tables.links.gpus.size());

  NodeDump dump{.file = file, .is_amd = true, .nvlinks = xgmi_bonds(tables, file)};
  dump.kind = dump.nvlinks.empty() ? NodeKind::pcie : NodeKind::nvlink_mesh;
  std::vector<int> links_of_gpu(gpus);
  for (const NvlinkBond& bond : dump.nvlinks) {
    dump.nvlinks_per_gpu = std::max({dump.nvlinks_per_gpu, ++links_of_gpu[bond.first], ++links_of_gpu[bond.second]});
  }
  for (int gpu = 0; gpu < gpus; ++gpu) {
    int mate = 0;
    while (mate < gpu && !share_rocm_socket(tables, mate, gpu)) ++mate;
    dump.gpu_places.push_back({mate < gpu ? dump.gpu_places[mate].socket : gpu});
  }
  keep_gpu_nics(dump);
  return dump;
}

bool is_rocm_topology_mark(std::string_view line) {
  constexpr std::array marks{"rocm system management", "weight between two gpus", "hops between two gpus",
                             "type between two gpus",  "weight table:",           "hops table:",
                             "link type table:"};
  return std::ranges::any_of(marks, [&](const char* mark) { return line.find(mark) != std::string_view::npos; });
}

}  // namespace ringsim
