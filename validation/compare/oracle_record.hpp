#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "sim/core/collectives.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// The bytes that one rank sends in a step, by kind of collective.
using SentBytes = std::array<double, enum_names<Collective>.size()>;

/// A step of a real framework, as validation/oracle traced it. The figures are those of its fullest stage.
struct OracleCase {
  std::string id;
  Node scenario;
  double allocated_bytes = 0;
  double reserved_bytes = 0;  // by an allocator that has all the room it wants
  double least_bytes = 0;     // in which the allocator runs
  int stage = 0;
  SentBytes sent_bytes{};
};

struct OracleRecord {
  std::string framework;
  std::map<std::string, std::string> versions;
  std::vector<OracleCase> cases;
};

OracleRecord read_oracle_record(const std::filesystem::path& file);

/// Those that ship with ringsim: all of them, or the named ones.
std::vector<OracleRecord> oracle_records(const Presets& presets, const std::vector<std::string>& frameworks);

}  // namespace ringsim
