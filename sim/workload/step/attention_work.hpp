#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "sim/schedule/attention_blocks.hpp"
#include "sim/workload/step/step.hpp"

namespace ringsim {

/// The kernels of one pass of an attention layer, whose shapes follow the mask at each rank and ring step.
class AttentionWork final : public UnevenWork {
 public:
  /// Operation::parts.
  static constexpr int first_waves = 1;  // of the attention kernel, while it has tiles that wait for an SM
  static constexpr int last_wave = 2;
  static constexpr int attend = first_waves | last_wave;
  static constexpr int combine = 4;  // merging the output, or adding up the gradients

  /// One scheme for each draw of documents. `computed_share`: of the heads.
  AttentionWork(const std::vector<AttentionScheme>& schemes, Pass pass, double computed_share, const Software& software,
                const Gpu& gpu, KernelTimer& timer);

  void add_seconds(const Operation& operation, std::span<const RankPosition> positions,
                   std::span<double> seconds) const override;

  std::vector<Kernel> kernels(const Operation& operation, RankPosition position) const override;

  /// Whether the ranks of a ring can differ in the time of a step.
  bool depends_on_rank() const;

  /// At most the time of the ring's last rank over all of its steps, for one group of heads and the first draw.
  double last_rank_seconds() const;

 private:
  struct Seconds {
    double attend = 0;
    double combine = 0;
    double last_wave_share = 1;

    double attend_share(int parts) const {
      if ((parts & last_wave) == 0) return (parts & first_waves) != 0 ? 1 - last_wave_share : 0;
      return (parts & first_waves) != 0 ? 1 : last_wave_share;
    }
    double of(int parts) const {
      return attend_share(parts) * attend + ((parts & AttentionWork::combine) != 0 ? combine : 0);
    }
    bool operator==(const Seconds&) const = default;
  };
  struct Parts {
    KernelWork attend, combine;
    double last_wave_share = 1;

    Seconds seconds() const { return {attend.seconds, combine.seconds, last_wave_share}; }
  };
  struct Draw {
    AttentionScheme scheme;
    std::optional<std::array<Seconds, 3>> by_order;   // the keys' owner comes before, is, or comes after the queries'
    std::vector<std::vector<Segment>> queries, keys;  // of each rank, once asked for
    std::unordered_map<std::int64_t, Seconds> by_owners;
  };

  Seconds seconds_at(Draw& draw, Owners owners) const;
  Parts parts_of(const AttentionScheme& scheme, const std::vector<AttentionBlock>& blocks) const;

  mutable std::vector<Draw> draws_;
  Pass pass_;
  bool whole_;  // each kernel sees the keys of all ranks
  double computed_share_;
  bool fused_merge_;
  bool copies_results_;
  bool splits_waves_;  // some hop may wait for the last wave
  const Gpu* gpu_;
  KernelTimer* timer_;
};

}  // namespace ringsim
