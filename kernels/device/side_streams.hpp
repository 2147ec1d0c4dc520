#pragma once

#include <array>
#include <memory>

#include "kernels/device/stream.hpp"

struct CUevent_st;

namespace ringsim::cuda {

/// Streams on which independent kernels run beside each other, between two points of another stream.
class SideStreams {
 public:
  static constexpr std::size_t count = 4;

  SideStreams();

  Stream operator[](std::size_t index) const { return streams_[index].get(); }

  /// Their later work waits for the earlier work of `main`.
  void fork(Stream main);
  /// And the other way round.
  void join(Stream main);

 private:
  std::array<std::shared_ptr<CUstream_st>, count> streams_;
  std::shared_ptr<CUevent_st> event_;
};

}  // namespace ringsim::cuda
