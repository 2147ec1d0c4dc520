#pragma once

#include <map>
#include <vector>

#include "sim/cost/collectives/transfer_shape.hpp"

namespace ringsim {

/// Numbers the distinct shapes in the order in which they come. Most are like the one before.
class ShapeList {
 public:
  int index_of(const TransferShape& shape) {
    if (!shapes_.empty() && shapes_[latest_] == shape) return latest_;
    const auto [entry, is_new] = indices_.try_emplace(shape, shapes_.size());
    if (is_new) shapes_.push_back(shape);
    return latest_ = entry->second;
  }

  const std::vector<TransferShape>& shapes() const { return shapes_; }

 private:
  std::vector<TransferShape> shapes_;
  std::map<TransferShape, int> indices_;
  int latest_ = 0;
};

}  // namespace ringsim
