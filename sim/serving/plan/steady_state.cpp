#include "sim/serving/plan/steady_state.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace ringsim {
namespace {

/// Of the requests that a figure leaves above it. The mean has none.
double tail_share(LatencyFigure figure) { return std::array{0.0, 0.5, 0.1, 0.01}[static_cast<int>(figure)]; }
double normal_quantile(LatencyFigure figure) { return std::array{0.0, 0.0, 1.28, 2.33}[static_cast<int>(figure)]; }

struct WeightedLength {
  double tokens = 0;
  double cached = 0;
  double weight = 1;
};

/// The uniform scaling is taken at a few points.
std::vector<WeightedLength> weighted_lengths(const TokenLengths& lengths, double shortest, double cached_share) {
  const int scales = shortest < 1 ? 5 : 1;
  std::vector<WeightedLength> all;
  for (std::size_t index = 0; index < lengths.tokens.size(); ++index) {
    for (int scale = 0; scale < scales; ++scale) {
      const double tokens = std::max(1.0, lengths.tokens[index] * std::lerp(shortest, 1.0, (scale + 0.5) / scales));
      all.push_back({tokens, tokens * cached_share, lengths.counts.empty() ? 1.0 : lengths.counts[index]});
    }
  }
  return all;
}

double sum_of_weights(const std::vector<WeightedLength>& lengths) {
  double sum = 0;
  for (const WeightedLength& length : lengths) sum += length.weight;
  return sum;
}

/// The chance that a request finds all of several servers busy, by Sakasegawa's approximation of Erlang's formula.
double chance_to_wait(double busy, double servers) { return std::pow(busy, std::sqrt(2 * (servers + 1)) - 1); }

}  // namespace

TrafficMeans::TrafficMeans(const Traffic& traffic, const Batching& batching, LatencyFigure figure) {
  std::vector<WeightedLength> prompts;
  std::vector<WeightedLength> outputs;
  if (traffic.listed.empty()) {
    prompts = weighted_lengths(traffic.prompt, traffic.shortest, traffic.cached_share);
    outputs = weighted_lengths(traffic.output, traffic.shortest, 0);
  }
  const std::size_t stride = traffic.listed.size() / 4096 + 1;
  for (std::size_t index = 0; index < traffic.listed.size(); index += stride) {
    const Request& request = traffic.listed[index];
    prompts.push_back(
        {1.0 * request.prompt, request.cached > 0 ? request.cached : request.prompt * traffic.cached_share});
    outputs.push_back({1.0 * request.output});
  }
  const auto fresh_of = [](const WeightedLength& length) { return std::max(1.0, length.tokens - length.cached); };
  std::ranges::sort(prompts, {}, fresh_of);
  const double prompt_weight = sum_of_weights(prompts);
  double below = 0;
  for (const WeightedLength& length : prompts) {
    const double share = length.weight / prompt_weight;
    const double tokens = fresh_of(length);
    prompt += share * length.tokens;
    fresh += share * tokens;
    fresh_square += share * tokens * tokens;
    position += share * tokens * (length.cached + tokens / 2);
    if (below < 1 - tail_share(figure)) {
      figure_fresh = tokens;
      figure_position = length.cached + tokens / 2;
    }
    below += share;
  }
  position /= fresh;
  if (figure == LatencyFigure::mean) {
    figure_fresh = fresh;
    figure_position = position;
  }

  const double output_weight = sum_of_weights(outputs);
  double output_square = 0;
  for (const WeightedLength& length : outputs) {
    output += length.weight / output_weight * length.tokens;
    output_square += length.weight / output_weight * length.tokens * length.tokens;
  }
  context = prompt + output_square / output / 2;
  double kept = 0;
  for (int draft = 0; draft <= batching.draft_tokens; ++draft) kept += std::pow(traffic.acceptance.value_or(0), draft);
  iterations = std::max(1.0, (output - 1) / kept);
}

