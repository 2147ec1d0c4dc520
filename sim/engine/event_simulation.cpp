#include "sim/engine/event_simulation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "sim/engine/flow_network.hpp"
#include "sim/engine/flow_times.hpp"
#include "sim/engine/recurrence.hpp"

namespace ringsim {
namespace {

/// A block as one stage runs it.
struct StagedBlock {
  const Block* block;
  BlockTransfers transfers;
  std::array<std::vector<int>, stream_count> queues;
};

struct RankState {
  struct Queue {
    int started = 0;
    int last_ended = -1;  // an operation
    int awaited = 0;      // timers and flows that its running operation needs to end
  };

  std::size_t order = 0;
  int repeats_done = 0;
  const StagedBlock* running = nullptr;
  int operations_left = 0;
  std::array<Queue, stream_count> queues;
  std::array<std::vector<Pass>, 2> unsent;       // by direction, from the one under way
  std::array<std::array<int, 2>, 2> received{};  // by direction and pass, and not yet used
  const Order* early_send = nullptr;             // that waits for the running block
  bool is_parked = false;                        // at a blocking send or a barrier
};

struct StageState {
  const StageProgram* program;
  std::vector<RankState> ranks;
  std::map<int, StagedBlock> blocks;
  std::vector<std::vector<std::vector<LinkLoad>>> loads;                  // by pattern and flow
  std::array<std::vector<std::vector<LinkLoad>>, 2> send_loads;           // by direction and rank
  std::vector<std::vector<std::array<int, stream_count>>> arrived_ranks;  // by pattern and flow
  RankEnds ends_s;
};

/// Numbers the links of all stages together.
class LinkPool {
 public:
  LinkLoad add(LinkId id, double bytes_per_s, int weight) {
    const auto [entry, is_new] = indices_.try_emplace(id, bandwidths_.size());
    if (is_new) {
      bandwidths_.push_back(bytes_per_s);
      common_factors_.push_back(0);
    }
    common_factors_[entry->second] = std::gcd(common_factors_[entry->second], weight);
    return {entry->second, weight};
  }
  /// SimGrid's time grows with the weights, so their common factor moves into the bandwidth.
  void reduce(std::vector<std::vector<LinkLoad>>& flows) const {
    for (std::vector<LinkLoad>& loads : flows) {
      for (LinkLoad& load : loads) load.weight /= common_factors_[load.link];
    }
  }
  std::vector<double> reduced_bandwidths() const {
    std::vector<double> reduced = bandwidths_;
    for (std::size_t link = 0; link < reduced.size(); ++link) reduced[link] /= common_factors_[link];
    return reduced;
  }

 private:
  std::unordered_map<LinkId, int> indices_;
  std::vector<double> bandwidths_;
  std::vector<int> common_factors_;
};

/// SimGrid's last digits come from its rounding of sizes and dates, and ranks that end together must not differ by
/// them.
double without_noise(double seconds) {
  constexpr int kept_bits = 28;
  int exponent = 0;
  const double fraction = std::frexp(seconds, &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, kept_bits)), exponent - kept_bits);
}

class EventSimulation {
 public:
  EventSimulation(const Step& step, const Machine& machine, const std::vector<StageProgram>& programs,
                  double expected_s, const Runtime& runtime)
      : step_(step), machine_(machine) {
    LinkPool pool;
    for (const StageProgram& program : programs) stages_.push_back(state_of(program, pool));
    for (StageState& stage : stages_) {
      for (auto& flows : stage.loads) pool.reduce(flows);
      for (auto& flows : stage.send_loads) pool.reduce(flows);
      rank_count_ += stage.ranks.size();
    }
    network_ = make_flow_network(pool.reduced_bandwidths(), expected_s, runtime);
  }

  std::vector<RankEnds> run() {
    network_->after(0, [this] { for_each_rank([this](int stage, int rank) { advance(stage, rank); }); });
    network_->run();
    for_each_rank([this](int stage, int rank) { require_finished(stage, rank); });
    std::vector<RankEnds> outcomes;
    outcomes.reserve(stages_.size());
    for (StageState& stage : stages_) {
      for (double& end_s : stage.ends_s) end_s = without_noise(end_s);
      outcomes.push_back(std::move(stage.ends_s));
    }
    return outcomes;
  }

