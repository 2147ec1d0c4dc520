#include "sim/workload/step/block_builder.hpp"

#include <algorithm>

namespace ringsim {
namespace {

constexpr int index_of(Stream stream) { return static_cast<int>(stream); }

/// Whether `next`, which waits for nothing, can be timed as a part of `last`.
bool continues(const Operation& last, const Operation& next) {
  if (last.stream != Stream::compute || next.stream != Stream::compute || last.cause != next.cause) return false;
  if (last.group != next.group) return false;
  return next.uneven == nullptr ||
         (last.uneven == next.uneven && last.offset == next.offset && (last.parts & next.parts) == 0);
}

}  // namespace

int BlockBuilder::kernel(OpRole role, KernelWork work, Cause cause, int launches) {
  return work.seconds > 0 ? kernel({.cause = cause, .group = group_of(role)}, role, std::move(work), launches) : -1;
}

void BlockBuilder::overhead(OpGroup group, double seconds, Cause cause) {
  if (seconds > 0) kernel({.cause = cause, .group = group}, {}, {seconds}, 0);
}

int BlockBuilder::kernel(Operation operation, OpRole role, KernelWork work, int launches, std::span<const int> after) {
  operation.seconds = work.seconds;
  for (const int awaited : after) end_loan(awaited);
  double typical_s = operation.seconds;
  if (operation.uneven != nullptr) {
    const RankPosition position = step_->placement.position(step_->placement.typical_rank());
    operation.uneven->add_seconds(operation, {&position, 1}, {&typical_s, 1});
  }
  kernel_s_ += typical_s;
  operation.seconds += lost_to_transfers(typical_s);
  host_s_ += launches * software_->launch_time_s;
  const int index = append(operation, after);
  if (!work.kernels.empty()) list_kernels(index, role, std::move(work.kernels));
  return index;
}

void BlockBuilder::list_kernels(int operation, OpRole role, std::vector<Kernel> kernels) {
  int& list = operations_[operation].kernels;
  if (list < 0) {
    list = step_->kernel_lists.size();
    step_->kernel_lists.emplace_back();
  }
  for (Kernel& kernel : kernels) {
    kernel.role = role;
    step_->kernel_lists[list].push_back(kernel);
  }
}

int BlockBuilder::transfer(const char* name, const Pattern& pattern, double bytes, Cause cause, Stream stream,
                           std::span<const int> after) {
  if (pattern.group.size == 1 || bytes <= 0) return -1;
  const Estimate& expected = estimate(pattern, bytes);
  host_s_ += software_->launch_time_s;
  const int index =
      append({.name = name, .stream = stream, .cause = cause, .pattern = expected.pattern, .bytes = bytes}, after);
  constexpr double most_sm_share = 0.5;  // NCCL's channel counts are those of GPUs with far more SMs than channels
  SmLoan& loan = loans_[index_of(stream)];
  loan = {index, std::min(1.0 * expected.held.sms / std::max(machine_->cluster().gpu.sms, 1), most_sm_share),
          loan.seconds_left + expected.held.seconds};
  return index;
}

int BlockBuilder::copy(const char* name, double bytes) {
  if (bytes <= 0) return -1;
  const double seconds = bytes / machine_->cluster().fabric.host_bytes_per_s;
  return append({.name = name, .stream = Stream::offload, .cause = Cause::offload, .seconds = seconds}, {});
}

int BlockBuilder::host_work(const char* name, double seconds) {
  return append({.name = name, .stream = Stream::offload, .cause = Cause::offload, .seconds = seconds}, {});
}

void BlockBuilder::stall(double seconds) {
  if (seconds > 0 && !software_->ideal) append({.cause = Cause::host, .group = OpGroup::stall, .seconds = seconds}, {});
}

void BlockBuilder::wait(int operation) {
  if (operation < 0) return;
  int& required = required_[index_of(operations_[operation].stream)];
  required = std::max(required, operation);
  end_loan(operation);
}

double BlockBuilder::transfer_seconds(const Pattern& pattern, double bytes) {
  return pattern.group.size == 1 || bytes <= 0 ? 0 : estimate(pattern, bytes).seconds;
}

double BlockBuilder::busy_seconds() const { return software_->ideal ? kernel_s_ : std::max(kernel_s_, host_s_); }

int BlockBuilder::finish(std::string name) {
  if (host_s_ > 0 && !software_->ideal) {
    operations_.push_back({.name = "launches", .stream = Stream::host, .cause = Cause::host, .seconds = host_s_});
  }
  step_->blocks.push_back({std::move(name), std::move(operations_)});
  return step_->blocks.size() - 1;
}

int BlockBuilder::append(Operation operation, std::span<const int> after) {
  if (operation.stream == Stream::compute) operation.name = label_of(operation.group);
  const int own = index_of(operation.stream);
  Latest waits = required_;
  waits[index_of(Stream::compute)] = last_[index_of(Stream::compute)];
  for (const int awaited : after) {
    if (awaited < 0) continue;
    int& wait = waits[index_of(operations_[awaited].stream)];
    wait = std::max(wait, awaited);
  }
  for (int stream = 0; stream < stream_count; ++stream) {
    if (stream != own && waits[stream] > awaited_[own][stream]) {
      operation.after[stream] = awaited_[own][stream] = waits[stream];
    }
  }
  if (!operations_.empty() && operation.after == none && continues(operations_.back(), operation)) {
    operations_.back().seconds += operation.seconds;
    operations_.back().parts |= operation.parts;
  } else {
    operations_.push_back(operation);
  }
  return last_[own] = operations_.size() - 1;
}

double BlockBuilder::lost_to_transfers(double kernel_s) {
  double lost_s = 0;
  for (SmLoan& loan : loans_) {
    if (loan.seconds_left <= 0) continue;
    const double beside_s = std::min(loan.seconds_left, kernel_s / (1 - loan.share));
    loan.seconds_left -= beside_s;
    lost_s += beside_s * loan.share;
  }
  return lost_s;
}

void BlockBuilder::end_loan(int operation) {
  if (operation < 0) return;
  SmLoan& loan = loans_[index_of(operations_[operation].stream)];
  if (loan.operation <= operation) {
    loan.seconds_left = 0;
  } else {
    // Only the transfer that was issued last can still be running.
    const Operation& running = operations_[loan.operation];
    loan.seconds_left =
        std::min(loan.seconds_left, estimate(step_->patterns[running.pattern], running.bytes).held.seconds);
  }
}

const BlockBuilder::Estimate& BlockBuilder::estimate(const Pattern& pattern, double bytes) {
  std::vector<Pattern>& patterns = step_->patterns;
  const int index = std::ranges::find(patterns, pattern) - patterns.begin();
  if (index == std::ssize(patterns)) patterns.push_back(pattern);
  for (const Estimate& known : estimates_) {
    if (known.pattern == index && known.bytes == bytes) return known;
  }
  Estimate& fresh = estimates_.emplace_back(Estimate{index, bytes});
  const std::vector<LinkLoads>& flows = machine_->typical_flows(step_->placement, pattern, 0);
  fresh.held = machine_->transfers().held_sms(flows, bytes);
  for (const LinkLoads& flow : flows) {
    fresh.seconds = std::max(fresh.seconds, machine_->transfers().unshared_seconds(flow.shape, bytes));
  }
  return fresh;
}

}  // namespace ringsim
