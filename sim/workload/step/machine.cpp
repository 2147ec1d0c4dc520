#include "sim/workload/step/machine.hpp"

#include <algorithm>
#include <map>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/calibration/calibration.hpp"

namespace ringsim {

struct Machine::Routes {
  using Flows = std::vector<LinkLoads>;
  struct OfPattern {
    Pattern pattern;
    std::vector<int> members;
    std::vector<const Flows*> by_stage;
  };

  explicit Routes(const Job& job) : topology(job.cluster.fabric, job.gpus) {}

  Topology topology;
  // A search asks for the same flows many times under one placement, and many placements have a communicator in common.
  std::map<std::pair<int, std::vector<int>>, std::map<Pattern, Flows>> by_gpus;  // the rank's, and its communicator's
  std::map<Placement, std::vector<OfPattern>> by_placement;
  std::pair<const Placement, std::vector<OfPattern>>* latest = nullptr;
};

Machine::Machine(const Job& job, std::stop_token stop)
    : Machine(job, std::make_shared<Routes>(job), std::make_shared<Schedules>(), std::move(stop)) {}

Machine::Machine(const Job& job, const Machine& original, bool has_same_links)
    : Machine(job, has_same_links ? original.routes_ : std::make_shared<Routes>(job), original.schedules_,
              original.stop_) {}

Machine::Machine(const Job& job, std::shared_ptr<Routes> routes, std::shared_ptr<Schedules> schedules,
                 std::stop_token stop)
    : cluster_(job.cluster),
      routes_(std::move(routes)),
      topology_(&routes_->topology),
      ratios_(is_calibrated(job) ? std::make_shared<TimeRatios>(ratios_of(job)) : nullptr),
      kernels_(cluster_.gpu, job.software.attention_kernel, job.software.ideal, ratios_.get()),
      transfers_(*topology_, cluster_.nccl, job.software.ideal, ratios_.get()),
      schedules_(std::move(schedules)),
      stop_(std::move(stop)) {
  cluster_.nccl.has_direct_all_reduce = job.software.custom_all_reduce && cluster_.fabric.nvlink_bytes_per_s > 0;
}

double Machine::ratio(Constant constant) const { return ratios_ ? (*ratios_)[constant] : 1; }

void Machine::route(const Pattern& pattern, std::span<const int> gpus, std::vector<LinkLoads>& flows,
                    int only_gpu) const {
  throw_if_cancelled();
  if (pattern.dispatch.is_used() || pattern.collective != Collective::sendrecv) {
    flows.resize(1);
    flows.front() = pattern.dispatch.is_used() ? transfers_.dispatch(pattern.dispatch, gpus)
                                               : transfers_.collective(pattern.collective, gpus);
    return;
  }
  // As in LoongTrain, each inner and each outer ring is a communicator of its own, with its own channels.
  const int inner_size = pattern.inner_ring > 0 ? pattern.inner_ring : pattern.group.size;
  const bool is_outer = pattern.offset.outer != 0;
  const int size = is_outer ? pattern.group.size / inner_size : inner_size;
  const bool is_batched = pattern.sends != RingSends::pairs || size <= 2;  // a ring of two has one kernel either way
  const auto member = [&](int ring, int place) { return is_outer ? place * inner_size + ring : ring * size + place; };
  flows.resize(gpus.size());
  std::vector<LinkLoads> outer_flows(is_outer ? size : 0);
  std::vector<int> ring_gpus(size);
  std::vector<int> receivers(size);
  for (int ring = 0; ring < pattern.group.size / size; ++ring) {
    for (int place = 0; place < size; ++place) ring_gpus[place] = gpus[member(ring, place)];
    for (int place = 0; place < size; ++place) {
      const int receiver = wrap(place + (is_outer ? pattern.offset.outer : pattern.offset.inner), size);
      const bool is_wanted = only_gpu < 0 || ring_gpus[place] == only_gpu || ring_gpus[receiver] == only_gpu;
      receivers[place] = is_wanted ? receiver : -1;
    }
    transfers_.route_sends(ring_gpus, receivers, is_batched,
                           is_outer ? std::span(outer_flows) : std::span(flows).subspan(member(ring, 0), size));
    for (int place = 0; place < std::ssize(outer_flows); ++place)
      std::swap(flows[member(ring, place)], outer_flows[place]);
  }
  for (LinkLoads& send : flows) send.shape.messages = pattern.sends == RingSends::apart ? 2 : 1;
}

const std::vector<LinkLoads>& Machine::typical_flows(const Placement& placement, const Pattern& pattern, int stage) {
  auto*& latest = routes_->latest;
  if (latest == nullptr || latest->first != placement) latest = &*routes_->by_placement.try_emplace(placement).first;
  std::vector<Routes::OfPattern>& patterns = latest->second;
  auto known = std::ranges::find(patterns, pattern, &Routes::OfPattern::pattern);
  if (known == patterns.end()) {
    known = patterns.insert(known, {pattern, placement.members(pattern.group, placement.typical_rank())});
    known->by_stage.resize(placement.stages());
  }
  if (known->by_stage[stage] == nullptr) {
    std::vector<int> gpus = known->members;
    for (int& member : gpus) member = placement.gpu(stage, member);
    known->by_stage[stage] = &flows_of_gpu(pattern, placement.gpu(stage, placement.typical_rank()), std::move(gpus));
  }
  return *known->by_stage[stage];
}

const std::vector<LinkLoads>& Machine::flows_of_gpu(const Pattern& pattern, int gpu, std::vector<int> gpus) {
  auto& [key, by_pattern] = *routes_->by_gpus.try_emplace({gpu, std::move(gpus)}).first;
  Pattern among_any = pattern;  // the GPUs say all that its group does
  among_any.group = {};
  std::vector<LinkLoads>& own = by_pattern[among_any];
  if (!own.empty()) return own;
  for (const auto& [other, flows] : by_pattern) {
    if (flows.empty() || routes_of(other) != routes_of(among_any)) continue;
    own = flows;
    for (LinkLoads& flow : own) adopt_shape(pattern, flow.shape);
    return own;
  }
  std::vector<LinkLoads> flows;
  route(pattern, key.second, flows, gpu);
  for (const LinkLoads& flow : flows) {
    if (std::ranges::find(flow.gpus, gpu) != flow.gpus.end())
      own.push_back({{}, {}, flow.shape, flow.on_slowest_links, flow.on_usual_links});
  }
  return own;
}

std::shared_ptr<const std::vector<Instruction>> Machine::schedule(const AttentionScheme& scheme, Pass pass) {
  auto& [known, instructions] = (*schedules_)[static_cast<int>(pass)];
  if (instructions == nullptr || known != scheme) {
    instructions = std::make_shared<const std::vector<Instruction>>(attention_schedule(scheme, pass));
    known = scheme;
  }
  return instructions;
}

void Machine::route_pipeline(const Placement& placement, const PipelineSchedule& schedule, int rank, Pass pass,
                             bool blocking, std::vector<LinkLoads>& flows) const {
  throw_if_cancelled();
  const int stages = schedule.stages();
  std::vector<int> gpus(stages);
  std::vector<int> receivers(stages);
  for (int stage = 0; stage < stages; ++stage) {
    gpus[stage] = placement.gpu(stage, rank);
    receivers[stage] = schedule.receiver_of(stage, pass).value_or(-1);
  }
  flows.resize(stages);
  transfers_.route_sends(gpus, receivers, blocking, flows);
}

Pattern routes_of(Pattern pattern) {
  const bool runs_rings = pattern.collective != Collective::sendrecv && pattern.collective != Collective::all_to_all;
  if (runs_rings) pattern.collective = Collective::all_reduce;
  if (pattern.dispatch.is_relayed()) pattern.dispatch.kernel = DispatchKernel::deepep;
  pattern.dispatch.sms = pattern.dispatch.token_bytes = 0;
  return pattern;
}

void adopt_shape(const Pattern& pattern, TransferShape& shape) {
  shape.collective = pattern.collective;
  if (pattern.dispatch.is_used()) shape.dispatch = pattern.dispatch;
}

}  // namespace ringsim
