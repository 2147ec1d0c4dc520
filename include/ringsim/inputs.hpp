#pragma once

// What a caller asks for. Times are in seconds. Text is spelt as in a scenario file.

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ringsim/export.hpp"

namespace ringsim {

/// Replaces one value of a scenario, as --set KEY=VALUE does.
struct Setting {
  std::string key;          // dotted: "layout.ring"
  std::string value;        // YAML text
  std::string origin = {};  // how messages name it: "--set layout.ring=8"
};

/// Sets the key to a name or a path, whatever of YAML's punctuation that holds; or to a mapping, if it starts with '{'.
RINGSIM_API Setting named_setting(const std::string& key, const std::string& name, const std::string& origin = "");

/// A scenario that is yet to be read: a file, text or neither, and then the overrides in order.
struct ScenarioSource {
  std::optional<std::filesystem::path> file = {};
  std::string text = {};  // YAML or JSON; its paths start from the working folder
  std::vector<Setting> overrides = {};
};

/// Failures come at random and independently, and each one loses the work since the last checkpoint.
struct FailureTerms {
  double gpu_mtbf_s = 0;                  // mean time between failures of one GPU, with its share of all the rest
  double checkpoint_s = 0;                // for which training stops
  double restart_s = 0;                   // from a failure until steps run again
  std::optional<double> interval_s = {};  // of steps between checkpoints; nothing: the best
};

/// The user's own figures, from which a prediction gets its days and its cost.
struct BudgetTerms {
  std::optional<double> tokens = {};
  double fewer_steps = 0;  // the share of them that the optimizer saves
  std::optional<double> gpu_hour_price = {};
  std::optional<double> gpu_power_w = {};  // with its share of the host, the network and cooling; nothing: its TDP
  std::optional<double> kwh_price = {};
  std::optional<FailureTerms> failures = {};
};

/// A part of a run: so many tokens at one context.
struct PlanStage {
  std::int64_t context = 0;
  double tokens = 0;
};

struct PlanRequest {
  /// Empty: the scenario's own count. But a context that is asked for finds the fewest GPUs, unless an override sets
  /// `gpus`. With tokens to price it also tries more.
  std::vector<int> gpu_counts = {};
  /// Nothing: find the longest, unless an override sets `workload.context` or a list of documents fixes it.
  std::optional<std::int64_t> context = {};
  double max_step_s = HUGE_VAL;
  BudgetTerms budget = {};
  bool html = false;  // also the trade-offs that a page draws, which take further searches
  /// In place of `context` and `budget.tokens`: one run on one count, with each stage in its own best layout.
  std::vector<PlanStage> stages = {};
  // Limits on the whole run. They need its tokens, and take the scenario's context if none is asked for.
  double max_days = HUGE_VAL;
  double max_cost = HUGE_VAL;
  bool brief_page = false;  // with `html`: the page ends after its rows, and takes no further search
};

/// One --vary KEY=a,b,c.
struct SweepAxis {
  std::string key;                  // dotted
  std::vector<std::string> values;  // YAML text

  bool operator==(const SweepAxis&) const = default;
};

/// From each "KEY=a,b,c". Commas inside brackets, braces or quotes do not separate values.
RINGSIM_API std::vector<SweepAxis> parse_axes(const std::vector<std::string>& texts);

/// Every `count`th point of a sweep, starting from point `number` - 1.
struct Shard {
  int number = 1;
  int count = 1;
};

/// From "3/16".
RINGSIM_API Shard parse_shard(const std::string& text);

/// Timing files as ringsim-bench writes them, and which of their rows to fit a GPU to. An empty choice takes all.
struct KernelTimingFiles {
  std::vector<std::filesystem::path> files;
  std::vector<std::string> devices = {};  // several are treated as one; needed where the rows are of several
  std::vector<std::string> sources = {};
  std::vector<std::string> implementations = {};
};

/// The output of nccl-tests, as text or JSON, and whatever it does not say itself.
struct NcclLogFile {
  std::filesystem::path file;
  std::optional<std::string> collective = {};  // "all_reduce"
  int gpus = 0;                                // 0: as the log says
  int gpus_per_node = 0;
};

}  // namespace ringsim
