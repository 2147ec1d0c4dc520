#include <cstdint>
#include <cstdlib>
#include <set>

#include "sim/import/cluster/slurm_topology.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const auto topology = ringsim::parse_slurm_topology({reinterpret_cast<const char*>(data), size}, "input");
    std::set<std::string> above{""};
    for (const ringsim::NamedSwitch& named : topology.switches) {
      if (!above.contains(named.parent)) std::abort();
      if (named.hosts.empty() && !above.insert(named.name).second) std::abort();
    }
    if (topology.switches.empty()) std::abort();
  } catch (const ringsim::InputError&) {
    return 0;
  }
  return 0;
}
