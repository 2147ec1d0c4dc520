#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "sim/plan/search/search_space.hpp"
#include "sim/workload/step/machine.hpp"

namespace ringsim {

/// Times for a sequence that an inference layout stays above, under any searched chunk and option, in its own placement
/// order. They come from sketches without a pipeline, each of which serves many layouts: of the model without its
/// routed experts, and of those experts alone.
class InferenceFloors {
 public:
  /// The host launches while the GPU works, so only each one's times add up.
  struct LayerTime {
    double whole_s = 0;
    double gpu_s = 0;
    double host_s = 0;
  };

  /// One micro-batch's time in each layer. The first has the embedding, and the last the head.
  struct Sketch {
    std::vector<LayerTime> first_piece;
    std::vector<LayerTime> last_piece;
    std::vector<LayerTime> all_pieces;
  };

  /// Those of one job on any number of GPUs, for searches on any thread.
  struct Sketches {
    std::mutex mutex;
    /// By whether it is of the experts, context, sequences in a pass, whether transfers count, the GPUs if the links
    /// depend on them, and split.
    std::map<std::tuple<bool, std::int64_t, std::int64_t, bool, int, Candidate>, Sketch> known;
  };

  /// Whether the framework runs a candidate.
  using Runs = std::function<bool(const Candidate&)>;

  static bool suits(const Job& job, const Pinned& pinned);
  InferenceFloors(const Job& job, const Pinned& pinned, Machine& machine);

  void share(std::shared_ptr<Sketches> sketches) { sketches_ = std::move(sketches); }

  /// However it spreads and dispatches its experts; 0 where none is known.
  double seconds(const Candidate& plain, std::int64_t context);
  /// Closer and dearer: a prefill's, with its own split of the experts. It need not rise above `enough_s`.
  double seconds_with_experts(const Candidate& plain, std::int64_t context, const Runs& runs, double enough_s);

 private:
  struct Part {
    Job job;  // as last sketched
    LayerRuns layers = layer_runs(job.model);
  };
  /// A pipeline without routed experts, in chunks of one size.
  struct Chunked {
    Candidate candidate;
    double seconds = 0;
    const Sketch* sketch = nullptr;
  };

  std::vector<Candidate> bare_choices(const Candidate& plain) const;
  std::vector<Chunked> promising_chunks(Candidate candidate);
  Chunked chunked(Candidate candidate);
  double least_with_experts(const Candidate& bare, const std::vector<Candidate>& dispatches, double least_s);
  double add_experts(const Candidate& bare, Sketch sketch, const Candidate& dispatch);
  Partition select(const Candidate& candidate);
  double pipeline_seconds(const Partition& partition, const Sketch& sketch) const;
  const Sketch& sketch_of(Part& part, Candidate candidate, std::int64_t sequences, int linked_ranks);

  Part dense_;
  std::vector<int> routed_kinds_;  // of each layer, in `routed_`; -1: it has no experts
  Part routed_;                    // each distinct layer's experts, and then the same without the routed ones
  int gpus_;
  Workload asked_;
  double margin_;
  Pinned pinned_;
  Machine& machine_;
  std::map<Candidate, double> floors_s_;
  std::shared_ptr<Sketches> sketches_ = std::make_shared<Sketches>();
};

}  // namespace ringsim
