#pragma once

#include <functional>
#include <span>
#include <vector>

namespace ringsim {

/// A number to fit, between 0 and `most`. It starts at its present value, which it keeps unless the rows say otherwise.
struct Unknown {
  double* value;
  double most;
  double spread;  // how far little evidence may move it, in log odds
};

/// Sets the unknowns so that the weighted sum of the sizes of `log_errors()`, one for each weight, is least.
/// Sizes, not squares, so that a few odd rows do not bend the fit. Results have four significant digits.
void minimise_log_errors(std::span<const Unknown> unknowns, std::span<const double> weights,
                         const std::function<std::vector<double>()>& log_errors);

/// So that profiles are short.
double to_digits(double value, int digits);

}  // namespace ringsim
