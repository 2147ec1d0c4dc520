#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sim/core/kernel_shapes.hpp"

namespace ringsim {

/// `dgrad` and `wgrad` are the two gradient products of a GEMM.
enum class TimedPass { forward, backward, forward_and_backward, dgrad, wgrad };
template <>
inline constexpr auto enum_names<TimedPass> = std::array{"fwd", "bwd", "fwd+bwd", "dgrad", "wgrad"};

/// One row of a timing CSV (docs/kernel-costs.md).
struct KernelTiming {
  std::string device;          // as the driver names it
  std::string implementation;  // for attention: an AttentionKernel; any other name stands for them all
  KernelShape shape;
  TimedPass pass = TimedPass::forward;
  double seconds = 0;      // of GPU time, for one launch
  bool sustained = false;  // timed after the clock had settled under load, not in a short burst
  std::string source;      // what made the measurement
  std::string op;          // which memory-bound kernel; NAME_scan: without the convolution; product: without quantising
  std::string scaling;     // the dtype, if it names scales for blocks of values, which take kernels of their own

  bool operator==(const KernelTiming&) const = default;
};

/// Columns for people, which the reader passes over. 0: not known.
struct TimingDetails {
  double lower_quartile_s = 0;
  double upper_quartile_s = 0;
  double host_s = 0;     // to queue one launch
  double clock_mhz = 0;  // of the SMs, at the end of the load
  double power_w = 0;
  double power_limit_w = 0;
};

struct KernelTimings {
  std::vector<KernelTiming> rows;
  std::map<std::string, int> unmodelled;  // rows of kernels that ringsim has no model of, counted by reason
};

/// Each ends in a newline. Rows of every kind share the header, so a file can grow a row at a time.
std::string kernel_timings_header();
std::string kernel_timing_line(const KernelTiming& row, const TimingDetails& details = {});
std::string format_kernel_timings(std::span<const KernelTiming> rows);

/// Throws InputError with the file, line and column.
KernelTimings parse_kernel_timings(std::string_view text, const std::string& file);
KernelTimings read_kernel_timings(const std::filesystem::path& path);

}  // namespace ringsim
