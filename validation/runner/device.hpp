#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/device/sensors.hpp"
#include "kernels/moe_operands.hpp"
#include "sim/schedule/attention_blocks.hpp"
#include "sim/schedule/attention_schedule.hpp"
#include "validation/runner/slab.hpp"

namespace ringsim::runner {

/// The machine failed, or a peer did.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A transfer broke, for which another rank may be to blame.
class PeerError : public RunError {
 public:
  using RunError::RunError;
};

/// The tensors that a task's blocks are ranges of. Blocks may share keys, so dK and dV have each block's keys in turn.
/// Forward leaves the gradients empty.
struct AttentionSlabs {
  Slab q, k, v, out, lse, d_out, dq, dk, dv;
};

/// Calls visit(shape, slabs) with each block's own lengths, mask and rows.
void for_each_block(const AttentionShape& heads, std::span<const AttentionBlock> blocks, const AttentionSlabs& slabs,
                    const std::function<void(const AttentionShape&, const AttentionSlabs&)>& visit);

/// As kernels/moe_operands.hpp names them. Indices are held in fp32 slabs, which have their size.
struct MoeSlabs {
  Slab x, router, constant_mix, constant_vectors, up, down;
  Slab logits, chosen, gates, offsets, row_of_slot;
  Slab rows, expert_out, y;          // of this rank's tokens
  Slab visiting_rows, visiting_out;  // of this rank's experts
};

/// Tokens of one tensor, and where they go in another.
struct RowRun {
  std::int64_t to = 0;
  std::int64_t from = 0;
  std::int64_t count = 0;
};

/// Joins it to the last run where the two touch, so that many documents need few kernels.
void append_run(std::vector<RowRun>& runs, const RowRun& run);

/// The kernels of one stream. A CPU runs each at once; a GPU queues it.
class Kernels {
 public:
  virtual ~Kernels() = default;

  virtual void fill(const Slab& to, float value) = 0;
  virtual void copy(const Slab& to, const Slab& from) = 0;
  virtual void accumulate(const Slab& to, const Slab& from) = 0;
  virtual void copy_bytes(std::byte* to, const std::byte* from, std::int64_t bytes) = 0;

  /// Writes only the rows of the blocks' queries and keys.
  virtual void attention(const AttentionShape& heads, std::span<const AttentionBlock> blocks,
                         const AttentionSlabs& slabs, Pass pass) = 0;
  virtual void merge(const Slab& out, const Slab& lse, const Slab& block_out, const Slab& block_lse) = 0;

  // The same on some of the rows. Packed documents make hundreds of runs, too many for Python to launch one by one.
  virtual void copy_rows(const Slab& to, const Slab& from, std::span<const RowRun> runs);
  virtual void accumulate_rows(const Slab& to, const Slab& from, std::span<const RowRun> runs);
  virtual void merge_rows(const Slab& out, const Slab& lse, const Slab& block_out, const Slab& block_lse,
                          std::span<const RowRun> runs);

  virtual void route_and_permute(const MoeShape& shape, const MoeSlabs& slabs) = 0;
  virtual void experts(const MoeShape& shape, const std::vector<std::int32_t>& offsets, const MoeSlabs& slabs) = 0;
  virtual void combine(const MoeShape& shape, const MoeSlabs& slabs) = 0;
};

/// A GPU or a CPU core, with its memory and streams.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual std::string versions() const = 0;
  virtual cuda::SensorReadings read_sensors() const { return {}; }

  /// Throws RunError where there is too little.
  virtual std::shared_ptr<std::byte> allocate(std::int64_t bytes) = 0;
  /// To or from the host. The streams must be drained.
  virtual void copy_and_wait(void* to, const void* from, std::int64_t bytes) = 0;

  virtual Kernels& kernels(RingStream stream) = 0;

  /// Marks the point that the stream's work has reached. Marks are numbered by the caller, and may be set again.
  virtual void mark(int number, RingStream stream) = 0;
  /// Holds the stream's later work until the mark is reached.
  virtual void await(int number, RingStream stream) = 0;
  /// Waits until the streams are drained.
  virtual void drain() = 0;

  /// A mark for seconds_between. On a GPU, only plain marks can be awaited and only these have a time.
  virtual void mark_time(int number, RingStream stream) { mark(number, stream); }
  virtual double seconds_between(int first_mark, int second_mark) = 0;
  /// Whether mark_time can keep the streams from running beside each other.
  virtual bool timers_disturb() const { return false; }

  /// Where a first launch builds plans, loads code or allocates, runs `work` on whatever its tensors hold, and waits.
  virtual void rehearse(const std::function<void(Kernels&)>& /*work*/, RingStream /*stream*/) {}
};

/// Owns a rank's tensors.
class Memory {
 public:
  explicit Memory(Device& device) : device_(&device) {}

  /// fp16 is held as bf16, which has its size and speed.
  Slab allocate(DataType type, std::int64_t tokens, std::int64_t batch, std::int64_t width);

  /// Fills every tensor with NaN, so that a read that comes too early spoils the result.
  void poison();

 private:
  Device* device_;
  std::vector<std::pair<std::shared_ptr<std::byte>, Slab>> tensors_;
};

/// These take slabs that have all their columns.
void upload(Device& device, const Slab& to, const std::vector<float>& values);
std::vector<float> download(Device& device, const Slab& from);

}  // namespace ringsim::runner
