#pragma once

#include <span>
#include <vector>

namespace ringsim {

/// Consecutive layers of one kind.
struct LayerRun {
  int kind = 0;
  int count = 0;

  bool operator==(const LayerRun&) const = default;
};

/// The runs of each of a pipeline's chunks. They share one vector, since a search makes these for every candidate.
class ChunkRuns {
 public:
  void reserve(std::size_t chunks, std::size_t runs) {
    ends_.reserve(chunks);
    runs_.reserve(runs);
  }
  void add_chunk() { ends_.push_back(static_cast<int>(runs_.size())); }
  /// To the last chunk.
  void append(LayerRun run) {
    runs_.push_back(run);
    ++ends_.back();
  }
  /// To the first chunk.
  void prepend(LayerRun run) {
    runs_.insert(runs_.begin(), run);
    for (int& end : ends_) ++end;
  }

  int size() const { return static_cast<int>(ends_.size()); }
  std::span<const LayerRun> operator[](int chunk) const {
    const int first = chunk == 0 ? 0 : ends_[chunk - 1];
    return std::span(runs_).subspan(first, ends_[chunk] - first);
  }
  int layers_of(int chunk) const {
    int layers = 0;
    for (const LayerRun& run : (*this)[chunk]) layers += run.count;
    return layers;
  }

 private:
  std::vector<LayerRun> runs_;
  std::vector<int> ends_;
};

}  // namespace ringsim