SteadyState::SteadyState(WorkerCosts& costs, WorkerRole role, const Batching& batching, const TrafficMeans& means,
                         int token_budget)
    : costs_(costs),
      shape_(costs.shape()),
      role_(role),
      batching_(batching),
      means_(means),
      budget_(token_budget),
      stages_(static_cast<double>(shape_.stage_shares.size())),
      slowest_share_(std::ranges::max(shape_.stage_shares)) {
  const double held = std::max(1.0, shape_.cache_bytes / shape_.request_cache.bytes(std::llround(means.context)));
  const double batch_tokens = stages_ * budget_;
  const double request_tokens = 1 + batching.draft_tokens;
  most_decoding_ =
      std::min({held < 8 ? std::floor(held) : held, 1.0 * shape_.max_sequences, batch_tokens / request_tokens});
  places_ = most_decoding_;
  if (role == WorkerRole::decode) return;

  if (batching.policy == BatchPolicy::mixed)
    most_decoding_ = std::min(most_decoding_, batch_tokens / (request_tokens + means.fresh / means.iterations));
  const double tokens = std::min(budget_, means.fresh);
  chunks_ = means.fresh / tokens;
  packed_ = budget_ / tokens;
  one_chunk_s_ = all_chunks_s_ = chunk_seconds(tokens, means.position, 1, 1);
  if (packed_ > 1 || shape_.schedulers > 1) {
    const int whole = static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(packed_, 256.0))));
    all_chunks_s_ = chunk_seconds(tokens, means.position, whole, shape_.schedulers) * packed_ / whole;
  }
  if (stages_ > 1 && chunks_ > 1) {
    const double last = means.position + (means.fresh_square / means.fresh - tokens) / 2;
    growth_s_ = std::max(0.0, chunk_seconds(tokens, last, 1, 1) - one_chunk_s_);
  }
  figure_chunk_s_ = chunk_seconds(std::min(budget_, means.figure_fresh), means.figure_position, 1, 1);
}

/// Of an iteration in which some schedulers each have chunks that lie around a position.
double SteadyState::chunk_seconds(double tokens, double position, int chunks, int schedulers) {
  const auto size = static_cast<std::int64_t>(std::min(budget_, std::exp2(std::round(std::log2(tokens)))));
  const PromptChunk chunk{size, std::llround(std::max(0.0, position - std::max(tokens, 1.0 * size) / 2))};
  std::vector<IterationBatch> batches(shape_.schedulers);
  for (int index = 0; index < schedulers; ++index) batches[index].chunks.assign(chunks, chunk);
  // A small chunk takes as long as the weights take to read.
  return costs_.seconds(batches) * (size < 256 ? 1 : tokens / size);
}

SteadyState::DecodeTime SteadyState::decode_time(double requests) {
  requests = std::max(requests, 1.0);
  const auto known = [&](int index) {
    DecodeTime& time = decode_times_[index];
    if (time.seconds > 0) return time;
    const int count = 1 << 2 * index;
    std::vector<IterationBatch> batches(shape_.schedulers, {count, count * means_.context});
    time.seconds = costs_.seconds(batches);
    if (role_ == WorkerRole::decode) return time;
    batches.assign(batches.size(), {count, 1.0 * count});
    time.cache_s = std::max(0.0, time.seconds - costs_.seconds(batches));
    return time;
  };
  const int index = std::clamp(static_cast<int>(std::ceil(std::log2(requests) / 2)) - 1, 0, 12);
  const double share = (requests / (1 << 2 * index) - 1) / 3;
  const DecodeTime low = known(index);
  if (share == 0) return low;
  const DecodeTime high = known(index + 1);
  return {std::lerp(low.seconds, high.seconds, share), std::lerp(low.cache_s, high.cache_s, share)};
}

