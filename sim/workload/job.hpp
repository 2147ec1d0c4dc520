#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/memo.hpp"
#include "sim/cost/cluster.hpp"
#include "sim/model/model.hpp"
#include "sim/workload/layers/op_role.hpp"
#include "sim/workload/pipeline/pipeline_schedule.hpp"
#include "sim/workload/software.hpp"

namespace ringsim {

inline constexpr int max_gpus = 1'000'000;
inline constexpr std::int64_t max_context = std::int64_t{1} << 36;
inline constexpr std::int64_t max_batch = std::int64_t{1} << 24;

enum class WorkloadKind { train, attention, prefill, decode };
template <>
inline constexpr auto enum_names<WorkloadKind> = std::array{"train", "attention", "prefill", "decode"};

/// The images or video frames in each sequence. Their tokens are a part of the context.
struct Images {
  std::optional<std::int64_t> count;  // default: as many as the context holds
  std::int64_t tokens = 0;            // of the language model, for each; 0: there are none
  bool frozen_tower = false;
  bool shard_frames = false;  // the context ranks share them out; otherwise each runs the tower on all

  bool operator==(const Images&) const = default;
};

struct Workload {
  WorkloadKind kind = WorkloadKind::train;
  std::int64_t context = 0;
  std::optional<std::int64_t> batch;         // sequences a step; default: see partition_of
  std::optional<std::int64_t> batch_tokens;  // sets the batch at each context, until that is filled in: see batch.hpp
  int micro_batch = 1;
  DataType precision = DataType::bf16;  // of the linear layers
  std::optional<Mask> mask;             // default: the model's
  bool backward = true;                 // attention workloads only

  std::vector<std::int64_t> documents;         // lengths packed into each sequence; they add up to the context
  std::vector<std::int64_t> document_samples;  // or lengths to draw them from
  std::vector<std::int64_t> document_counts;   // how many documents have each of those; empty: one
  std::string document_column;                 // the file's names for the two, where it had a header
  std::string document_count_column;
  bool padded = false;     // each sequence is one drawn length, padded to the longest of its micro-batch
  Memo draws;              // of documents and routing, and decode's schedules
  std::uint32_t seed = 1;  // of document sampling and natural routing

  Images images;

  std::int64_t cached = 0;  // prefill: tokens of the context already in the KV cache
  std::int64_t chunk = 0;   // prefill: new tokens in each pass through the model; 0: all

  int checked_tokens = 1;  // decode: the queries of a sequence's attention, under speculation. No scenario sets it

  std::optional<double> routing_skew;  // spread of the experts' loads; 0 is balanced; default: natural routing
  double capacity_factor = 0;          // above 0, each expert is padded or cut to this multiple of the mean load

  std::vector<OpRole> timed_roles;  // where only a part of a layer was measured; empty: all. No scenario sets it
};

constexpr bool is_inference(WorkloadKind kind) { return kind == WorkloadKind::prefill || kind == WorkloadKind::decode; }

inline bool runs_backward(const Workload& workload) {
  return workload.kind == WorkloadKind::train || (workload.kind == WorkloadKind::attention && workload.backward);
}

inline bool has_images(const Workload& workload) { return workload.images.tokens > 0 && workload.images.count != 0; }

inline bool is_padded(const Workload& workload) { return workload.padded && !workload.document_samples.empty(); }

/// Another context would not be the same data at another length.
inline bool has_fixed_length(const Workload& workload) { return !workload.documents.empty() || is_padded(workload); }

enum class Axis { tensor, ulysses, ring, data, pipeline };
template <>
inline constexpr auto enum_names<Axis> = std::array{"tensor", "ulysses", "ring", "data", "pipeline"};

struct Layout {
  int tensor = 1;
  int ulysses = 1;
  int ring = 1;
  std::optional<int> data;  // default: the GPUs that are left
  int pipeline = 1;
  int virtual_stages = 1;
  ScheduleKind schedule = ScheduleKind::one_forward_one_backward;
  std::vector<int> stage_layers;  // layers in each of pipeline x virtual_stages chunks; default: as even as possible
  int expert = 1;
  int expert_tensor = 1;  // tensor parallelism inside each routed expert
  int inner_ring = 0;     // ranks of a double ring's inner rings; 0: a flat ring
  TokenLayout tokens = TokenLayout::zigzag;
  std::optional<Exchange> exchange;  // default: the software's
  std::array<Axis, 5> order{Axis::tensor, Axis::ulysses, Axis::ring, Axis::data, Axis::pipeline};  // innermost first

  auto operator<=>(const Layout&) const = default;
};

struct Calibration;
struct ImportMarks;
struct Service;

/// Everything that a prediction depends on.
struct Job {
  Model model;
  Cluster cluster;
  int gpus = 0;
  Workload workload;
  Layout layout;
  Software software;
  std::shared_ptr<const Calibration> calibration;        // null: the presets as they are
  std::shared_ptr<const ImportMarks> import_marks = {};  // null for a job that was not imported
  std::shared_ptr<const Service> service = {};           // null without traffic
};

inline DataType kv_cache_type(const Job& job) {
  return job.software.kv_cache_type.value_or(job.model.quantization.kv_cache.value_or(DataType::bf16));
}

}  // namespace ringsim
