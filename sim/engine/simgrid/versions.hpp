#pragma once

// What differs between SimGrid 3.32 and 4.x, and what must be checked against its source for a new release.

#include <simgrid/version.h>
#include <simgrid/s4u/NetZone.hpp>

#include <string>

// The linker's name for a symbol, which on macOS starts with one more underscore.
#define RINGSIM_SYMBOL(name) \
  asm(RINGSIM_EXPANDED_TEXT(__USER_LABEL_PREFIX__) name)  // NOLINT(bugprone-macro-parentheses)
#define RINGSIM_EXPANDED_TEXT(macro) RINGSIM_TEXT(macro)
#define RINGSIM_TEXT(tokens) #tokens

namespace ringsim {

// libsimgrid exports these three, but installs no header for them. Its public interface can neither restart the clock,
// whose offset would change a run's last digits, nor report the end of a flow that another thread has started.
extern double simgrid_clock RINGSIM_SYMBOL("_ZN7simgrid6kernel10EngineImpl4now_E");
simgrid::kernel::context::Context* simgrid_context() RINGSIM_SYMBOL("_ZN7simgrid6kernel7context7Context4selfEv");
void set_simgrid_context(simgrid::kernel::context::Context* context)
    RINGSIM_SYMBOL("_ZN7simgrid6kernel7context7Context11set_currentEPS2_");

#if SIMGRID_VERSION_MAJOR >= 4

inline constexpr const char* work_precision_key = "precision/work-amount";
inline constexpr const char* time_precision_key = "precision/timing";

inline simgrid::s4u::Host* add_host(simgrid::s4u::NetZone& zone, const std::string& name) {
  return zone.add_host(name, 1.0);
}
inline simgrid::s4u::Link* add_link(simgrid::s4u::NetZone& zone, const std::string& name) {
  return zone.add_link(name, 1.0);
}

#else

inline constexpr const char* work_precision_key = "maxmin/precision";
inline constexpr const char* time_precision_key = "surf/precision";

inline simgrid::s4u::Host* add_host(simgrid::s4u::NetZone& zone, const std::string& name) {
  return zone.create_host(name, 1.0);
}
inline simgrid::s4u::Link* add_link(simgrid::s4u::NetZone& zone, const std::string& name) {
  return zone.create_link(name, 1.0);
}

#endif

}  // namespace ringsim
