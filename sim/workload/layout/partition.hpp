#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/schedule/attention_schedule.hpp"
#include "sim/workload/job.hpp"
#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/layout/chunk_runs.hpp"
#include "sim/workload/pipeline/pipeline_schedule.hpp"

namespace ringsim {

inline constexpr std::int64_t flex_block_tokens = 128;  // FlexAttention's default block of queries

inline constexpr int max_ring = 16'384;
inline constexpr std::int64_t max_pipeline_tasks = std::int64_t{1} << 24;  // micro-batches x chunks
inline constexpr int max_prefill_pieces = 4096;

/// Replicas beyond this many repeat the earlier ones' draws of documents.
inline constexpr int sampled_replicas = 16;
/// Later micro-batches repeat the earlier ones' draws once a step has this many.
inline constexpr int sampled_sequences = 64;

/// A model's layers by kind. It points into the model.
struct LayerRuns {
  std::vector<const Layer*> kinds;  // the distinct layers
  std::vector<LayerRun> runs;
};

LayerRuns layer_runs(const Model& model);

/// A legal job's split over its GPUs, with every default worked out. It points into the job's model.
struct Partition {
  int data = 1;
  int stage_ranks = 1;                    // GPUs of one pipeline stage
  int shard_group = 1;                    // ranks that ZeRO shards over
  Exchange exchange = Exchange::pass_kv;  // of dense attention, or all_gather where there is only sparse attention
  int slice_multiple = 1;                 // of each run of tokens that a ring's rank holds
  Mask mask = Mask::causal;

  std::int64_t batch = 1;        // sequences a step
  std::int64_t micro_batch = 1;  // sequences in each pass through the model
  int micro_batches = 1;         // of a replica; a prefill's pieces count as micro-batches
  int pieces = 1;                // that a prefill's new tokens are cut into
  std::int64_t queries = 0;      // of one sequence in one pass, padded
  std::int64_t padding = 0;      // tokens added to a sequence
  std::int64_t tokens = 0;       // of one pass on one tensor group

  int variants = 1;  // micro-batches that differ in their documents, or in their piece of a prefill
  int draws = 1;     // replicas that differ in their documents
  // Of a padded batch's variants. `queries` and `tokens` are then those of the longest sample, which decides memory.
  std::vector<std::int64_t> padded_lengths;

  std::vector<const Layer*> kinds;  // the distinct layers
  ChunkRuns chunks;
  PipelineSchedule schedule;
};

/// Throws KeyError, saying what would be legal. With no batch given, each replica has one micro-batch, or in training
/// one for each pipeline stage.
Partition partition_of(const Job& job);
/// The same for a search, which need not compare the model's layers again for each candidate.
Partition partition_of(const Job& job, const LayerRuns& layers);

/// With the queries and tokens of one variant: a prefill's piece, or a padded micro-batch.
Partition variant_partition(const Job& job, Partition partition, int variant);

/// On one tensor group, over the passes of a padded batch; otherwise `tokens`.
double mean_pass_tokens(const Partition& partition);

/// That one sequence is split over in a stage.
int sequence_ranks_of(const Layout& layout);
int replicas_of(int gpus, const Layout& layout);
/// The data ranks that hold one copy of the experts between them, and so run in step.
int expert_sharing_replicas(const Layout& layout);
/// The GPUs of all those in one stage.
int server_stage_gpus(const Layout& layout);

/// The layout's, or else the software's.
Exchange exchange_of(const Job& job);

/// Layers of each chunk where the user gives none. The chunks with the head and the embedding are the first to go
/// short.
std::vector<int> even_stage_layers(int layers, int chunks);

/// One attention layer of one context-parallel group. `sample` is variant x draws + draw; without one, it is the
/// sequence that has the partition's `queries`.
AttentionScheme attention_scheme(const LayerContext& context, const Partition& partition, const Attention& attention,
                                 std::optional<int> sample = {});

/// The layer that an attention workload runs: the first with the widest view.
const Attention& widest_attention(const Model& model);

/// Inference engines split each expert over the tensor ranks that the experts are not spread over. Training does not.
int default_expert_tensor(const Job& job, const Layout& layout);

}  // namespace ringsim
