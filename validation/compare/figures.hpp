#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "sim/core/quantile.hpp"

namespace ringsim {

struct Figure {
  double predicted = 0;
  double measured = 0;

  double error() const { return predicted / measured - 1; }
};

struct Score {
  int right = 0;
  int all = 0;

  void count(bool is_right) {
    right += is_right ? 1 : 0;
    ++all;
  }
  void add(const Score& more) {
    right += more.right;
    all += more.all;
  }
};

struct ErrorSummary {
  int cases = 0;
  double median = 0;  // of the errors' sizes
  double percentile_90 = 0;
  double bias = 0;  // the median of the signed errors
};

/// Of at least one signed error.
inline ErrorSummary summary_of(std::vector<double> errors) {
  const double bias = quantile(errors, 0.5);
  for (double& error : errors) error = std::abs(error);
  return {static_cast<int>(errors.size()), quantile(errors, 0.5), quantile(errors, 0.9), bias};
}

}  // namespace ringsim
