#include "sim/calibrate/kernel_regression.hpp"

#include <fmt/core.h>
#include <Eigen/Cholesky>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

namespace ringsim {
namespace {

/// The loss is a square for errors below a timing's repeatability, and a size above it (pseudo-Huber).
constexpr double timing_noise = 0.02;

Eigen::ArrayXd eigen_array_of(std::span<const double> values) {
  return Eigen::Map<const Eigen::ArrayXd>(values.data(), std::ssize(values));
}

/// Works on the unknowns' log odds, so that no step leaves their bounds.
class RobustProblem {
 public:
  RobustProblem(std::span<const Unknown> unknowns, std::span<const double> weights,
                const std::function<std::vector<double>()>& log_errors)
      : unknowns_(unknowns),
        weights_(eigen_array_of(weights)),
        log_errors_(&log_errors),
        start_(std::ssize(unknowns)),
        stiffness_(std::ssize(unknowns)) {
    for (Eigen::Index i = 0; const Unknown& unknown : unknowns) {
      const double share = std::clamp(*unknown.value / unknown.most, 1e-9, 0.99);
      start_[i] = std::log(share / (1 - share));
      stiffness_[i++] = 1 / (unknown.spread * unknown.spread);
    }
  }

  /// Levenberg-Marquardt on reweighted squares. Eigen's own solver has no robust loss.
  void solve() const {
    constexpr int most_steps = 200;
    constexpr double most_damping = 1e12;
    Eigen::ArrayXd odds = start_;
    double cost = cost_at(odds);
    double damping = 1;
    for (int steps = 0; steps < most_steps && damping < most_damping; ++steps) {
      const auto [curvature, gradient] = quadratic_at(odds);
      const double cost_before = cost;
      while (cost == cost_before && damping < most_damping) {
        Eigen::MatrixXd damped = curvature;
        damped.diagonal().array() += damping;
        const Eigen::ArrayXd trial = odds - Eigen::VectorXd(damped.llt().solve(gradient)).array().max(-1).min(1);
        const double trial_cost = cost_at(trial);
        if (trial_cost < cost) {
          odds = trial;
          cost = trial_cost;
          damping /= 4;
        } else {
          damping *= 8;
        }
      }
      if (cost_before - cost < 1e-6 * cost) break;
    }
    assign(odds);
  }

 private:
  void assign(const Eigen::ArrayXd& odds) const {
    for (Eigen::Index i = 0; const Unknown& unknown : unknowns_) {
      *unknown.value = unknown.most / (1 + std::exp(-odds[i++]));
    }
  }

  /// In units of the noise.
  Eigen::ArrayXd errors_at(const Eigen::ArrayXd& odds) const {
    assign(odds);
    return eigen_array_of((*log_errors_)()) / timing_noise;
  }

  double cost_at(const Eigen::ArrayXd& odds) const {
    return (weights_ * ((1 + errors_at(odds).square()).sqrt() - 1)).sum() +
           (stiffness_ * (odds - start_).square()).sum() / 2;
  }

  std::pair<Eigen::MatrixXd, Eigen::VectorXd> quadratic_at(const Eigen::ArrayXd& odds) const {
    constexpr double nudge = 1e-5;
    const Eigen::ArrayXd errors = errors_at(odds);
    const Eigen::ArrayXd pull = weights_ / (1 + errors.square()).sqrt();
    Eigen::ArrayXXd slopes(errors.size(), odds.size());
    Eigen::MatrixXd curvature = stiffness_.matrix().asDiagonal();
    Eigen::VectorXd gradient = stiffness_ * (odds - start_);
    for (Eigen::Index i = 0; i < odds.size(); ++i) {
      Eigen::ArrayXd nudged = odds;
      nudged[i] += nudge;
      slopes.col(i) = (errors_at(nudged) - errors) / nudge;
      gradient[i] += (pull * slopes.col(i) * errors).sum();
      // llt() reads only the lower triangle.
      for (Eigen::Index j = 0; j <= i; ++j) curvature(i, j) += (pull * slopes.col(i) * slopes.col(j)).sum();
    }
    return {curvature, gradient};
  }

  std::span<const Unknown> unknowns_;
  Eigen::ArrayXd weights_;
  const std::function<std::vector<double>()>* log_errors_;
  Eigen::ArrayXd start_;
  Eigen::ArrayXd stiffness_;
};

}  // namespace

double to_digits(double value, int digits) {
  const std::string text = fmt::format("{:.{}g}", value, digits);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

void minimise_log_errors(std::span<const Unknown> unknowns, std::span<const double> weights,
                         const std::function<std::vector<double>()>& log_errors) {
  RobustProblem(unknowns, weights, log_errors).solve();
  for (const Unknown& unknown : unknowns) *unknown.value = to_digits(*unknown.value, 4);
}

}  // namespace ringsim
