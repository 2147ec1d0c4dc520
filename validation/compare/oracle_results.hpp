#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/workload/memory/memory.hpp"
#include "sim/workload/step/step.hpp"
#include "validation/compare/figures.hpp"
#include "validation/compare/oracle_record.hpp"

namespace ringsim {

inline constexpr double oracle_median_target = 0.015;  // of allocated memory, and of the collectives' bytes
inline constexpr double oracle_worst_target = 0.05;

/// `needed` leaves out what lies outside the allocator, which the oracle cannot see.
enum class OracleQuantity { allocated, reserved, needed, collectives };
template <>
inline constexpr auto enum_names<OracleQuantity> = std::array{"allocated", "reserved", "needed", "collectives"};

struct OracleCaseResult {
  OracleCase recorded;
  Job job;
  Memory memory;
  SentBytes sent_bytes{};                    // of the recorded stage
  std::map<OracleQuantity, Figure> figures;  // no collectives where neither side has any

  /// That of the collectives adds up the sizes of each kind's difference, so that none hides another.
  double error(OracleQuantity quantity) const;
};

struct OracleSummary {
  ErrorSummary errors;
  double worst = 0;  // with its sign
  std::string worst_case;
};
using OracleSummaries = std::map<OracleQuantity, OracleSummary>;

struct FrameworkResult {
  OracleRecord record;  // without its cases
  std::vector<OracleCaseResult> cases;
  OracleSummaries summaries;
};

struct OracleResults {
  std::vector<FrameworkResult> frameworks;
  OracleSummaries pooled;
  std::vector<std::string> misses;  // of the targets
};

/// By a rank of the stage. A ring's hops and a pipeline's are sends.
SentBytes sent_bytes_of(const Step& step, int stage);

/// `changes` apply to every case.
OracleResults run_oracle(const Presets& presets, std::vector<OracleRecord> records, const std::vector<Setting>& changes,
                         const Runtime& runtime = {});

}  // namespace ringsim
