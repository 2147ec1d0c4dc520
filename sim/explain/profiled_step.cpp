#include "sim/explain/profiled_step.hpp"

#include <algorithm>
#include <utility>

#include "sim/core/overloaded.hpp"

namespace ringsim {
namespace {

TracePart part_of(const KernelShape& shape) {
  return std::visit(Overloaded{[](const AttentionShape&) { return TracePart::attention; },
                               [](const DecodeShape&) { return TracePart::attention; },
                               [](const SparseAttentionShape&) { return TracePart::attention; },
                               [](const GemmShape&) { return TracePart::products; },
                               [](const GroupedGemmShape&) { return TracePart::products; },
                               [](const ExpertsShape&) { return TracePart::products; },
                               [](const IndexShape&) { return TracePart::products; },  // a kernel of DeepGEMM's
                               [](const auto&) { return TracePart::other_kernels; }},
                    shape);
}

PartSeconds only(TracePart part, double seconds) {
  PartSeconds parts;
  parts[part] = seconds;
  return parts;
}

/// What is left of the whole, or 0 if that is only the error of summing.
double beyond_rounding(double whole_s, double part_s) {
  return whole_s - part_s > 1e-9 * whole_s ? whole_s - part_s : 0;
}

/// Nothing for a span in which no kernel runs.
PartSeconds work_of(const Timeline::Span& span) {
  const double seconds = span.end_s - span.start_s;
  if (span.cause == Cause::host || span.cause == Cause::offload) return {};
  // All but the rank with the busiest experts spend that time in the next exchange.
  if (span.stream != Stream::compute || span.cause == Cause::imbalance)
    return only(TracePart::exposed_communication, seconds);
  PartSeconds listed;
  for (const Kernel& kernel : span.kernels) listed[part_of(kernel.shape)] += kernel.seconds;
  if (listed.total_s() > 0) return listed.scaled(seconds / listed.total_s());
  return only(span.cause == Cause::tensor ? TracePart::products : TracePart::other_kernels, seconds);
}

struct ProfiledBlock {
  struct Piece {
    double start_s = 0;
    double end_s = 0;
    PartSeconds work;
  };
  std::vector<Piece> pieces;  // by their starts
  PartSeconds parts;          // they add up to the block's time
  PartSeconds work;           // as an Activity counts it
};

ProfiledBlock profile(const Timeline::BlockSpans& block, int track, TracePart waiting) {
  ProfiledBlock profiled;
  double own_end_s = 0;
  for (const Timeline::Span& span : block.by_rank[track]) {
    own_end_s = std::max(own_end_s, span.end_s);
    if (const PartSeconds work = work_of(span); work.total_s() > 0)
      profiled.pieces.push_back({span.start_s, span.end_s, work});
  }
  if (waiting != TracePart::idle && own_end_s < block.seconds)
    profiled.pieces.push_back({own_end_s, block.seconds, only(waiting, block.seconds - own_end_s)});
  std::ranges::sort(profiled.pieces, {}, &ProfiledBlock::Piece::start_s);

  double busy_s = 0;
  double reached_s = 0;
  for (const ProfiledBlock::Piece& piece : profiled.pieces) {
    profiled.work.add(piece.work);
    busy_s += std::max(0.0, piece.end_s - std::max(piece.start_s, reached_s));
    reached_s = std::max(reached_s, piece.end_s);
  }
  profiled.parts = profiled.work;
  profiled.parts[TracePart::exposed_communication] = beyond_rounding(busy_s, profiled.work.kernels_s());
  profiled.parts[TracePart::idle] = beyond_rounding(block.seconds, busy_s);
  return profiled;
}

std::map<int, ProfiledBlock> profile(const Timeline::Stage& stage, int track, TracePart waiting) {
  std::map<int, ProfiledBlock> blocks;
  for (const auto& [index, block] : stage.blocks) blocks[index] = profile(block, track, waiting);
  return blocks;
}

}  // namespace

ProfiledStep::ProfiledStep(Timeline timeline, Placement placement, double timeline_s, double scale, double stall_s)
    : timeline_(std::move(timeline)),
      placement_(placement),
      timeline_s_(timeline_s),
      scale_(scale),
      stall_s_(stall_s) {}

ProfiledStep::Place ProfiledStep::place_of(int gpu) const {
  for (int stage = 0; stage < placement_.stages(); ++stage) {
    for (int rank = 0; rank < placement_.stage_ranks(); ++rank) {
      if (placement_.gpu(stage, rank) != gpu) continue;
      const std::vector<Timeline::Rank>& tracks = timeline_.stages[stage].ranks;
      const auto unlikeness = [&](const Timeline::Rank& track) {
        return std::pair(track.gpu != gpu, std::abs(track.ring - placement_.coordinate(rank, Axis::ring)));
      };
      return {stage, static_cast<int>(std::ranges::min_element(tracks, {}, unlikeness) - tracks.begin())};
    }
  }
  throw InternalError("the job has no such GPU");
}

TracePart ProfiledStep::waiting_part() const {
  return placement_.stages() * placement_.stage_ranks() > 1 ? TracePart::exposed_communication : TracePart::idle;
}

int ProfiledStep::stage_of(int gpu) const { return place_of(gpu).stage; }

PartSeconds ProfiledStep::parts(int gpu) const {
  const Place place = place_of(gpu);
  const Timeline::Stage& stage = timeline_.stages[place.stage];
  const std::map<int, ProfiledBlock> blocks = profile(stage, place.track, waiting_part());
  PartSeconds parts;
  for (const Timeline::Stretch& stretch : stage.stretches) {
    for (const BlockRun& run : stretch.blocks) parts.add(blocks.at(run.block).parts, run.repeats);
  }
  parts[waiting_part()] += beyond_rounding(timeline_s_, parts.total_s());
  parts = parts.scaled(scale_ * timeline_s_ / parts.total_s());
  parts[TracePart::idle] += stall_s_;
  return parts;
}

Activity ProfiledStep::activity(int gpu) const {
  const Place place = place_of(gpu);
  const Timeline::Stage& stage = timeline_.stages[place.stage];
  const std::map<int, ProfiledBlock> blocks = profile(stage, place.track, waiting_part());
  Activity activity(scale_ * timeline_s_ + stall_s_);
  const auto add = [&](const PartSeconds& work, double start_s, double end_s) {
    activity.add(work.scaled(scale_), scale_ * start_s, scale_ * end_s);
  };
  double now_s = 0;
  const auto wait_until = [&](double time_s) {
    if (waiting_part() != TracePart::idle) add(only(waiting_part(), time_s - now_s), now_s, time_s);
    now_s = time_s;
  };
  for (const Timeline::Stretch& stretch : stage.stretches) {
    wait_until(stretch.start_s);
    for (const BlockRun& run : stretch.blocks) {
      const ProfiledBlock& block = blocks.at(run.block);
      const double block_s = stage.blocks.at(run.block).seconds;
      const double start_s = std::exchange(now_s, now_s + run.repeats * block_s);
      if (scale_ * block_s < activity.slice_s()) {
        add(block.work.scaled(run.repeats), start_s, now_s);
        continue;
      }
      for (int repeat = 0; repeat < run.repeats; ++repeat) {
        const double offset_s = start_s + repeat * block_s;
        for (const ProfiledBlock::Piece& piece : block.pieces)
          add(piece.work, offset_s + piece.start_s, offset_s + piece.end_s);
      }
    }
  }
  wait_until(timeline_s_);
  return activity;
}

}  // namespace ringsim