 private:
  StageState state_of(const StageProgram& program, LinkPool& pool) const {
    const StageGraph& graph = *program.graph;
    StageState stage{&program, std::vector<RankState>(graph.rank_count())};
    stage.ends_s.resize(graph.rank_count());
    for (const StageGraph::Traffic& traffic : graph.traffic) {
      stage.arrived_ranks.emplace_back(traffic.flows.size());
      auto& flows = stage.loads.emplace_back();
      for (const StageGraph::Flow& flow : traffic.flows) {
        auto& loads = flows.emplace_back();
        for (const auto [link, weight] : flow.loads)
          loads.push_back(pool.add(graph.links[link].id, graph.links[link].bytes_per_s, weight));
      }
    }
    for (int pass = 0; pass < 2; ++pass) {
      for (const LinkLoads& send : program.sends[pass]) {
        auto& loads = stage.send_loads[pass].emplace_back();
        for (const auto [link, weight] : send.loads)
          loads.push_back(pool.add(link, machine_.topology().link_bytes_per_s(link), weight));
      }
    }
    return stage;
  }

  template <typename Visit>
  void for_each_rank(Visit visit) {
    for (int stage = 0; stage < std::ssize(stages_); ++stage) {
      for (int rank = 0; rank < std::ssize(stages_[stage].ranks); ++rank) visit(stage, rank);
    }
  }

  const StagedBlock& staged(StageState& stage, int index) const {
    if (const auto known = stage.blocks.find(index); known != stage.blocks.end()) return known->second;
    const Block& block = step_.blocks[index];
    StagedBlock fresh{&block, BlockTransfers(block, *stage.program->graph, machine_.transfers())};
    for (int operation = 0; operation < std::ssize(block.operations); ++operation) {
      fresh.queues[static_cast<int>(block.operations[operation].stream)].push_back(operation);
    }
    return stage.blocks.emplace(index, std::move(fresh)).first->second;
  }

  /// Follows the rank's orders until one must wait.
  void advance(int stage, int rank) {
    RankState& state = stages_[stage].ranks[rank];
    const std::vector<Order>& orders = stages_[stage].program->orders;
    while (state.running == nullptr && !state.is_parked && state.order < orders.size()) {
      const Order& order = orders[state.order];
      if (order.kind == Order::Kind::run && state.repeats_done < order.blocks.repeats) {
        ++state.repeats_done;
        start_block(stage, rank, order.blocks.block);
        continue;
      }
      if (order.kind == Order::Kind::receive) {
        int& received = state.received[static_cast<int>(order.direction)][static_cast<int>(order.pass)];
        if (received == 0) return;
        --received;
      }
      ++state.order;
      state.repeats_done = 0;
      if (order.kind == Order::Kind::send) send(stage, rank, order);
      if (order.kind == Order::Kind::early_send) state.early_send = &order;
      if (order.kind == Order::Kind::barrier) reach_barrier(state);
    }
  }

  void reach_barrier(RankState& state) {
    state.is_parked = true;
    if (++at_barrier_ < rank_count_) return;
    network_->after(0, [this] {
      for_each_rank([this](int stage, int rank) {
        stages_[stage].ranks[rank].is_parked = false;
        advance(stage, rank);
      });
    });
  }

  void send(int stage, int rank, const Order& order) {
    RankState& state = stages_[stage].ranks[rank];
    const int direction = static_cast<int>(order.direction);
    state.is_parked = step_.blocking_sends;
    state.unsent[direction].push_back(order.pass);
    if (state.unsent[direction].size() == 1) start_send(stage, rank, direction);
  }

  void start_send(int stage, int rank, int direction) {
    const TransferCost cost = machine_.transfers().cost(stages_[stage].program->sends[direction][rank].shape,
                                                        step_.sent_bytes(stage, static_cast<Pass>(direction)));
    network_->start_flow(stages_[stage].send_loads[direction][rank], cost, [=, this] {
      RankState& sender = stages_[stage].ranks[rank];
      std::vector<Pass>& unsent = sender.unsent[direction];
      const Pass pass = unsent.front();
      unsent.erase(unsent.begin());
      if (!unsent.empty()) start_send(stage, rank, direction);
      if (step_.blocking_sends) sender.is_parked = false;
      const int next = step_.schedule.receiver_of(stage, static_cast<Pass>(direction)).value();
      ++stages_[next].ranks[rank].received[direction][static_cast<int>(pass)];
      advance(stage, rank);
      advance(next, rank);
    });
  }

