#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "sim/serving/pools/cache_moves.hpp"
#include "sim/serving/queue/queue.hpp"
#include "sim/topology/topology.hpp"

namespace ringsim {

/// The caches' ways from the prefill pool, on a topology's first GPUs, to the decode pool on the rest. Each link takes
/// them in the order in which they are ready.
class PoolNetwork : public CacheTransfers {
 public:
  /// The jobs are those of one worker of each pool. The topology must outlive it.
  PoolNetwork(const Topology& topology, int prefill_gpus, const Job& prefill, const Job& decode);

  void send_ahead(double ready_s, int prefill_scheduler, int decode_scheduler, std::int64_t tokens) override;
  double arrival_s(double ready_s, int prefill_scheduler, int decode_scheduler, std::int64_t tokens,
                   std::int64_t sent_ahead) override;
  void reset() override;
  double busiest_link_s() const override;

  std::string busiest_link_name() const;
  /// Of one request, with its copies.
  double sent_bytes(std::int64_t tokens) const;

 private:
  struct Crossing {
    LinkId link = 0;
    std::int64_t window = 0;
    double token_s = 0;
    double latency_s = 0;  // of the longest route over it
  };
  struct LinkState {
    double free_s = 0;
    double busy_s = 0;
  };
  struct Side {
    int first_gpu = 0;
    int worker_gpus = 1;
    int schedulers = 1;
    int stride = 1;

    int gpu_of(int scheduler) const {
      return first_gpu + scheduler / schedulers * worker_gpus + scheduler % schedulers * stride;
    }
  };

  const std::vector<Crossing>& crossings(int prefill_scheduler, int decode_scheduler);
  double occupy(LinkId link, double ready_s, double seconds);
  LinkId busiest_link() const;

  const Topology* topology_;
  Side prefill_;
  Side decode_;
  std::vector<CacheMove> moves_;
  // Inside an NVLink domain, and between two.
  std::array<double, 2> efficiency_{1, 1};
  std::array<double, 2> time_ratio_{1, 1};
  std::array<double, 2> start_s_{};
  std::unordered_map<std::int64_t, std::vector<Crossing>> routes_;
  std::vector<LinkState> links_;
};

}  // namespace ringsim
