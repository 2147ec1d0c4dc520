#pragma once

// Every call of SimGrid is in this folder.

#include <simgrid/kernel/routing/NetZoneImpl.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Link.hpp>

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "sim/core/runtime.hpp"

namespace ringsim {

/// Two hosts, and between them whatever route was set last.
class RouteZone final : public simgrid::kernel::routing::NetZoneImpl {
 public:
  using NetPoint = simgrid::kernel::routing::NetPoint;

  explicit RouteZone(const std::string& name) : NetZoneImpl(name) {}

  std::vector<simgrid::kernel::resource::StandardLinkImpl*> route;

  void get_local_route(const NetPoint* /*from*/, const NetPoint* /*to*/, simgrid::kernel::routing::Route* into,
                       double* /*latency*/) override {
    into->link_list_ = route;
  }
  void get_graph(const s_xbt_graph_t* /*graph*/, std::map<std::string, xbt_node_t, std::less<>>* /*nodes*/,
                 std::map<std::string, xbt_edge_t, std::less<>>* /*edges*/) override {}
};

/// SimGrid's engine is a singleton, so one platform serves every run. It is left for the process's exit to free.
struct Platform {
  simgrid::s4u::Engine* engine = nullptr;
  simgrid::kernel::context::Context* maestro = nullptr;  // who SimGrid takes the thread that made the engine for
  RouteZone* zone = nullptr;
  RouteZone* link_store = nullptr;  // never sealed, so that links can be added between and during runs
  simgrid::s4u::Host* sender = nullptr;
  simgrid::s4u::Host* receiver = nullptr;
  std::vector<simgrid::s4u::Link*> links;
  std::function<void(const simgrid::s4u::Comm*)> on_end;
  bool is_taken = false;

  Platform();

  /// `index` is at most the number of links so far.
  simgrid::s4u::Link* link(std::size_t index, double bandwidth);
};

/// One thread's sole use of the platform, with the clock at 0.
class PlatformTurn {
 public:
  /// Waits for the turn of any other thread to end, or throws Cancelled.
  explicit PlatformTurn(const Runtime& runtime);
  PlatformTurn(const PlatformTurn&) = delete;
  PlatformTurn& operator=(const PlatformTurn&) = delete;
  ~PlatformTurn();

  Platform& platform() const { return *platform_; }
  /// Never returns once the process has begun to exit.
  void halt_if_exiting();

 private:
  std::unique_lock<std::recursive_timed_mutex> lock_;
  Platform* platform_ = nullptr;
};

}  // namespace ringsim