  void start_block(int stage, int rank, int index) {
    RankState& state = stages_[stage].ranks[rank];
    const StagedBlock& block = staged(stages_[stage], index);
    if (block.block->operations.empty()) return;
    state.running = &block;
    state.operations_left = block.block->operations.size();
    state.queues = {};
    start_ready_operations(stage, rank);
  }

  void start_ready_operations(int stage, int rank) {
    RankState& state = stages_[stage].ranks[rank];
    const StagedBlock& block = *state.running;
    for (int stream = 0; stream < stream_count; ++stream) {
      RankState::Queue& queue = state.queues[stream];
      if (queue.awaited > 0 || queue.started == std::ssize(block.queues[stream])) continue;
      const int index = block.queues[stream][queue.started];
      const Operation& operation = block.block->operations[index];
      const auto has_ended = [](int awaited, const RankState::Queue& other) { return awaited <= other.last_ended; };
      if (!std::ranges::equal(operation.after, state.queues, has_ended)) continue;
      ++queue.started;
      if (operation.pattern < 0) {
        queue.awaited = 1;
        network_->after(local_seconds(operation, *stages_[stage].program->graph, rank),
                        [=, this] { end_part(stage, rank, stream); });
        continue;
      }
      const auto [out, in] = stages_[stage].program->graph->traffic[operation.pattern].flows_of_rank[rank];
      const BlockTransfers::Kind& kind = block.transfers.kinds()[block.transfers.kind_of(index)];
      queue.awaited = out == in ? 1 : 2;
      join_flow(stage, kind, out);
      if (out != in) join_flow(stage, kind, in);
    }
  }

  void join_flow(int stage, const BlockTransfers::Kind& kind, int index) {
    const StageGraph::Flow& flow = stages_[stage].program->graph->traffic[kind.pattern].flows[index];
    // Folded, a send may lead from a class to itself.
    const int members = flow.ranks.front() == flow.ranks.back() ? 1 : flow.ranks.size();
    const int stream = static_cast<int>(kind.stream);
    int& arrived = stages_[stage].arrived_ranks[kind.pattern][index][stream];
    if (++arrived < members) return;
    arrived = 0;
    network_->start_flow(stages_[stage].loads[kind.pattern][index], kind.costs[flow.shape], [=, this, &flow] {
      for (int member = 0; member < members; ++member) end_part(stage, flow.ranks[member], stream);
    });
  }

  void end_part(int stage, int rank, int stream) {
    RankState& state = stages_[stage].ranks[rank];
    RankState::Queue& queue = state.queues[stream];
    if (--queue.awaited > 0) return;
    queue.last_ended = state.running->queues[stream][queue.started - 1];
    const auto has_drained = [&](Stream which) {
      const RankState::Queue& other = state.queues[static_cast<int>(which)];
      return other.awaited == 0 && other.started == std::ssize(state.running->queues[static_cast<int>(which)]);
    };
    if (state.early_send != nullptr && std::ranges::all_of(early_result_streams, has_drained))
      send(stage, rank, *std::exchange(state.early_send, nullptr));
    if (--state.operations_left > 0) {
      start_ready_operations(stage, rank);
      return;
    }
    stages_[stage].ends_s[rank] = network_->now_s();
    state.running = nullptr;
    advance(stage, rank);
  }

  void require_finished(int stage, int rank) const {
    const RankState& state = stages_[stage].ranks[rank];
    if (state.running == nullptr && state.order == stages_[stage].program->orders.size()) return;
    std::string stuck = "a pipeline boundary";
    for (int stream = stream_count - 1; stream >= 0 && state.running != nullptr; --stream) {
      const std::vector<int>& queue = state.running->queues[stream];
      const auto next = std::ranges::upper_bound(queue, state.queues[stream].last_ended);
      if (next == queue.end()) continue;
      stuck = fmt::format("operation {} ({}) of '{}'", *next, state.running->block->operations[*next].name,
                          state.running->block->name);
    }
    throw InternalError(fmt::format("rank {} of stage {} is stuck at {}", rank, stage, stuck));
  }

  const Step& step_;
  const Machine& machine_;
  std::vector<StageState> stages_;
  std::unique_ptr<FlowNetwork> network_;
  std::size_t rank_count_ = 0;
  std::size_t at_barrier_ = 0;
};

}  // namespace

std::vector<RankEnds> simulate_events(const Step& step, const Machine& machine,
                                      const std::vector<StageProgram>& programs, double expected_s,
                                      const Runtime& runtime) {
  return EventSimulation(step, machine, programs, expected_s, runtime).run();
}

}  // namespace ringsim
