#pragma once

// What can make a real job slower or faster than its prediction. How rare each is, and which sizes are usual, is
// judgement: it orders the causes and drops the absurd, and no time depends on it.

#include <functional>
#include <string>
#include <vector>

#include "sim/explain/what_ifs.hpp"

namespace ringsim {

/// A job as it may really have run.
struct Variation {
  Job job;
  Slowdowns slowdowns = {};
  std::string finding = {};                // a phrase
  std::vector<std::string> settings = {};  // that say so in a scenario, where its keys can
};

struct Suspect {
  std::string name;
  double rarity = 0;  // 0: among the first things to look for; 1: less common; 2: rare
  std::string check;  // how to tell, in a sentence or two
};

/// A cause that comes in any size. That is a factor, or for a stall seconds.
struct SizedSuspect : Suspect {
  double none = 1;
  double usual = 1;
  double limit = 1;
  std::function<Variation(double size)> at;
  bool outlasts_changes = true;  // it is the same under other layouts and options
};

/// A setting of the real job that the scenario may have wrong, with each value that it could have.
struct SettingSuspect : Suspect {
  std::vector<Variation> variations;
};

/// Those that move the step from `predicted_s` towards `measured_s`. They refer to the job.
std::vector<SizedSuspect> sized_suspects(const Job& job, double predicted_s, double measured_s);
/// Those that make it slower if the ratio of measured to predicted time is above 1, and otherwise faster.
std::vector<SettingSuspect> setting_suspects(const Job& job, double ratio);

/// "NVLink", or what else joins the GPUs of a node.
std::string node_links_name(const Cluster& cluster);
bool spans_nodes(const Job& job);

}  // namespace ringsim
