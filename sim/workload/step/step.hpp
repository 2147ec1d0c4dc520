#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sim/workload/cause.hpp"
#include "sim/workload/pipeline/pipeline_schedule.hpp"
#include "sim/workload/step/kernel_timer.hpp"
#include "sim/workload/step/machine.hpp"

namespace ringsim {

/// A rank runs the operations of each stream in order. `host` is the CPU that launches them. `outer_transfer` has
/// the hops between a double ring's rings, and dispatch that is overlapped.
enum class Stream { compute, transfer, outer_transfer, data, offload, host };
inline constexpr int stream_count = 6;

struct Operation;

/// Kernels whose time differs from rank to rank.
class UnevenWork {
 public:
  virtual ~UnevenWork() = default;
  virtual void add_seconds(const Operation& operation, std::span<const RankPosition> positions,
                           std::span<double> seconds) const = 0;
  virtual std::vector<Kernel> kernels(const Operation& operation, RankPosition position) const = 0;
};

/// Every rank of a stage runs every operation. A flow starts once all of its ranks have reached its operation, and
/// the operation ends on a rank once that rank's flows have.
struct Operation {
  const char* name = "";
  Stream stream = Stream::compute;
  Cause cause = Cause::compute;
  OpGroup group{};                                              // on the compute stream
  std::array<int, stream_count> after{-1, -1, -1, -1, -1, -1};  // the block's operation on each stream to wait for

  double seconds = 0;  // on every rank
  const UnevenWork* uneven = nullptr;
  RingOffset offset;  // for `uneven`
  int parts = 0;      // for `uneven`: a bit for each of its kernels

  int pattern = -1;  // a transfer's, in Step::patterns
  double bytes = 0;
  double share = 1;  // of the collective that carries those bytes with others, and so of its time
  int kernels = -1;  // those of every rank, in Step::kernel_lists
};

/// A layer's pass, with the traffic that it overlaps. A rank starts its next block when all its streams have drained.
struct Block {
  std::string name;
  std::vector<Operation> operations;
  bool has_early_result = false;  // a pair's forward pass has ended once the early_result_streams have drained
};
inline constexpr std::array early_result_streams{Stream::outer_transfer, Stream::host};

struct BlockRun {
  int block = 0;
  int repeats = 1;
};
using BlockList = std::vector<BlockRun>;

struct TurnWork {
  BlockList blocks;
  int runs_after_sends = 0;          // the last ones, which the turn's results do not wait for
  bool sends_forward_early = false;  // with the early result of the block before those
};

struct ChunkWork {
  std::array<std::vector<TurnWork>, enum_names<TaskKind>.size()> tasks;  // by kind; micro-batches take these in turn
  TurnWork first_forward;  // these two also carry the traffic that happens once a step
  TurnWork last_gradients;
  std::map<std::array<int, 3>, TurnWork> pairs;  // with its forward task, by Step::pair_key
};

struct StageWork {
  BlockList opening;                                     // before the stage's first task
  BlockList closing;                                     // after its last
  BlockList update;                                      // after every stage has closed
  std::vector<std::pair<int, std::int64_t>> block_uses;  // how often it runs each block in a step, if at all
};

/// Everything that the ranks do in one step.
struct Step {
  Placement placement;
  PipelineSchedule schedule;
  std::vector<Pattern> patterns;
  std::vector<Block> blocks;
  std::vector<std::unique_ptr<UnevenWork>> uneven_work;
  RankPosition positions_matter{};  // 1 for each part of a position that some uneven work depends on

  std::vector<ChunkWork> chunks;
  std::vector<StageWork> stages;
  int groups_in_flight = 1;   // decode: copies of the one micro-batch that take turns on each stage
  double boundary_bytes = 0;  // of the residual stream, that each rank sends to the next chunk, or back
  std::array<std::vector<double>, 2> carried_bytes;  // sent beside it, by direction and stage; empty: none
  bool blocking_sends = false;

  std::unique_ptr<KernelTimer> kernels;
  std::vector<std::vector<Kernel>> kernel_lists;
  bool is_sketch = false;

  int variants() const { return static_cast<int>(chunks.front().tasks.front().size()); }
  std::array<int, 3> pair_key(const Turn& pair) const {
    return {pair.back().chunk, pair.front().micro_batch % variants(), pair.back().micro_batch % variants()};
  }
  const TurnWork& work(const Turn& turn) const;
  /// By each rank of a stage after a task; where its chunks differ, on average.
  double sent_bytes(int stage, Pass direction) const {
    const std::vector<double>& carried = carried_bytes[static_cast<int>(direction)];
    return boundary_bytes + (carried.empty() ? 0 : carried[stage]);
  }

  /// Empty unless the step was built with_kernel_list. Their times leave out what transfers beside them take away.
  std::vector<Kernel> kernels_of(const Operation& operation, RankPosition position) const;
};

enum class Detail {
  sketch,  // quick to build and never slower: no traffic of weights, and one kernel and one transfer for a ring's steps
  full,
  with_kernel_list,  // for Step::kernels_of and KernelTimer::requests
};

/// The job, the partition and the machine must outlive the step.
Step build_step(const Job& job, const Partition& partition, Machine& machine, Detail detail = Detail::full);

}  // namespace ringsim
