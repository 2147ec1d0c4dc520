#include "sim/import/cluster/slurm_topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "sim/core/dump_text.hpp"
#include "sim/topology/network/host_list.hpp"

namespace ringsim {
namespace {

constexpr int max_slurm_levels = 15;

using SlurmPairs = std::map<std::string, std::string>;

/// The KEY=VALUE pairs of a line, with keys in lower case.
SlurmPairs slurm_pairs(std::string_view line) {
  constexpr std::string_view blank = " \t";
  const auto skip_blanks = [&] { line.remove_prefix(std::min(line.size(), line.find_first_not_of(blank))); };
  const auto take_until = [&](std::string_view ends) {
    const std::string_view taken = line.substr(0, line.find_first_of(ends));
    line.remove_prefix(taken.size());
    return taken;
  };
  SlurmPairs pairs;
  for (skip_blanks(); !line.empty(); skip_blanks()) {
    const std::string_view key = take_until(" \t=");
    skip_blanks();
    if (!line.starts_with('=')) {
      throw InputError(fmt::format("'{}' is not KEY=VALUE, as in Nodes=gpu[01-16],gpu20", excerpt_of(key)));
    }
    line.remove_prefix(1);
    skip_blanks();
    const bool is_quoted = line.starts_with('"');
    if (is_quoted) line.remove_prefix(1);
    const std::string_view value = take_until(is_quoted ? "\"" : blank);
    if (is_quoted && !line.empty()) line.remove_prefix(1);
    if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' || c > '~' || c == '='; })) {
      throw InputError(fmt::format("'{}' has a character that no name has", excerpt_of(value)));
    }
    if (!pairs.emplace(lower_case(key), value).second) throw InputError(excerpt_of(key) + " is given twice");
  }
  return pairs;
}

class SlurmReader {
 public:
  explicit SlurmReader(const std::string& file) : file_(file) {}

  bool has_blocks() const { return has_blocks_; }

  std::vector<SlurmEntry> read(std::string_view text) {
    std::string joined;
    int first_line = 0;
    const auto finish_line = [&] {
      try {
        read_line(joined, first_line);
      } catch (const InputError& problem) {
        throw dump_error(file_, first_line, problem.what());
      }
      joined.clear();
    };
    for_each_dump_line(text, file_, [&](const std::string& line, int number) {
      if (joined.empty()) first_line = number;
      joined.append(line, 0, line.find('#'));
      joined.erase(joined.find_last_not_of(" \t") + 1);
      if (!joined.ends_with('\\')) return finish_line();
      joined.pop_back();
    });
    finish_line();
    return std::move(entries_);
  }

 private:
  void read_line(const std::string& line, int number) {
    const std::size_t start = line.find_first_not_of(" \t");
    if (start == std::string::npos) return;
    if (lower_case(line.substr(start, 8)) == "include ") {
      throw InputError("Include is not followed; join the files, or import the output of 'scontrol show topology'");
    }
    if (entries_.empty() && line.find('=') == std::string::npos) return;  // a title
    SlurmPairs pairs = slurm_pairs(line);
    if (pairs.contains("aggregatedblock")) return;  // scontrol's sum of blocks that it has listed
    const auto take = [&](const char* key) {
      const auto entry = pairs.extract(key);
      return entry && entry.mapped() != "(null)" ? entry.mapped() : std::string();
    };
    const bool is_block = pairs.contains("blockname");
    const bool is_from_scontrol = pairs.contains("level");  // it lists all the nodes below each switch
    SlurmEntry entry{take(is_block ? "blockname" : "switchname"), number};
    const std::string hosts = take("nodes");
    const std::string children = is_block ? "" : take("switches");
    // LinkSpeed has no unit, and the others only guide the scheduler.
    for (const char* key : {"linkspeed", "level", "blocksizes", "blocksize", "blockindex"}) take(key);
    if (!pairs.empty()) {
      throw InputError(
          fmt::format("unknown key '{}'; expected SwitchName with Nodes or Switches, or BlockName with "
                      "Nodes",
                      excerpt_of(pairs.begin()->first)));
    }
    if (entry.name.empty() && hosts.empty() && children.empty()) return;
    if (entry.name.empty()) throw InputError("the line needs a SwitchName or a BlockName");
    if (!entries_.empty() && is_block != has_blocks_) throw InputError("the file mixes switches and blocks");
    has_blocks_ = is_block;
    if (!is_block && !is_from_scontrol && hosts.empty() == children.empty()) {
      throw InputError(fmt::format("switch '{}' needs either Nodes or Switches", excerpt_of(entry.name)));
    }
    (children.empty() ? entry.hosts : entry.children) = expand_hosts(children.empty() ? hosts : children);
    listed_names_ += entry.hosts.size() + entry.children.size();
    if (listed_names_ > max_hosts + max_slurm_switches) throw InputError("the file lists over a million names");
    if (entries_.size() == max_slurm_switches) throw InputError("the file has over 100,000 switches");
    entries_.push_back(std::move(entry));
  }

