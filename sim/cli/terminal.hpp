#pragma once

namespace ringsim {

/// From here on, all that goes to `stdout` and `stderr` is made printable, so that no command can let a user's name
/// steer the terminal. Tabs and line ends pass. `std::cout` and `std::cerr` are not covered.
void guard_standard_streams();

/// Whether something could not be written to standard output.
bool standard_output_failed();

}  // namespace ringsim
