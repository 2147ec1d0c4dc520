#include "sim/serving/costs/iteration_times.hpp"

#include <algorithm>
#include <cmath>

#include "sim/serving/costs/worker.hpp"

namespace ringsim {
namespace {

constexpr PassWork token_work = PassWork::tokens | PassWork::experts;

void add_part(TimedParts* sum, TimePart part, double seconds) {
  if (sum != nullptr) sum->parts[part] += seconds;
}

}  // namespace

IterationTimes::IterationTimes(const Job& job, const EngineLimits& limits, const Runtime& runtime)
    : software_(job.software),
      layers_(static_cast<int>(job.model.layers.size())),
      limits_(limits),
      has_pipeline_(job.layout.pipeline > 1),
      shares_experts_(schedulers_of(job.layout) > 1),
      timer_(job, runtime) {
  for (int term = 0; term <= static_cast<int>(Term::sends); ++term)
    tables_.emplace_back(*this, static_cast<Term>(term));
}

/// Where a dispatch is overlapped, attention hides some of it, so it costs less than it takes.
TimedParts IterationTimes::requests_time(const PassShape& pass) {
  if (!software_.overlap_dispatch) return timer_.time(pass, PassWork::requests);
  TimedParts time = timer_.time(pass, token_work | PassWork::requests);
  time.add(timer_.time(pass, token_work), -1);
  return time;
}

TimedParts IterationTimes::work_out(Term term, std::int64_t count, std::int64_t context) {
  const PassShape decode{WorkloadKind::decode, count, 1, std::max<std::int64_t>(context - 1, 0)};
  const PassShape prefill{WorkloadKind::prefill, 1, count, context};
  switch (term) {
    case Term::decode_tokens:
      return timer_.time(decode, token_work);
    case Term::decode_experts:
      return timer_.time(decode, PassWork::experts);
    case Term::prefill_tokens:
      return timer_.time(prefill, token_work);
    case Term::prefill_experts:
      return timer_.time(prefill, PassWork::experts);
    case Term::decode_requests:
      return requests_time({decode.kind, count, 1 + software_.batching.draft_tokens, decode.cached});
    case Term::chunk:
      return requests_time(prefill);
    case Term::packed_chunk: {
      const std::int64_t chunks = std::max<std::int64_t>(limits_.token_budget / count, 1);
      TimedParts share;
      share.add(requests_time({WorkloadKind::prefill, chunks, count}), 1.0 / chunks);
      return share;
    }
    case Term::head:
      return timer_.time(decode, PassWork::head);
    case Term::sends:
      break;
  }
  TimedParts sends{timer_.send_seconds(count)};
  sends.parts[TimePart::pipeline] = sends.seconds;
  return sends;
}

const std::vector<double>& IterationTimes::share_stages(PassShape pass) {
  token_shares_ = timer_.stage_shares(pass, token_work | PassWork::head);
  pass.cached = std::int64_t{1} << 17;  // long enough that the layers which see all of it outweigh the others
  latest_shares_ = request_shares_ = timer_.stage_shares(pass, PassWork::requests);
  return token_shares_;
}

std::span<const double> IterationTimes::latest_stage_shares() {
  for (std::size_t stage = 0; stage < latest_shares_.size(); ++stage)
    latest_shares_[stage] = std::lerp(token_shares_[stage], request_shares_[stage], latest_requests_share_);
  return latest_shares_;
}

/// One kernel takes all the chunks, so only the longest may find the GPU half empty.
double IterationTimes::requests_seconds(const IterationBatch& batch, TimedParts* sum, double times) {
  double seconds = 0;
  if (batch.decoding > 0)
    seconds = table(Term::decode_requests).seconds(batch.decoding, batch.decoded_tokens / batch.decoding, sum, times);
  const auto longest = std::ranges::max_element(batch.chunks, {}, &PromptChunk::tokens);
  for (const PromptChunk& chunk : batch.chunks) {
    const bool is_packed = &chunk != &*longest && chunk.cached == 0;
    seconds += table(is_packed ? Term::packed_chunk : Term::chunk).seconds(chunk.tokens, chunk.cached, sum, times);
  }
  return seconds;
}

double IterationTimes::seconds(std::span<const IterationBatch> batches, TimedParts* sum) {
  const int drafts = software_.batching.draft_tokens;
  double most_tokens = 0;
  double mean_tokens = 0;
  double most_sampled = 0;
  double most_requests = 0;
  bool has_chunks = false;
  const IterationBatch* slowest = &batches.front();
  double slowest_s = 0;
  for (const IterationBatch& batch : batches) {
    const double decoded = batch.decoding * (1.0 + drafts);
    double tokens = decoded;
    for (const PromptChunk& chunk : batch.chunks) tokens += chunk.tokens;
    most_tokens = std::max(most_tokens, tokens);
    mean_tokens += tokens / batches.size();
    most_sampled = std::max(most_sampled, decoded + batch.chunks.size());
    most_requests = std::max<double>(most_requests, batch.decoding + batch.chunks.size());
    has_chunks = has_chunks || !batch.chunks.empty();
    const double own_s = batches.size() > 1 ? requests_seconds(batch, nullptr, 1) : 0;
    if (own_s > slowest_s) slowest = &batch;
    slowest_s = std::max(slowest_s, own_s);
  }
  if (most_tokens == 0) return 0;

  // Each drafted token takes a pass of one more layer and of the head. The first also reads the tokens just checked.
  const double layer_passes = 1 + (drafts > 0 ? 1.0 / layers_ : 0);
  const double later_drafts = std::max(drafts - 1, 0);
  const double requests_s = layer_passes * requests_seconds(*slowest, sum, layer_passes);
  double seconds = requests_s;
  const auto add = [&](Term term, double count, double times, double context = 0) {
    if (times != 0) seconds += times * table(term).seconds(count, context, sum, times);
  };
  add(has_chunks ? Term::prefill_tokens : Term::decode_tokens, most_tokens, layer_passes);
  if (shares_experts_ && mean_tokens < most_tokens) {
    // All ranks wait for the one with the most tokens, but the experts get everyone's.
    const Term experts = has_chunks ? Term::prefill_experts : Term::decode_experts;
    add(experts, most_tokens, -layer_passes);
    add(experts, std::max(mean_tokens, 1.0), layer_passes);
  }
  add(Term::head, most_sampled, 1);
  add(Term::head, most_requests, drafts);
  add(Term::decode_tokens, most_requests, later_drafts / layers_);
  if (slowest->decoding > 0)
    add(Term::decode_requests, slowest->decoding, later_drafts / layers_, slowest->decoded_tokens / slowest->decoding);
  if (has_pipeline_) add(Term::sends, most_tokens, 1);
  latest_requests_share_ = requests_s / seconds;
  if (software_.ideal) return seconds;

  const bool is_replayed = most_tokens <= (has_chunks ? limits_.prefill_graph_tokens : limits_.graph_tokens);
  if (!is_replayed && !launch_s_) launch_s_ = timer_.launch_seconds();
  const double host_s = std::max(0.0, (is_replayed ? 0 : *launch_s_) - seconds) + software_.iteration_time_s +
                        software_.sequence_time_s * most_requests;
  add_part(sum, TimePart::host, host_s);
  return seconds + host_s;
}

}  // namespace ringsim
