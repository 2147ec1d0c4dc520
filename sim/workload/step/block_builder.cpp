#include "sim/workload/step/block_builder.hpp"

#include <algorithm>
#include <utility>

#include "sim/cost/time_ratios.hpp"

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

BlockBuilder::BlockBuilder(const Software& software, Machine& machine, Step& step)
    : software_(&software),
      machine_(&machine),
      step_(&step),
      host_ratio_(machine.ratio(Constant::host)),
      is_replaying_(software.cuda_graphs) {
  machine.throw_if_cancelled();
}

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
  const double lost_s = lost_to_transfers(typical_s);
  operation.seconds += lost_s;
  const int index = append(operation, after, typical_s + lost_s, launches + std::exchange(unlisted_launches_, 0));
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
  return append_transfer({.name = name, .stream = stream, .cause = cause, .bytes = bytes}, pattern, after);
}

int BlockBuilder::weight_transfer(const char* name, const Pattern& pattern, double bytes, double share) {
  return append_transfer({.name = name, .stream = Stream::data, .cause = Cause::data, .bytes = bytes, .share = share},
                         pattern, {});
}

int BlockBuilder::append_transfer(Operation operation, const Pattern& pattern, std::span<const int> after) {
  if (pattern.group.size == 1 || operation.bytes <= 0) return -1;
  const Estimate& expected = estimate(pattern, operation.bytes, operation.share);
  operation.pattern = expected.pattern;
  const int index = append(operation, after, expected.seconds, 1);
  constexpr double most_sm_share = 0.5;  // NCCL's channel counts are those of GPUs with far more SMs than channels
  SmLoan& loan = loans_[index_of(operation.stream)];
  loan = {index, std::min(1.0 * expected.held.sms / std::max(machine_->cluster().gpu.sms, 1), most_sm_share),
          loan.seconds_left + expected.held.seconds};
  return index;
}

int BlockBuilder::copy(const char* name, double bytes) {
  if (bytes <= 0) return -1;
  const double seconds = machine_->ratio(Constant::offload) * bytes / machine_->cluster().fabric.host_bytes_per_s;
  return append({.name = name, .stream = Stream::offload, .cause = Cause::offload, .seconds = seconds}, {}, seconds);
}

int BlockBuilder::host_work(const char* name, double seconds) {
  seconds *= machine_->ratio(Constant::offload);
  return append({.name = name, .stream = Stream::offload, .cause = Cause::offload, .seconds = seconds}, {}, seconds);
}

void BlockBuilder::stall(double seconds) { idle(machine_->ratio(Constant::stalls) * seconds); }

void BlockBuilder::idle(double seconds) {
  if (seconds > 0 && !software_->ideal)
    append({.cause = Cause::host, .group = OpGroup::stall, .seconds = seconds}, {}, seconds);
}

void BlockBuilder::read_back(double seconds) {
  if (seconds <= 0 || is_replaying_ || software_->ideal) return;
  stall(seconds);
  queue_.drain(ready_seconds());
}

void BlockBuilder::call(const HostCall& call) {
  // Between layers' graphs, launching one is a call too.
  const int graphs = is_replaying_ && !call.is_replayed ? 1 : 0;
  is_replaying_ = call.is_replayed;
  queue_.work((call.calls + graphs) * software_->call_time_s * host_ratio_);
  unlisted_launches_ += call.launches;
}

double BlockBuilder::ready_seconds() const {
  const int last_kernel = last_[index_of(Stream::compute)];
  double ready_s = last_kernel < 0 ? 0 : ends_s_[last_kernel];
  for (const int required : required_) ready_s = std::max(ready_s, required < 0 ? 0 : ends_s_[required]);
  return ready_s;
}

double BlockBuilder::lead_seconds() const {
  return queue_.drains() ? 0 : std::max(0.0, ready_seconds() - queue_.host_seconds());
}

void BlockBuilder::wait(int operation) {
  if (operation < 0) return;
  int& required = required_[index_of(operations_[operation].stream)];
  required = std::max(required, operation);
  end_loan(operation);
}

double BlockBuilder::transfer_seconds(const Pattern& pattern, double bytes, double share) {
  return pattern.group.size == 1 || bytes <= 0 ? 0 : estimate(pattern, bytes, share).seconds;
}

double BlockBuilder::busy_seconds() const {
  if (software_->ideal) return kernel_s_;
  return queue_.drains() ? kernel_s_ + queue_.wait_seconds(ready_seconds()) : std::max(kernel_s_, host_seconds());
}

int BlockBuilder::finish(std::string name) {
  idle(queue_.wait_seconds(ready_seconds()));
  if (const double host_s = host_seconds(); host_s > 0 && !software_->ideal) {
    operations_.push_back({.name = "launches", .stream = Stream::host, .cause = Cause::host, .seconds = host_s});
  }
  step_->blocks.push_back({std::move(name), std::move(operations_)});
  return step_->blocks.size() - 1;
}

int BlockBuilder::append(Operation operation, std::span<const int> after, double typical_s, int launches) {
  machine_->throw_if_cancelled();
  if (operations_.empty()) {
    constexpr int usual_operations = 8;
    operations_.reserve(usual_operations);
    ends_s_.reserve(usual_operations);
  }
  if (operation.stream == Stream::compute) operation.name = label_of(operation.group);
  const int own = index_of(operation.stream);
  Latest waits = required_;
  waits[index_of(Stream::compute)] = last_[index_of(Stream::compute)];
  for (const int awaited : after) {
    if (awaited < 0) continue;
    int& wait = waits[index_of(operations_[awaited].stream)];
    wait = std::max(wait, awaited);
  }
  double start_s = last_[own] < 0 ? 0 : ends_s_[last_[own]];
  for (int stream = 0; stream < stream_count; ++stream) {
    if (waits[stream] >= 0) start_s = std::max(start_s, ends_s_[waits[stream]]);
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
  ends_s_.resize(operations_.size());
  ends_s_.back() = start_s + typical_s;
  if (!is_replaying_) queue_.launch(launches, host_ratio_ * software_->launch_time_s, start_s, ends_s_.back());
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
    loan.seconds_left = std::min(loan.seconds_left,
                                 estimate(step_->patterns[running.pattern], running.bytes, running.share).held.seconds);
  }
}

const BlockBuilder::Estimate& BlockBuilder::estimate(const Pattern& pattern, double bytes, double share) {
  std::vector<Pattern>& patterns = step_->patterns;
  const int index = std::ranges::find(patterns, pattern) - patterns.begin();
  if (index == std::ssize(patterns)) patterns.push_back(pattern);
  for (const Estimate& known : estimates_) {
    if (known.pattern == index && known.bytes == bytes && known.share == share) return known;
  }
  Estimate& fresh = estimates_.emplace_back(Estimate{index, bytes, share});
  const std::vector<LinkLoads>& flows = machine_->typical_flows(step_->placement, pattern, 0);
  fresh.held = machine_->transfers().held_sms(flows, bytes / share);
  fresh.held.seconds *= share;
  for (const LinkLoads& flow : flows) {
    fresh.seconds = std::max(fresh.seconds, share * machine_->transfers().unshared_seconds(flow.shape, bytes / share));
  }
  return fresh;
}

}  // namespace ringsim
