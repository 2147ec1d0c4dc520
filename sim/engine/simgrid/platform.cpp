#include "sim/engine/simgrid/platform.hpp"

#include <xbt/log.h>
#include <simgrid/kernel/Timer.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Host.hpp>
#include <xbt/config.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <thread>
#include <tuple>
#include <utility>

#include "sim/engine/simgrid/versions.hpp"

namespace ringsim {
namespace {

/// A new engine takes over Ctrl-C, crashes and std::terminate. They are the program's, so this puts them back.
class KeptHandlers {
 public:
  KeptHandlers() {
    for (auto& [number, action] : actions_) sigaction(number, nullptr, &action);
    sigaltstack(nullptr, &stack_);
  }
  KeptHandlers(const KeptHandlers&) = delete;
  KeptHandlers& operator=(const KeptHandlers&) = delete;
  ~KeptHandlers() {
    for (const auto& [number, action] : actions_) sigaction(number, &action, nullptr);
    sigaltstack(&stack_, nullptr);
    std::set_terminate(terminate_);
  }

 private:
  std::array<std::pair<int, struct sigaction>, 3> actions_{{{SIGINT, {}}, {SIGSEGV, {}}, {SIGBUS, {}}}};
  stack_t stack_{};
  std::terminate_handler terminate_ = std::get_terminate();
};

std::recursive_timed_mutex& turn_mutex() {
  static auto* const mutex = new std::recursive_timed_mutex;
  return *mutex;
}

std::atomic<bool> is_exiting = false;

/// Exit destroys SimGrid's static objects, which would crash a thread that is still simulating. So it first takes the
/// turn for good. The wait has a limit, because a forked child lacks the thread that holds the turn.
void take_last_turn() {
  is_exiting = true;
  std::ignore = turn_mutex().try_lock_for(std::chrono::seconds(1));
}

simgrid::s4u::Engine* new_engine() {
  // SimGrid would abort.
  if (simgrid::s4u::Engine::has_instance()) throw InternalError("this process already has a SimGrid engine of its own");
  xbt_log_control_set("root.thres:critical");
  // At exit, another thread may be halfway through a simulation.
  simgrid::config::set_value("debug/clean-atexit", false);
  const KeptHandlers kept;
  return new simgrid::s4u::Engine("ringsim");
}

}  // namespace

Platform::Platform() : engine(new_engine()), maestro(simgrid_context()) {
  namespace s4u = simgrid::s4u;
  // With these, and links without latency, a flow takes its bytes over its max-min share.
  s4u::Engine::set_config("network/model:CM02 network/crosstraffic:0 network/TCP-gamma:1e30");
  s4u::Engine::set_config(work_precision_key, 1e-12);
  s4u::Engine::set_config(time_precision_key, 2e-11);
  // SimGrid 4 has a root zone of its own, which holds the models. In 3, the first zone becomes the root.
  const s4u::NetZone* root = engine->get_netzone_root();
  zone = new RouteZone("routes");
  if (root != nullptr) zone->set_parent(root->get_impl());
  sender = add_host(*zone->get_iface(), "sender")->seal();
  receiver = add_host(*zone->get_iface(), "receiver")->seal();
  zone->get_iface()->seal();
  link_store = new RouteZone("links");
  link_store->set_network_model(zone->get_network_model());
  s4u::Comm::on_completion_cb([this](const s4u::Activity& comm) { on_end(static_cast<const s4u::Comm*>(&comm)); });
  // Exit goes in reverse order, so the static objects, of which the timers' queue is the last, must exist by now.
  simgrid::kernel::timer::Timer::next();
  std::atexit(take_last_turn);
}

simgrid::s4u::Link* Platform::link(std::size_t index, double bandwidth) {
  if (index == links.size()) links.push_back(add_link(*link_store->get_iface(), std::to_string(index))->seal());
  // A new link is set like a reused one, so that the solver meets them in the same order in either case.
  return links[index]->set_bandwidth(bandwidth);
}

PlatformTurn::PlatformTurn(const Runtime& runtime) : lock_(turn_mutex(), std::defer_lock) {
  while (!lock_.try_lock_for(std::chrono::milliseconds(20))) runtime.throw_if_cancelled();
  static auto* const only = new Platform;
  platform_ = only;
  if (std::exchange(only->is_taken, true)) throw InputError("on_progress must not start a simulation");
  set_simgrid_context(only->maestro);
  simgrid_clock = 0;
}

void PlatformTurn::halt_if_exiting() {
  if (!is_exiting) return;
  lock_.unlock();
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

PlatformTurn::~PlatformTurn() {
  set_simgrid_context(nullptr);
  platform_->is_taken = false;
}

}  // namespace ringsim
