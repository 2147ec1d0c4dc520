#include "sim/core/installation.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {

const Presets& shipped() {
  static const Presets presets(installed_data_dir());
  return presets;
}

}  // namespace ringsim::test
