#include "sim/import/cluster/smi_matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <span>

#include "sim/core/dump_text.hpp"
#include "sim/import/cluster/smi_words.hpp"

namespace ringsim {
namespace {

using SmiWords = std::vector<std::string>;

enum class SmiPath { self, nvlink, pcie_switch, socket, across_sockets };

struct SmiCell {
  SmiPath path = SmiPath::self;
  int nvlinks = 0;

  bool operator==(const SmiCell&) const = default;
};

/// Devices are numbered with the GPUs first, and names are in lower case.
struct SmiMatrix {
  int line = 0;
  int gpus = 0;
  std::size_t columns = 0;
  std::size_t prefix_words = 0;  // that a launcher put before each line
  SmiWords devices;
  std::size_t numa_from_end = 0;  // where the NUMA Affinity column is, counting the last as 1; 0: there is none
  std::map<int, std::string> affinity_of_row;
  std::map<int, int> numa_of_gpu;                // of those that are on one NUMA node
  std::map<std::pair<int, int>, SmiCell> cells;  // the lower number first
};

std::optional<SmiCell> smi_cell(std::string_view word) {
  if (word == "x") return SmiCell{SmiPath::self};
  if (word == "pix" || word == "pxb") return SmiCell{SmiPath::pcie_switch};
  if (word == "phb" || word == "node") return SmiCell{SmiPath::socket};
  if (word == "sys" || word == "soc") return SmiCell{SmiPath::across_sockets};
  const int links = word.starts_with("nv") ? whole_number(word.substr(2)).value_or(0) : 0;
  if (links < 1 || links > 64) return std::nullopt;
  return SmiCell{SmiPath::nvlink, links};
}

bool is_gpu_word(std::string_view word) { return word.starts_with("gpu") && whole_number(word.substr(3)); }

/// As nvidia-smi prints it.
std::string device_label(const std::string& word) {
  std::string label = excerpt_of(word);
  if (is_gpu_word(word) || word.starts_with("nic")) {
    std::transform(label.begin(), label.begin() + 3, label.begin(), [](unsigned char c) { return std::toupper(c); });
  }
  return label;
}

class SmiReader {
 public:
  explicit SmiReader(const std::string& file) : file_(file) {}

  void read_line(const std::string& line, int number) {
    if (std::ranges::none_of(line, [](unsigned char c) { return std::isalnum(c) != 0; })) return;
    line_ = number;
    SmiWords words = smi_words(line);
    const auto first = std::ranges::find(words, "gpu0");
    if (words.end() - first >= 2 && first[1] == "x") start_matrix(first - words.begin());
    if (open_ && !read_row(words)) close_matrix();
    read_legend(words);
    previous_words_ = std::move(words);
  }

  SmiMatrix finish() {
    close_matrix();
    if (!first_) {
      throw dump_error(file_, 0, "no row starts with 'GPU0  X'; give the whole output of 'nvidia-smi topo -m'");
    }
    return *first_;
  }

  std::string nic_name(const std::string& device) const {
    const auto named = legend_.find(device + ":");
    return named == legend_.end() ? device_label(device) : excerpt_of(named->second);
  }

 private:
  InputError error(const std::string& problem) const { return dump_error(file_, line_, problem); }

  void start_matrix(std::size_t prefix_words) {
    close_matrix();
    SmiMatrix matrix{.line = line_, .prefix_words = prefix_words};
    for (auto word = std::ranges::find(previous_words_, "gpu0"); word != previous_words_.end(); ++word) {
      if (*word == "cpu" || *word == "numa" || *word == "gpu" || *word == "affinity") break;
      if (smi_cell(*word)) throw error("the row of GPU0 follows another row; give the output of one node");
      if (is_gpu_word(*word) &&
          (matrix.gpus++ != std::ssize(matrix.devices) || *word != fmt::format("gpu{}", matrix.devices.size()))) {
        throw error("the header above does not count GPU0, GPU1, ... in order");
      }
      if (std::ranges::count(matrix.devices, *word) > 0) {
        throw error(fmt::format("the header above has '{}' twice", excerpt_of(*word)));
      }
      add_device(matrix, *word);
    }
    if (matrix.gpus == 0) throw error("the header that names the columns is missing above this row");
    matrix.columns = matrix.devices.size();
    matrix.numa_from_end = std::ranges::count_if(previous_words_, [](const std::string& word) {
      return word.ends_with("numa");  // also in "AffinityNUMA", and in "GPU NUMA ID", which comes after it
    });
    open_ = std::move(matrix);
  }

