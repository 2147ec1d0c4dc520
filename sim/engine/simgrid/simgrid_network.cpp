#include "ringsim/export.hpp"
#include "sim/engine/flow_network.hpp"

#include <simgrid/kernel/Timer.hpp>
#include <simgrid/s4u/Comm.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include <exception>
#include <utility>
#include "sim/engine/simgrid/platform.hpp"

namespace ringsim {
namespace {

namespace s4u = simgrid::s4u;

class SimgridNetwork final : public FlowNetwork {
 public:
  SimgridNetwork(const std::vector<double>& link_bytes_per_s, double expected_s, const Runtime& runtime)
      : runtime_(runtime), turn_(runtime), platform_(turn_.platform()), ticks_per_s_(1 / expected_s) {
    // A run lasts about one tick. Sizes are whole numbers, so they must be large.
    constexpr double units_a_run = 1e14;
    const double fastest = link_bytes_per_s.empty() ? 1 : std::ranges::max(link_bytes_per_s);
    units_per_byte_ = units_a_run / (fastest * expected_s);
    for (const double bytes_per_s : link_bytes_per_s) new_link(bytes_per_s);
    platform_.on_end = [this](const s4u::Comm* comm) { end(comm); };
  }

  double now_s() const override { return s4u::Engine::get_clock() / ticks_per_s_; }

  void after(double seconds, std::function<void()> action) override {
    simgrid::kernel::timer::Timer::set(s4u::Engine::get_clock() + seconds * ticks_per_s_,
                                       [this, action = std::move(action)] { perform(action); });
  }

  void start_flow(std::span<const LinkLoad> loads, const TransferCost& cost, std::function<void()> on_end) override {
    // Such a flow is too small or too slow to count in whole units, and so to hold up another.
    constexpr double least_units = 1e3;
    const double units = cost.bytes * units_per_byte_;
    if (units < least_units || loads.empty()) {
      after(cost.unshared_seconds(), std::move(on_end));
      return;
    }
    after(cost.latency_s,
          [this, loads, units, flow = Flow{nullptr, std::move(on_end), cost.max_bytes_per_s}]() mutable {
            send(loads, units, std::move(flow));
          });
  }

  void run() override {
    platform_.engine->run();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Flow {
    s4u::CommPtr comm;
    std::function<void()> on_end;
    double cap_bytes_per_s = 0;
    s4u::Link* cap = nullptr;
  };

  /// No exception may pass through SimGrid, and it must be left empty for the next run. So after a failure nothing new
  /// starts, and what is under way runs out.
  void perform(const std::function<void()>& action) {
    turn_.halt_if_exiting();
    if (failure_) return;
    try {
      runtime_.throw_if_cancelled();
      const int percent = static_cast<int>(std::min(100 * s4u::Engine::get_clock(), 99.0));
      if (std::exchange(percent_, percent) != percent) runtime_.report(percent, 100);
      action();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  s4u::Link* new_link(double bytes_per_s) {
    return platform_.link(links_used_++, bytes_per_s * units_per_byte_ / ticks_per_s_);
  }

  void send(std::span<const LinkLoad> loads, double units, Flow flow) {
    ended_.clear();
    // A link of the flow's own limits its rate. One link for many would make the solver treat them all together.
    std::vector<s4u::Link*>& free = free_caps_[flow.cap_bytes_per_s];
    if (free.empty()) free.push_back(new_link(flow.cap_bytes_per_s));
    flow.cap = free.back();
    free.pop_back();
    // A link that a route holds k times has weight k in the solver.
    auto& route = platform_.zone->route;
    route.assign(1, flow.cap->get_impl());
    for (const LinkLoad& load : loads) route.insert(route.end(), load.weight, platform_.links[load.link]->get_impl());
    flow.comm = s4u::Comm::sendto_async(platform_.sender, platform_.receiver, std::llround(units));
    const s4u::Comm* key = flow.comm.get();
    flows_.emplace(key, std::move(flow));
  }

  void end(const s4u::Comm* comm) {
    auto entry = flows_.extract(comm);
    if (entry.empty()) return;
    Flow& flow = entry.mapped();
    ended_.push_back(std::move(flow.comm));
    free_caps_[flow.cap_bytes_per_s].push_back(flow.cap);
    perform(flow.on_end);
  }

  const Runtime& runtime_;
  PlatformTurn turn_;  // before the flows, which must be freed while it lasts
  Platform& platform_;
  double ticks_per_s_;
  int percent_ = -1;
  std::exception_ptr failure_;
  double units_per_byte_ = 1;
  std::size_t links_used_ = 0;
  std::map<double, std::vector<s4u::Link*>> free_caps_;
  std::unordered_map<const s4u::Comm*, Flow> flows_;
  std::vector<s4u::CommPtr> ended_;  // SimGrid still uses a flow while it reports its end
};

}  // namespace

RINGSIM_API FlowNetwork* ringsim_new_flow_network(const std::vector<double>& link_bytes_per_s, double expected_s,
                                                  const Runtime& runtime) {
  return new SimgridNetwork(link_bytes_per_s, expected_s, runtime);
}

}  // namespace ringsim
