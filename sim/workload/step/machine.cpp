#include "sim/workload/step/machine.hpp"

#include <algorithm>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

std::vector<int> gpus_of(const Placement& placement, int stage, std::vector<int> ranks) {
  for (int& rank : ranks) rank = placement.gpu(stage, rank);
  return ranks;
}

}  // namespace

Machine::Machine(const Job& job)
    : cluster_(job.cluster),
      topology_(cluster_.fabric, job.gpus),
      kernels_(cluster_.gpu, job.software.attention_kernel, job.software.ideal),
      transfers_(topology_, cluster_.nccl, job.software.ideal) {
  cluster_.nccl.has_direct_all_reduce = job.software.custom_all_reduce && cluster_.fabric.nvlink_bytes_per_s > 0;
}

std::vector<LinkLoads> Machine::flows(const Placement& placement, const Pattern& pattern, int stage,
                                      const std::vector<int>& members) const {
  const std::vector<int> gpus = gpus_of(placement, stage, members);
  if (pattern.dispatch.is_used()) return {transfers_.dispatch(pattern.dispatch, gpus)};
  if (pattern.collective != Collective::sendrecv) return {transfers_.collective(pattern.collective, gpus)};
  // As in LoongTrain, each inner and each outer ring is a communicator of its own, with its own channels.
  const int inner_size = pattern.inner_ring > 0 ? pattern.inner_ring : pattern.group.size;
  const bool is_outer = pattern.offset.outer != 0;
  const int size = is_outer ? pattern.group.size / inner_size : inner_size;
  std::vector<int> receivers(size);
  for (int sender = 0; sender < size; ++sender) {
    receivers[sender] = wrap(sender + (is_outer ? pattern.offset.outer : pattern.offset.inner), size);
  }
  std::vector<LinkLoads> all(gpus.size());
  std::vector<int> ring_gpus(size);
  for (int ring = 0; ring < pattern.group.size / size; ++ring) {
    const auto member = [&](int place) { return is_outer ? place * inner_size + ring : ring * inner_size + place; };
    for (int place = 0; place < size; ++place) ring_gpus[place] = gpus[member(place)];
    // A ring of two is a pair either way, and has one kernel.
    std::vector<LinkLoads> sends = pattern.sends == RingSends::pairs && size > 2
                                       ? transfers_.unbatched_sends(ring_gpus, receivers)
                                       : transfers_.sends(ring_gpus, receivers);
    for (int place = 0; place < size; ++place) all[member(place)] = std::move(sends[place]);
  }
  for (LinkLoads& send : all) send.shape.messages = pattern.sends == RingSends::apart ? 2 : 1;
  return all;
}

const std::vector<LinkLoads>& Machine::typical_flows(const Placement& placement, const Pattern& pattern, int stage) {
  const std::vector<int> members = placement.members(pattern.group, placement.typical_rank());
  const int gpu = placement.gpu(stage, placement.typical_rank());
  Pattern among_any = pattern;  // the GPUs say all that its group does
  among_any.group = {};
  const auto [entry, is_new] = typical_flows_.try_emplace({among_any, gpu, gpus_of(placement, stage, members)});
  if (!is_new) return entry->second;
  for (const LinkLoads& flow : flows(placement, pattern, stage, members)) {
    if (std::ranges::find(flow.gpus, gpu) != flow.gpus.end())
      entry->second.push_back({{}, {}, flow.shape, flow.on_slowest_links, flow.on_usual_links});
  }
  return entry->second;
}

std::vector<LinkLoads> Machine::pipeline_flows(const Placement& placement, const PipelineSchedule& schedule, int rank,
                                               Pass pass, bool blocking) const {
  const int stages = schedule.stages();
  std::vector<int> gpus(stages);
  std::vector<int> receivers(stages);
  for (int stage = 0; stage < stages; ++stage) {
    gpus[stage] = placement.gpu(stage, rank);
    receivers[stage] = schedule.receiver_of(stage, pass).value_or(-1);
  }
  std::vector<LinkLoads> flows =
      blocking ? transfers_.sends(gpus, receivers) : transfers_.unbatched_sends(gpus, receivers);
  for (int stage = 0; stage < stages; ++stage) {
    if (receivers[stage] < 0) flows.emplace(flows.begin() + stage);
  }
  return flows;
}

}  // namespace ringsim
