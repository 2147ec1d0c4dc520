#pragma once

#include <span>
#include <string>

#include "sim/workload/step/host_calls.hpp"
#include "sim/workload/step/host_queue.hpp"
#include "sim/workload/step/step.hpp"

namespace ringsim {

/// Writes a block as a host program would issue it: a transfer waits for the kernels before it, and later work waits
/// for a transfer only when told to. Each method that adds an operation returns its index, or -1 if there is none.
class BlockBuilder {
 public:
  BlockBuilder(const Software& software, Machine& machine, Step& step);

  KernelTimer& timer() { return *step_->kernels; }
  Machine& machine() { return *machine_; }

  int kernel(OpRole role, KernelWork work, Cause cause = Cause::compute, int launches = 1);
  /// `after`: operations that only this one waits for.
  int kernel(Operation operation, OpRole role, KernelWork work, int launches, std::span<const int> after = {});

  /// Time on the compute stream beyond that of its kernels.
  void overhead(OpGroup group, double seconds, Cause cause);
  int transfer(const char* name, const Pattern& pattern, double bytes, Cause cause, Stream stream = Stream::transfer,
               std::span<const int> after = {});
  /// In the background. `share`: of the bucket that it travels in.
  int weight_transfer(const char* name, const Pattern& pattern, double bytes, double share);
  /// Between the GPU and host memory.
  int copy(const char* name, double bytes);
  int host_work(const char* name, double seconds);

  /// All that is issued from now on starts after the operation.
  void wait(int operation);
  /// The GPU idles while the host works.
  void stall(double seconds);
  /// The host waits for a result, which takes `seconds` to read; 0: it reads none.
  void read_back(double seconds);
  /// What is issued from now on belongs to this call.
  void call(const HostCall& call);
  void add_host_seconds(double seconds) { queue_.work(is_replaying_ ? 0 : host_ratio_ * seconds); }
  /// The host has already done this much of the block's work when the GPU starts on it.
  void start_ahead(double seconds) { ahead_s_ = seconds; }
  /// By how much the host ends the block before the GPU does.
  double lead_seconds() const;

  /// For a typical rank that shares no link.
  double transfer_seconds(const Pattern& pattern, double bytes, double share = 1);
  /// What a fault multiplies that rank's kernel times by, in the first stage.
  double typical_slowdown() const {
    return machine_->topology().gpu_slowdown(step_->placement.gpu(0, step_->placement.typical_rank()));
  }
  /// Of its kernels, or of launching them where that takes longer.
  double busy_seconds() const;

  /// Adds the block to the step and returns its index.
  int finish(std::string name);

 private:
  using Latest = std::array<int, stream_count>;
  static constexpr Latest none{-1, -1, -1, -1, -1, -1};

  /// A transfer that may still be running, and the share of the SMs that it holds.
  struct SmLoan {
    int operation = -1;
    double share = 0;
    double seconds_left = 0;
  };

  /// `typical_s`: what it takes on the typical rank, for which the host's queue is followed.
  int append(Operation operation, std::span<const int> after, double typical_s, int launches = 0);
  int append_transfer(Operation operation, const Pattern& pattern, std::span<const int> after);
  /// When the typical rank could start another kernel.
  double ready_seconds() const;
  double host_seconds() const { return std::max(0.0, queue_.host_seconds() - ahead_s_); }
  void idle(double seconds);
  void list_kernels(int operation, OpRole role, std::vector<Kernel> kernels);
  double lost_to_transfers(double kernel_s);
  void end_loan(int operation);

  const Software* software_;
  Machine* machine_;
  Step* step_;
  double host_ratio_;
  std::vector<Operation> operations_;
  Latest last_ = none;
  Latest required_ = none;
  std::array<Latest, stream_count> awaited_{none, none, none, none, none, none};
  std::array<SmLoan, stream_count> loans_{};
  double kernel_s_ = 0;

  std::vector<double> ends_s_;  // of each operation, on the typical rank
  HostQueue queue_;
  bool is_replaying_;
  int unlisted_launches_ = 0;  // they go with the next kernel
  double ahead_s_ = 0;

  // Rings repeat one transfer thousands of times.
  struct Estimate {
    int pattern = -1;
    double bytes = 0;
    double share = 1;
    double seconds = 0;
    HeldSms held;
  };
  const Estimate& estimate(const Pattern& pattern, double bytes, double share);
  std::vector<Estimate> estimates_;
};

}  // namespace ringsim
