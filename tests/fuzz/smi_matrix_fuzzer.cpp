#include <cstdint>

#include "sim/import/cluster/smi_matrix.hpp"
#include "tests/fuzz/node_checks.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    ringsim::test::require_usable(ringsim::parse_smi_matrix({reinterpret_cast<const char*>(data), size}, "input"));
  } catch (const ringsim::InputError&) {
    return 0;
  }
  return 0;
}
