#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "sim/core/errors.hpp"
#include "sim/import/nccl_tests/nccl_log.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    for (const auto& table : ringsim::parse_nccl_log({reinterpret_cast<const char*>(data), size}, "input")) {
      for (const ringsim::NcclRow& row : table.rows) {
        const bool is_usable = row.size_bytes > 0 && row.seconds > 0 && std::isfinite(row.size_bytes + row.seconds);
        if (!is_usable) std::abort();
      }
    }
  } catch (const ringsim::InputError&) {
    return 0;
  }
  return 0;
}
