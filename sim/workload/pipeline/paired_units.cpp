#include "sim/workload/pipeline/paired_units.hpp"

#include <algorithm>
#include <span>

namespace ringsim {
namespace {

/// Takes the runs before the first layer, or after the last, off those that are left.
std::span<LayerRun> take_outer_runs(std::span<LayerRun>& left, const LayerPrograms& programs, bool from_front) {
  const auto is_layer = [&](const LayerRun& run) {
    const LayerProgram& unit = programs.units[run.kind];
    return unit.kind == UnitKind::layer && unit.has_backward;
  };
  const std::size_t count = from_front ? std::find_if(left.begin(), left.end(), is_layer) - left.begin()
                                       : std::find_if(left.rbegin(), left.rend(), is_layer) - left.rbegin();
  const std::span<LayerRun> taken = from_front ? left.first(count) : left.last(count);
  left = from_front ? left.subspan(count) : left.first(left.size() - count);
  return taken;
}

void add_lone_runs(std::vector<PairedRun>& runs, std::span<const LayerRun> lone, Pass pass) {
  for (const LayerRun& run : lone) {
    if (run.count == 0) continue;
    runs.push_back(pass == Pass::forward ? PairedRun{run.kind, -1, run.count} : PairedRun{-1, run.kind, run.count});
  }
}

}  // namespace

PairedUnits paired_units(const LayerPrograms& programs, int forward_chunk, int backward_chunk) {
  std::vector<LayerRun> forward_runs(programs.chunks[forward_chunk].begin(), programs.chunks[forward_chunk].end());
  std::vector<LayerRun> backward_runs(programs.chunks[backward_chunk].rbegin(), programs.chunks[backward_chunk].rend());
  std::span<LayerRun> forward = forward_runs;
  std::span<LayerRun> backward = backward_runs;
  PairedUnits units;
  add_lone_runs(units.runs, take_outer_runs(forward, programs, true), Pass::forward);
  add_lone_runs(units.runs, take_outer_runs(backward, programs, true), Pass::backward);
  add_lone_runs(units.after_sends, take_outer_runs(forward, programs, false), Pass::forward);
  add_lone_runs(units.after_sends, take_outer_runs(backward, programs, false), Pass::backward);
  while (!forward.empty() && !backward.empty()) {
    const int count = std::min(forward.front().count, backward.front().count);
    if (count > 0) units.runs.push_back({forward.front().kind, backward.front().kind, count});
    for (std::span<LayerRun>* left : {&forward, &backward}) {
      left->front().count -= count;
      if (left->front().count == 0) *left = left->subspan(1);
    }
  }
  add_lone_runs(units.runs, backward, Pass::backward);
  add_lone_runs(units.runs, forward, Pass::forward);
  return units;
}

}  // namespace ringsim
