#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "sim/core/runtime.hpp"
#include "sim/cost/collectives/transfer_shape.hpp"
#include "sim/topology/links.hpp"

namespace ringsim {

/// One run of SimGrid: timers, and flows that share links by max-min fairness. Its times do not depend on earlier
/// runs. A process has one at a time, so making another waits until this one is destroyed.
class FlowNetwork {
 public:
  virtual ~FlowNetwork() = default;

  virtual double now_s() const = 0;
  virtual void after(double seconds, std::function<void()> action) = 0;
  /// `loads` must last until the flow has ended.
  virtual void start_flow(std::span<const LinkLoad> loads, const TransferCost& cost, std::function<void()> on_end) = 0;
  /// Until nothing is left to happen. What an action throws ends the run and leaves here, as does Cancelled.
  virtual void run() = 0;
};

/// `expected_s`: the run's rough length, which sets the units that SimGrid works in. Progress is in percent of it.
/// `runtime` must outlive the network.
std::unique_ptr<FlowNetwork> make_flow_network(const std::vector<double>& link_bytes_per_s, double expected_s,
                                               const Runtime& runtime);

/// The entry point of the module that holds SimGrid.
extern "C" [[gnu::visibility("default")]] FlowNetwork* ringsim_new_flow_network(
    const std::vector<double>& link_bytes_per_s, double expected_s, const Runtime& runtime);

}  // namespace ringsim
