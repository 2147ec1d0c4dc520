#include <cstdint>

#include "sim/import/cluster/rocm_topology.hpp"
#include "tests/fuzz/node_checks.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    ringsim::test::require_usable(ringsim::parse_rocm_topology({reinterpret_cast<const char*>(data), size}, "input"));
  } catch (const ringsim::InputError&) {
    return 0;
  }
  return 0;
}
