#include "sim/workload/layout/placement.hpp"

namespace ringsim {

Placement::Placement(const Layout& layout, int data)
    : order_(layout.order),
      sizes_{layout.tensor, layout.ulysses, layout.ring, data, layout.pipeline},
      expert_(layout.expert),
      expert_tensor_(layout.expert_tensor) {
  for (const Axis axis : order_) {
    strides_[static_cast<int>(axis)] = stage_ranks_;
    if (axis != Axis::pipeline) stage_ranks_ *= size(axis);
  }
}

int Placement::gpu(int stage, int rank) const {
  const int inside = stride(Axis::pipeline);
  return rank % inside + inside * (stage + stages() * (rank / inside));
}

RankPosition Placement::position(int rank) const {
  return {coordinate(rank, Axis::ring), coordinate(rank, Axis::data) % sampled_replicas};
}

Group Placement::expert_replicas() const {
  const int sharers = expert_ * expert_tensor_;
  return {Group::Pool::stage, sharers, stage_ranks_ / sharers};
}

std::vector<int> Placement::members(const Group& group, int rank) const {
  std::vector<Axis> axes;  // of the pool
  axes.reserve(order_.size());
  int index = 0;  // of the rank in its pool
  int pool_size = 1;
  int pool_start = rank;
  for (const Axis axis : order_) {
    const bool outside = axis == Axis::pipeline || (axis == Axis::tensor && group.pool != Group::Pool::stage) ||
                         (axis == Axis::data && group.pool == Group::Pool::sequence);
    if (outside || size(axis) == 1) continue;
    axes.push_back(axis);
    index += coordinate(rank, axis) * pool_size;
    pool_size *= size(axis);
    pool_start -= coordinate(rank, axis) * stride(axis);
  }
  const int first = index - index / group.stride % group.size * group.stride;
  std::vector<int> ranks(group.size, pool_start);
  for (int member = 0; member < group.size; ++member) {
    int rest = first + member * group.stride;
    for (const Axis axis : axes) {
      ranks[member] += rest % size(axis) * stride(axis);
      rest /= size(axis);
    }
  }
  return ranks;
}

}  // namespace ringsim
