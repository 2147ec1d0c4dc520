#pragma once

#include "sim/serving/costs/pass_timer.hpp"
#include "sim/serving/costs/worker_costs.hpp"
#include "sim/workload/memory/engine_limits.hpp"

namespace ringsim {

/// Puts an iteration together from the passes that the cost model knows: one of prompts alone, and one of decoding
/// alone. The tokens of both share their products, and each request reads its own cache.
class IterationTimes {
 public:
  IterationTimes(const Job& job, const EngineLimits& limits, const Runtime& runtime);

  /// As WorkerCosts::seconds.
  double seconds(std::span<const IterationBatch> batches, TimedParts* sum);
  /// Finds how a pipeline's stages share the work of such passes, and returns the shares with no context.
  const std::vector<double>& share_stages(PassShape pass);
  /// As WorkerCosts::latest_stage_shares.
  std::span<const double> latest_stage_shares();

 private:
  enum class Term {
    decode_tokens,
    decode_experts,
    prefill_tokens,
    prefill_experts,
    decode_requests,
    chunk,
    packed_chunk,
    head,
    sends
  };

  class Table : public TimeTable {
   public:
    Table(IterationTimes& times, Term term) : times_(&times), term_(term) {}

   private:
    TimedParts work_out(std::int64_t count, std::int64_t context) override {
      return times_->work_out(term_, count, context);
    }

    IterationTimes* times_;
    Term term_;
  };

  TimeTable& table(Term term) { return tables_[static_cast<int>(term)]; }
  TimedParts work_out(Term term, std::int64_t count, std::int64_t context);
  TimedParts requests_time(const PassShape& pass);
  double requests_seconds(const IterationBatch& batch, TimedParts* sum, double times);

  Software software_;
  int layers_;
  EngineLimits limits_;
  bool has_pipeline_;
  bool shares_experts_;  // with other schedulers
  PassTimer timer_;
  std::optional<double> launch_s_;
  std::vector<Table> tables_;

  // Of each stage.
  std::vector<double> token_shares_{1};
  std::vector<double> request_shares_{1};
  std::vector<double> latest_shares_{1};
  double latest_requests_share_ = 0;  // of the whole iteration
};

}  // namespace ringsim
