#include <cstdint>
#include <cstdlib>

#include "sim/core/errors.hpp"
#include "sim/scenario/requests/request_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    double last_s = 0;
    for (const auto& request : ringsim::read_requests({reinterpret_cast<const char*>(data), size}, "input").requests) {
      if (!(request.arrival_s >= last_s) || request.output < 1 || request.cached >= request.prompt) std::abort();
      last_s = request.arrival_s;
    }
  } catch (const ringsim::InputError&) {
    return 0;
  }
  return 0;
}
