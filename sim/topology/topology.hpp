#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sim/topology/fabric.hpp"
#include "sim/topology/links.hpp"

namespace ringsim {

struct Wiring;

/// The graph of the part of a cluster that a job of `gpus` GPUs occupies. GPUs are numbered from 0, node by node, and
/// so that neighbours are adjacent on a mesh or a torus. It caches routes, so only one thread may use it.
class Topology {
 public:
  /// Throws KeyError if the fabric cannot hold the job, or if its faults cut it apart.
  Topology(const Fabric& fabric, int gpus);
  ~Topology();
  Topology(Topology&&) noexcept;
  Topology& operator=(Topology&&) noexcept;

  const Fabric& fabric() const;
  int gpu_count() const;
  int link_count() const;
  /// What the job can use of the link, after faults and background load. Always positive: no route crosses a dead
  /// link, which has 1 here.
  double link_bytes_per_s(LinkId link) const;
  double link_rated_bytes_per_s(LinkId link) const;
  LinkKind link_kind(LinkId link) const;
  /// The names of the vertices where it starts and ends. Links 2c and 2c + 1 are the two directions of one cable.
  std::pair<std::string, std::string> link_ends(LinkId link) const;
  /// Such as "node2/nic0 -> leaf0/rail0".
  std::string link_name(LinkId link) const;
  /// Factor on the GPU's kernel times: 1 unless it is faulty, or the ranks take turns on one GPU.
  double gpu_slowdown(int gpu) const;
  /// Sentences for the user, about the racks that segments take and faults that the placement avoids.
  const std::vector<std::string>& notes() const;

  /// For this folder's own use.
  const Wiring& wiring() const { return *wiring_; }

 private:
  std::unique_ptr<const Wiring> wiring_;
};

}  // namespace ringsim
