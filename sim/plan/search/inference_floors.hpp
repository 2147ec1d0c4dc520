#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "sim/plan/search/search_space.hpp"
#include "sim/workload/step/machine.hpp"

namespace ringsim {

/// Times for a sequence that an inference layout stays above, however it spreads and dispatches its experts. They come
/// from sketches of the model without its routed experts and without a pipeline, each of which serves many layouts.
class InferenceFloors {
 public:
  /// One micro-batch's time up to each boundary between layers. The first layer has the embedding, and the last the
  /// head.
  struct Ends {
    std::vector<double> first_piece_s;
    std::vector<double> last_piece_s;
    std::vector<double> all_pieces_s;
  };

  /// Those of one job on any number of GPUs, for searches on any thread.
  struct Sketches {
    std::mutex mutex;
    /// By context, sequences in a pass, whether transfers count, the GPUs if the links depend on them, and split.
    std::map<std::tuple<std::int64_t, std::int64_t, bool, int, Candidate>, Ends> ends;
  };

  static bool suits(const Job& job, const Pinned& pinned);
  InferenceFloors(const Job& job, const Pinned& pinned, Machine& machine);

  void share(std::shared_ptr<Sketches> sketches) { sketches_ = std::move(sketches); }

  /// Under any searched chunk and option, in the layout's own placement order; 0 where none is known.
  double seconds(const Candidate& plain, std::int64_t context);

 private:
  double least_over_chunks(Candidate candidate);
  double pipeline_seconds(Candidate candidate);
  const Ends& ends_of(Candidate candidate, std::int64_t sequences, bool with_transfers);
  bool has_like_stages(const Layout& layout) const;

  Job job_;  // without its experts, as last sketched
  LayerRuns layers_ = layer_runs(job_.model);
  Workload asked_;
  double margin_;
  Pinned pinned_;
  Machine& machine_;
  std::map<Candidate, double> floors_s_;
  std::shared_ptr<Sketches> sketches_ = std::make_shared<Sketches>();
};

}  // namespace ringsim
