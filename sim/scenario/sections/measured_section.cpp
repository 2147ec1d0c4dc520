#include "sim/scenario/sections/measured_section.hpp"

namespace ringsim {

const Fields<Measured>& measured_fields() {
  static const auto memory = as::optional(as::bytes(1e6, 1e14));
  static const Fields<Measured> fields{
      {"step_time", "of a steady step, such as 12.4s", &Measured::step_s, as::optional(as::seconds(1e-6, 1e7))},
      {"peak_memory", "of the fullest GPU's tensors (torch.cuda.max_memory_allocated)", &Measured::peak_bytes, memory},
      {"reserved_memory", "with its allocator's cache (torch.cuda.max_memory_reserved)", &Measured::reserved_bytes,
       memory}};
  return fields;
}

}  // namespace ringsim