  const std::string& file_;
  bool has_blocks_ = false;
  std::vector<SlurmEntry> entries_;
  std::size_t listed_names_ = 0;
};

void keep_each_host_once(std::vector<SlurmEntry>& entries, const std::vector<std::string>& only_hosts,
                         SlurmTopology& topology) {
  const std::unordered_set<std::string> wanted(only_hosts.begin(), only_hosts.end());
  std::unordered_set<std::string> seen;
  std::set<std::string> repeated;
  for (SlurmEntry& entry : entries) {
    std::erase_if(entry.hosts, [&](const std::string& host) {
      if (!wanted.empty() && !wanted.contains(host)) return true;
      const bool is_repeated = !seen.insert(host).second;
      if (is_repeated) repeated.insert(host);
      return is_repeated;
    });
  }
  for (const std::string& host : only_hosts) {
    if (!seen.contains(host)) throw dump_error(topology.file, 0, fmt::format("has no host '{}'", excerpt_of(host)));
  }
  if (seen.empty()) throw dump_error(topology.file, 0, "no line has Nodes, as 'SwitchName=s0 Nodes=gpu[01-16]' does");
  if (repeated.empty()) return;
  topology.notes.push_back(fmt::format("Hosts that are on several leaves stay on the first: {}.",
                                       excerpt_of(compress_hosts({repeated.begin(), repeated.end()}))));
}

/// Turns Slurm's graph, where a switch may have several parents, into trees.
class SlurmTree {
 public:
  SlurmTree(std::vector<SlurmEntry> entries, SlurmTopology& topology)
      : entries_(std::move(entries)), topology_(topology), links_(entries_.size()) {
    std::map<std::string, int> numbers;
    for (const SlurmEntry& entry : entries_) {
      if (!numbers.emplace(entry.name, static_cast<int>(numbers.size())).second) throw error(entry, "is defined twice");
    }
    for (int at = 0; at < std::ssize(entries_); ++at) {
      links_[at].merged_into = at;
      for (const std::string& child : entries_[at].children) {
        const auto found = numbers.find(child);
        if (found == numbers.end()) {
          throw error(entries_[at], fmt::format("lists the switch '{}', which no line defines", excerpt_of(child)));
        }
        links_[found->second].parents.insert(at);
      }
    }
  }

  void write() {
    find_levels();
    for (int level = 0; level <= max_slurm_levels; ++level) {
      for (int at = 0; at < std::ssize(links_); ++at) {
        if (links_[at].level == level && links_[at].merged_into == at) merge_parents(at);
      }
    }
    std::vector<int> roots;
    for (int at = 0; at < std::ssize(links_); ++at) {
      const Links& own = links_[at];
      if (own.merged_into == at)
        (own.parents.empty() ? roots : links_[merged(*own.parents.begin())].below).push_back(at);
    }
    const auto trees = std::ranges::count_if(roots, [&](int root) { return write_branch(root, ""); });
    if (has_merged_)
      topology_.notes.emplace_back("Switches above the same switch are one here, named after the first.");
    if (trees == 1) return;
    topology_.notes.push_back(
        fmt::format("No switch joins the file's {} separate trees, so a job cannot span them, as in Slurm. If they are "
                    "joined, add a switch and make it the parent of each.",
                    trees));
  }

 private:
  struct Links {
    std::set<int> parents;
    int level = 0;  // above the leaves
    int merged_into = 0;
    std::vector<int> below;
  };

  InputError error(const SlurmEntry& entry, const std::string& problem) const {
    return dump_error(topology_.file, entry.line, fmt::format("'{}' {}", excerpt_of(entry.name), problem));
  }

  void find_levels() {
    for (int level = 0; level <= max_slurm_levels; ++level) {
      for (const Links& own : links_) {
        if (own.level < level) continue;
        for (const int parent : own.parents) {
          if (level == max_slurm_levels) {
            throw error(entries_[parent],
                        fmt::format("is in or above a loop of switches, or over {} levels up", level));
          }
          links_[parent].level = level + 1;
        }
      }
    }
  }

  int merged(int at) {
    while (links_[at].merged_into != at) at = links_[at].merged_into = links_[links_[at].merged_into].merged_into;
    return at;
  }

  /// The lowest parents become one switch, and any higher ones become its parents.
  void merge_parents(int at) {
    std::set<std::pair<int, int>> by_level;
    for (const int parent : links_[at].parents) by_level.emplace(links_[parent].level, merged(parent));
    if (by_level.empty()) return;
    const auto [lowest, kept] = *by_level.begin();
    for (const auto& [level, parent] : by_level) {
      if (level > lowest) {
        links_[kept].parents.insert(parent);
      } else if (parent != kept) {
        links_[kept].parents.merge(links_[parent].parents);
        links_[parent].merged_into = kept;
        has_merged_ = true;
      }
    }
    links_[at].parents = {kept};
  }

  /// False, with nothing written, if no host is below it.
  bool write_branch(int at, const std::string& parent) {
    std::vector<NamedSwitch>& switches = topology_.switches;
    bool has_hosts = !entries_[at].hosts.empty();
    switches.push_back({entries_[at].name, parent, std::move(entries_[at].hosts)});
    for (const int child : links_[at].below) has_hosts |= write_branch(child, entries_[at].name);
    if (!has_hosts) switches.pop_back();
    return has_hosts;
  }

  std::vector<SlurmEntry> entries_;
  SlurmTopology& topology_;
  std::vector<Links> links_;
  bool has_merged_ = false;
};

}  // namespace

SlurmTopology slurm_topology_of(std::vector<SlurmEntry> entries, bool are_blocks, const std::string& file,
                                const std::vector<std::string>& only_hosts) {
  SlurmTopology topology{.file = file, .has_blocks = are_blocks};
  keep_each_host_once(entries, only_hosts, topology);
  if (topology.has_blocks) {
    SlurmEntry root{"all-blocks"};
    for (const SlurmEntry& block : entries) root.children.push_back(block.name);
    entries.insert(entries.begin(), std::move(root));
  }
  SlurmTree(std::move(entries), topology).write();
  return topology;
}

SlurmTopology parse_slurm_topology(std::string_view text, const std::string& file,
                                   const std::vector<std::string>& only_hosts) {
  SlurmReader reader(file);
  std::vector<SlurmEntry> entries = reader.read(text);
  return slurm_topology_of(std::move(entries), reader.has_blocks(), file, only_hosts);
}

}  // namespace ringsim