// A round gives each decoding request one iteration, so in a pipeline it has a batch for each stage. A slot is room for
// one prompt's chunks in a round. Any chunk in any slot slows the whole round.
SteadyPoint SteadyState::at(double share, LatencyFigure figure, bool is_closed, double peers) {
  const bool prefills = role_ != WorkerRole::decode;
  const bool decodes = role_ != WorkerRole::prefill;
  const bool takes_turns = decodes && batching_.policy == BatchPolicy::prefill_first;
  const double schedulers = shape_.schedulers;
  const double decoding = decodes ? share * most_decoding_ : 0;
  const double stretch = stages_ * slowest_share_;
  const auto decode_round = [&](double requests) {
    DecodeTime time = decode_time(requests / stages_);
    time.seconds *= std::lerp(1.0, stretch, std::min(1.0, requests / stages_));
    return time;
  };
  const DecodeTime alone = decodes ? decode_round(decoding) : DecodeTime{};

  // The share of the slots in use, and the rounds that a decoded token takes.
  double used = decodes ? decoding * chunks_ / means_.iterations / packed_ / stages_ : share;
  double rounds = 1;
  if (takes_turns) {
    rounds += used;
    used /= rounds;
  }
  used = std::min(used, 0.999);
  const double lanes = stages_ / std::clamp(chunks_, 1.0, stages_);
  const double slots = schedulers * packed_ * lanes;
  const double any = prefills ? 1 - std::pow(1 - used, slots) : 0;
  double chunk_s = 0;
  double filled_s = 0;  // what other prompts add to an iteration
  if (prefills) {
    const double in_batch = std::max(1.0, used * slots / any / lanes);
    const double full = (in_batch - 1) / std::max(1.0, schedulers * packed_ - 1);
    filled_s = full * (all_chunks_s_ - one_chunk_s_);
    chunk_s = one_chunk_s_ + filled_s + (takes_turns ? 0 : alone.cache_s);
    if (!takes_turns) chunk_s = std::max(chunk_s, alone.seconds / stretch);
  }
  // A pipeline keeps the pace of the slowest chunk in it.
  const double in_flight = prefills ? std::min(1.0, (stages_ - 1) / chunks_) : 0;
  const double paced_s = chunk_s + growth_s_ * in_flight * (2 - in_flight);
  const double round_s = std::lerp(alone.seconds, paced_s * stretch, any);
  const double iteration_s = rounds * round_s;

  SteadyPoint point{.places = schedulers * places_};
  point.rate_per_s =
      schedulers * (decodes ? decoding / means_.iterations / iteration_s
                            : used * packed_ / chunks_ / (all_chunks_s_ + paced_s - chunk_s) / slowest_share_);
  const double spread = is_closed ? 0 : normal_quantile(figure);
  if (decodes) {
    // A request meets more requests beside it, and more prompts, than the mean has.
    const double crowd = std::min(decoding + spread * std::sqrt(decoding / peers), std::max(1.0, most_decoding_));
    const double stall_s = iteration_s - alone.seconds;
    const double met = std::max(decoding * schedulers, 1e-9);
    const double stalls = spread > 0 && met < tail_share(figure) ? 0 : 1 + spread / std::sqrt(met);
    double figure_s = decode_round(crowd).seconds + stall_s * stalls;
    if (prefills && !takes_turns) figure_s = std::min(figure_s, std::max((chunk_s + growth_s_) * stretch, iteration_s));
    point.tpot_s = means_.output > 1 ? figure_s * means_.iterations / std::max(1.0, means_.output - 1) : 0;
    point.mean_latency_s = means_.iterations * iteration_s;
  }
  if (!prefills) return point;

  const auto prefill_seconds = [&](double chunks, double seconds) {
    return (seconds + chunk_s - one_chunk_s_) * (1 + (std::max(chunks, 1.0) - 1) * slowest_share_) +
           growth_s_ * (1 - slowest_share_);
  };
  const double servers = peers * schedulers;
  const double busy = std::min(decodes ? std::max(used, share) : used, 0.999);
  const double holds_s = chunks_ * (paced_s + all_chunks_s_ - one_chunk_s_ - filled_s) * slowest_share_ / packed_;
  const double variety = means_.fresh_square / (means_.fresh * means_.fresh);
  double wait_s = 0;
  double figure_wait_s = 0;
  const auto add_queue = [&](double load, double count, double service_s) {
    const double chance = chance_to_wait(load, count);
    const double if_any_s = service_s * variety / (2 * count * (1 - load)) * (is_closed ? 0.5 : 1);
    wait_s += chance * if_any_s;
    figure_wait_s +=
        if_any_s * (figure == LatencyFigure::mean ? chance : std::log(std::max(1.0, chance / tail_share(figure))));
  };
  add_queue(used, servers, holds_s);
  if (decodes && !is_closed) add_queue(busy, servers * std::max(1.0, most_decoding_), point.mean_latency_s);
  if (is_closed) {
    // The clients start together, and later still come in bunches. p90 leaves out the burst but hardly any other
    // request, so it sees the worst bunch. The factors follow simulations of that.
    const double clients = decodes ? decoding + used : 64 * used;
    const double burst_s = clients * holds_s;
    const double bunch_s =
        std::max({std::min(3 * packed_, clients / 8) * holds_s, decodes ? std::sqrt(used) * burst_s / 8 : 0,
                  std::min(1.0, clients / 8 / packed_) * 1.7 * (all_chunks_s_ - one_chunk_s_)});
    wait_s += burst_s / 20;
    figure_wait_s += std::array{burst_s / 20, 0.0, bunch_s, 0.9 * burst_s}[static_cast<int>(figure)];
  }
  // The iteration under way ends first.
  const double before_s = batching_.request_time_s + batching_.prompt_token_time_s * means_.prompt +
                          batching_.response_time_s + (decodes ? std::min(1.0, decoding) : any) * round_s / stages_;
  point.ttft_s = before_s + figure_wait_s + prefill_seconds(means_.figure_fresh / budget_, figure_chunk_s_);
  point.mean_latency_s += before_s + wait_s + prefill_seconds(chunks_, one_chunk_s_);
  return point;
}

}  // namespace ringsim