  void add_device(SmiMatrix& matrix, const std::string& name) const {
    matrix.devices.push_back(name);
    if (matrix.devices.size() > max_dumped_devices) {
      throw error(fmt::format("the matrix has over {} GPUs and NICs", max_dumped_devices));
    }
  }

  /// False if the line is not a row. A NIC may have a row but no column, where someone cut the matrix to fit a page.
  bool read_row(std::span<const std::string> words) {
    SmiMatrix& matrix = *open_;
    if (words.size() < matrix.prefix_words + 2) return false;
    words = words.subspan(matrix.prefix_words);
    const int row = static_cast<int>(std::ranges::find(matrix.devices, words[0]) - matrix.devices.begin());
    const std::string label = device_label(words[0]);
    if (row == std::ssize(matrix.devices)) {
      if (!smi_cell(words[1])) return false;
      if (is_gpu_word(words[0])) throw error(label + " has a row but no column; the header is cut short");
      add_device(matrix, words[0]);
    }
    if (words.size() <= matrix.columns) {
      throw error(fmt::format("{} has {} of {} cells; the row is cut short or wrapped", label, words.size() - 1,
                              matrix.columns));
    }
    const std::string affinity = words.size() > matrix.columns + 1 ? words[matrix.columns + 1] : "";
    if (smi_cell(affinity)) throw error(label + " has more cells than the header has columns");
    if (!matrix.affinity_of_row.emplace(row, affinity).second) {
      throw error(label + " has a second row; give the output of one node");
    }
    if (row < matrix.gpus && matrix.numa_from_end > 0 && words.size() > matrix.columns + matrix.numa_from_end) {
      if (const auto numa = whole_number(words[words.size() - matrix.numa_from_end])) matrix.numa_of_gpu[row] = *numa;
    }
    for (int column = 0; column < static_cast<int>(matrix.columns); ++column) read_cell(row, column, words[column + 1]);
    return true;
  }

  void read_cell(int row, int column, const std::string& word) {
    const auto wrong = [&](const std::string& problem) {
      return error(fmt::format("{} to {} is '{}', {}", device_label(open_->devices[row]),
                               device_label(open_->devices[column]), excerpt_of(word), problem));
    };
    const std::optional<SmiCell> cell = smi_cell(word);
    if (!cell) throw wrong("where 'nvidia-smi topo -m' prints NV#, PIX, PXB, PHB, NODE or SYS");
    if ((cell->path == SmiPath::self) != (row == column)) throw wrong("so the rows and the columns do not line up");
    if (cell->path == SmiPath::nvlink && std::max(row, column) >= open_->gpus) throw wrong("but a NIC has no NVLink");
    if (open_->cells.emplace(std::minmax(row, column), *cell).first->second != *cell) {
      throw wrong("unlike the way back; the matrix is damaged");
    }
  }

  void read_legend(const SmiWords& words) {
    if (words.size() < 2 || legend_.size() >= max_dumped_devices) return;
    const std::string& label = words[words.size() - 2];
    if (label.starts_with("nic") && label.ends_with(':')) legend_.emplace(label, words.back());
  }

  void close_matrix() {
    if (!open_) return;
    for (int gpu = 0; gpu < open_->gpus; ++gpu) {
      if (open_->affinity_of_row.contains(gpu)) continue;
      throw error(fmt::format("the row of GPU{} is missing; the matrix is cut short or mixed with other text", gpu));
    }
    if (first_ && (first_->devices != open_->devices || first_->cells != open_->cells)) {
      throw dump_error(file_, open_->line,
                       fmt::format("this matrix differs from that at line {}; the nodes of a cluster must be alike, "
                                   "so keep one",
                                   first_->line));
    }
    if (!first_) first_ = open_;
    open_.reset();
  }

  const std::string& file_;
  int line_ = 0;
  SmiWords previous_words_;
  std::optional<SmiMatrix> first_;
  std::optional<SmiMatrix> open_;
  std::map<std::string, std::string> legend_;
};

/// Puts devices into groups that hold no pair with SYS between them.
class SmiGroups {
 public:
  explicit SmiGroups(const SmiMatrix& matrix)
      : group_(matrix.devices.size()), apart_(group_.size(), std::vector<bool>(group_.size())) {
    std::iota(group_.begin(), group_.end(), 0);
    for (const auto& [ends, cell] : matrix.cells) {
      apart_[ends.first][ends.second] = apart_[ends.second][ends.first] = cell.path == SmiPath::across_sockets;
    }
  }

