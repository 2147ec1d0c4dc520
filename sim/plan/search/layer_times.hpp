#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "sim/plan/search/inference_floors.hpp"
#include "sim/plan/search/search_space.hpp"
#include "sim/plan/search/stage_balance.hpp"

namespace ringsim {

/// The times of a training job's layers. One sketch without a pipeline serves all candidates that split a layer alike.
class LayerTimes {
 public:
  /// Of one job, for searches on any thread.
  struct Sketches {
    std::mutex mutex;
    std::map<std::pair<Candidate, bool>, ModelSeconds> layers;  // also by whether the host runs ahead
    InferenceFloors::Sketches inference;
  };

  LayerTimes(const Job& job, const Pinned& pinned, Machine& machine);

  /// With the same job on other numbers of GPUs. Only those sketches are shared that each would make alike.
  void share(std::shared_ptr<Sketches> sketches);

  /// Null if it is not legal. Valid until another context is asked for.
  const ModelSeconds* of(const Candidate& candidate, std::int64_t context);
  /// With the candidate's recompute_layers in each of these chunks, and as if its modules were recomputed at no cost.
  std::optional<ModelSeconds> least_in_chunks(Candidate candidate, std::span<const int> stage_layers,
                                              std::int64_t context);

  // Floors: times for a sequence that a layout stays above, whatever its choices and refinements; 0 where none is
  // known. Each is from a sketch under the best conditions: a micro-batch that fills the GPU, no recomputation and no
  // dispatch. A closed form adds the bubble.

  /// As if a sequence split at no cost.
  double unsplit_floor_seconds(const Candidate& plain, std::int64_t context);
  /// With its own tensor, Ulysses and ring ranks.
  double floor_seconds(const Candidate& plain, std::int64_t context);

  // What floors are made of.

  bool has_floors() const { return has_floors_; }
  /// Tells apart the layouts whose best cases differ.
  using Split = std::array<int, 7>;
  static Split split_of(const Candidate& plain);
  /// Its split of a sequence alone, under the quickest choices.
  Candidate best_case_of(const Candidate& plain) const;
  /// The job's time for each sequence, in micro-batches that fill its GPUs, less a margin. Nothing if it is not legal.
  std::optional<ModelSeconds> in_full_gpus(Candidate split, std::int64_t context);
  double bubble_factor(const Candidate& plain, std::int64_t context);
  double micro_batches_of(const Candidate& candidate, std::int64_t context);

  /// Null if the job has none.
  InferenceFloors* inference_floors() { return inference_floors_ ? &*inference_floors_ : nullptr; }

 private:
  const ModelSeconds* sketch(const Candidate& candidate, std::optional<std::int64_t> batch, Candidate key, bool leads);
  double floor_under(const Candidate& plain, std::int64_t context);
  void keep_times_of(std::int64_t context);

  Job job_;  // as last sketched
  LayerRuns layers_ = layer_runs(job_.model);
  Machine& machine_;
  Workload asked_;
  bool needs_own_pipeline_;
  bool has_floors_;
  bool has_bubble_;
  Choices quickest_;
  std::optional<InferenceFloors> inference_floors_;
  std::int64_t shared_context_ = asked_.context;
  std::shared_ptr<Sketches> shared_;
  Sketches own_;
  std::map<Split, double> floors_s_;  // without the bubble
};

/// LayerTimes' floor for a sequence that splits at no cost. It needs no list of layouts, as a search does.
double least_sequence_seconds(const Job& job, const Pinned& pinned, std::int64_t context);

}  // namespace ringsim
