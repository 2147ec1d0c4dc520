#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "sim/cost/collectives/transfer_shape.hpp"
#include "sim/topology/links.hpp"

namespace ringsim {

/// One run of SimGrid: timers, and flows that share links by max-min fairness. Only one may exist at a time.
class FlowNetwork {
 public:
  virtual ~FlowNetwork() = default;

  virtual double now_s() const = 0;
  virtual void after(double seconds, std::function<void()> action) = 0;
  /// `loads` must last until the flow has ended.
  virtual void start_flow(std::span<const LinkLoad> loads, const TransferCost& cost, std::function<void()> on_end) = 0;
  /// Until nothing is left to happen.
  virtual void run() = 0;
};

/// `expected_s`: the run's rough length, which sets the units that SimGrid works in.
std::unique_ptr<FlowNetwork> make_flow_network(const std::vector<double>& link_bytes_per_s, double expected_s);

/// The entry point of the module that holds SimGrid.
extern "C" FlowNetwork* ringsim_new_flow_network(const std::vector<double>& link_bytes_per_s, double expected_s);

}  // namespace ringsim