  void join(const std::pair<int, int>& devices, bool even_if_apart = false) {
    const int kept = group_[devices.first];
    const int gone = group_[devices.second];
    if (kept == gone || (apart_[kept][gone] && !even_if_apart)) return;
    std::ranges::replace(group_, gone, kept);
    for (std::size_t other = 0; other < group_.size(); ++other) {
      if (apart_[gone][other]) apart_[kept][other] = apart_[other][kept] = true;
    }
  }

  const std::vector<int>& by_device() const { return group_; }

 private:
  std::vector<int> group_;
  std::vector<std::vector<bool>> apart_;
};

/// Whether the affinity columns put two GPUs on one NUMA node. The same CPUs say so only where some GPU has others.
bool share_numa_node(const SmiMatrix& matrix, int first, int second) {
  const auto& numa = matrix.numa_of_gpu;
  if (std::ssize(numa) == matrix.gpus) return numa.at(first) == numa.at(second);
  const std::string& cpus = matrix.affinity_of_row.at(first);
  if (cpus.empty() || cpus == "n/a" || cpus != matrix.affinity_of_row.at(second)) return false;
  return std::ranges::any_of(matrix.affinity_of_row,
                             [&](const auto& row) { return row.first < matrix.gpus && row.second != cpus; });
}

std::vector<PciePlace> smi_places(const SmiMatrix& matrix) {
  SmiGroups groups(matrix);
  const auto join_along = [&](SmiPath path) {
    for (const auto& [ends, cell] : matrix.cells) {
      if (cell.path != path) continue;
      // NV# hides the PCIe path, but GPUs of one socket have the same CPUs.
      const auto& affinity = matrix.affinity_of_row;
      if (path != SmiPath::nvlink || affinity.at(ends.first) == affinity.at(ends.second)) groups.join(ends);
    }
    return groups.by_device();
  };
  const std::vector<int> switches = join_along(SmiPath::pcie_switch);
  join_along(SmiPath::socket);
  join_along(SmiPath::nvlink);
  // Some drivers print SYS between any two root ports, also those of one socket.
  for (const auto& [ends, cell] : matrix.cells) {
    if (ends.second < matrix.gpus && share_numa_node(matrix, ends.first, ends.second)) groups.join(ends, true);
  }
  const std::vector<int>& sockets = groups.by_device();
  std::vector<PciePlace> places(sockets.size());
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = {sockets[i], switches[i]};
  return places;
}

/// NICs that show SYS to every GPU are not each on a socket of their own. They go to the other socket where the GPUs
/// have one, and else are spread over the GPUs' sockets.
void place_distant_nics(NodeDump& dump) {
  std::vector<int> sockets;
  for (const PciePlace& place : dump.gpu_places) {
    if (std::ranges::count(sockets, place.socket) == 0) sockets.push_back(place.socket);
  }
  const auto is_near = [&](const DumpedNic& nic) { return std::ranges::count(sockets, nic.place.socket) > 0; };
  if (dump.nics.empty() || std::ranges::any_of(dump.nics, is_near)) return;
  if (sockets.size() == 1) sockets = {dump.nics.front().place.socket};
  std::map<int, int> socket_of_switch;
  for (std::size_t i = 0; i < dump.nics.size(); ++i) {
    PciePlace& place = dump.nics[i].place;
    const int spread = sockets[i * sockets.size() / dump.nics.size()];
    place.socket = socket_of_switch.emplace(place.pcie_switch, spread).first->second;
  }
}

}  // namespace

NodeDump parse_smi_matrix(std::string_view text, const std::string& file) {
  SmiReader reader(file);
  for_each_dump_line(text, file, [&](const std::string& line, int number) { reader.read_line(line, number); });
  const SmiMatrix matrix = reader.finish();
  const std::vector<PciePlace> places = smi_places(matrix);

  NodeDump dump{.file = file, .gpu_places = {places.begin(), places.begin() + matrix.gpus}};
  for (std::size_t i = matrix.gpus; i < places.size(); ++i) {
    dump.nics.push_back({reader.nic_name(matrix.devices[i]), places[i]});
  }
  if (matrix.columns < matrix.devices.size()) {
    dump.notes.emplace_back("The matrix has been edited: some NICs have a row but no column. Their rows were read.");
  }
  std::vector<NvlinkBond> bonds;
  for (const auto& [ends, cell] : matrix.cells) {
    if (cell.path == SmiPath::nvlink) bonds.push_back({ends.first, ends.second, cell.nvlinks});
  }
  set_nvlinks(dump, bonds);
  place_distant_nics(dump);
  keep_gpu_nics(dump);
  return dump;
}

}  // namespace ringsim
