#pragma once

#include <array>
#include <compare>
#include <vector>

#include "sim/core/collectives.hpp"
#include "sim/core/dispatch.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {

/// A way to cut a stage's ranks into communicators: every stride-th rank of a pool, `size` at a time.
struct Group {
  enum class Pool {
    stage,
    replicas,  // the ranks that hold the same dense weights
    sequence,  // the ranks that split one sequence's tokens
  };
  Pool pool = Pool::stage;
  int stride = 1;
  int size = 1;

  auto operator<=>(const Group&) const = default;
};

/// A transfer that all of a stage's communicators of one kind make.
struct Pattern {
  Collective collective = Collective::sendrecv;
  Group group;
  RingOffset offset;  // sendrecv: how far ahead each rank's receiver is
  int inner_ring = 0;
  Dispatch dispatch;  // all_to_all: where it is not NCCL's
  RingSends sends = RingSends::batched;

  auto operator<=>(const Pattern&) const = default;
};

/// All that a rank's kernel times can depend on, other than a fault.
struct RankPosition {
  int ring = 0;
  int sample = 0;  // which draw of documents its replica has

  auto operator<=>(const RankPosition&) const = default;
};

/// Where ranks sit. Those of each stage are numbered from 0, in the order of their GPUs.
class Placement {
 public:
  Placement(const Layout& layout, int data);
  auto operator<=>(const Placement&) const = default;

  int stages() const { return size(Axis::pipeline); }
  int stage_ranks() const { return stage_ranks_; }
  int size(Axis axis) const { return sizes_[static_cast<int>(axis)]; }
  int gpu(int stage, int rank) const;
  int coordinate(int rank, Axis axis) const { return rank / stride(axis) % size(axis); }
  RankPosition position(int rank) const;
  /// The last rank of the first ring. Under a causal mask none has more work, and its hop closes the ring.
  int typical_rank() const { return (size(Axis::ring) - 1) * stride(Axis::ring); }

  Group along(Axis axis) const { return {Group::Pool::stage, stride(axis), size(axis)}; }
  Group sequence_group() const { return {Group::Pool::sequence, 1, size(Axis::ulysses) * size(Axis::ring)}; }
  Group expert_tensor_group() const { return {Group::Pool::stage, 1, expert_tensor_}; }
  Group expert_group() const { return {Group::Pool::stage, expert_tensor_, expert_}; }
  Group dense_replicas() const { return {Group::Pool::replicas, 1, stage_ranks_ / size(Axis::tensor)}; }
  Group expert_replicas() const;

  /// The ranks of the communicator that holds `rank`, in rising order.
  std::vector<int> members(const Group& group, int rank) const;

 private:
  int stride(Axis axis) const { return strides_[static_cast<int>(axis)]; }

  std::array<Axis, 5> order_;
  std::array<int, 5> sizes_;
  std::array<int, 5> strides_{};  // among a stage's ranks; for the pipeline, among GPUs
  int stage_ranks_ = 1;
  int expert_;
  int expert_tensor_;
};

}  // namespace ringsim
