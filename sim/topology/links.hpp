#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "sim/core/names.hpp"

namespace ringsim {

/// One direction of a cable, from 0 to link_count() - 1.
using LinkId = int;

using Path = std::vector<LinkId>;

/// Those before `nic` lie inside a node or an NVLink domain.
enum class LinkKind { nvlink, pcie, socket, shared, nic, uplink, core, direct, site };
template <>
inline constexpr auto enum_names<LinkKind> =
    std::array{"nvlink", "pcie", "socket", "shared", "nic", "uplink", "core", "direct", "site"};

constexpr bool is_scale_up(LinkKind kind) { return kind < LinkKind::nic; }

/// A transfer that moves at r bytes a second takes weight x r of the link's bandwidth.
struct LinkLoad {
  LinkId link = 0;
  int weight = 1;
};

/// The parts of a name such as "leaf3/rail1", joined only when asked for. A number below 0 is left out.
struct Vertex {
  const char* name = "";
  int number = -1;
  const char* part = nullptr;
  int part_number = -1;
};

/// Cable c is link 2c from `from` to `to`, and link 2c + 1 back.
struct Cable {
  int from = 0;
  int to = 0;
  LinkKind kind = LinkKind::nvlink;
  double rated_bytes_per_s = 0;
  double bytes_per_s = 0;  // after faults and background load; 0: dead
  double latency_s = 0;
};

constexpr LinkId link_along(int cable) { return 2 * cable; }
constexpr LinkId link_against(int cable) { return 2 * cable + 1; }

/// The vertices and cables of a cluster.
struct LinkTable {
  std::vector<Vertex> vertices;
  std::vector<Cable> cables;

  int add_vertex(const Vertex& vertex);
  int add_cable(int from, int to, LinkKind kind, double bytes_per_s, double latency_s);
  const Cable& cable_of(LinkId link) const { return cables[link / 2]; }
  bool is_dead(int cable) const { return cables[cable].bytes_per_s == 0; }
  std::string vertex_name(int vertex) const;
  double latency_s(const Path& path) const;
};

/// Sums weights link by link, in time that does not depend on the number of links.
class LoadSum {
 public:
  struct Entry {
    LinkId link = 0;
    std::int64_t weight = 0;
  };

  explicit LoadSum(std::size_t link_count) : weights_(link_count) {}

  void add(LinkId link, std::int64_t weight) {
    if (weights_[link] == 0) touched_.push_back(link);
    weights_[link] += weight;
  }
  void add(const Path& path, std::int64_t weight) {
    for (const LinkId link : path) add(link, weight);
  }
  /// The links whose sum is not 0. Leaves this empty.
  std::vector<Entry> take();

 private:
  std::vector<std::int64_t> weights_;
  std::vector<LinkId> touched_;
};

}  // namespace ringsim
