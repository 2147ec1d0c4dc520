#include "sim/serving/queue/request_source.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/documents/length_distribution.hpp"

namespace ringsim {
namespace {

// A length takes two streams: one for the file's entry, one for its scale.
constexpr int prompt_stream = 0;
constexpr int output_stream = 2;
constexpr int gap_stream = 4;
constexpr int acceptance_stream = 5;
constexpr int phase_stream = 6;

/// Above 0 and below 1.
double unit_draw(std::uint64_t bits) { return ((bits >> 12) + 0.5) * 0x1p-52; }

std::int64_t place_in_cycle(std::int64_t index, std::int64_t size) { return (index % size + size) % size; }

/// A permutation of the places below `size` that needs no table: a Feistel network, applied until it lands there.
std::uint64_t shuffled_place(std::uint64_t place, std::uint64_t size, std::uint64_t key) {
  const int half = (std::bit_width(size - 1) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  do {
    for (int round = 0; round < 4; ++round) {
      const std::uint64_t low = place & mask;
      place = low << half | ((place >> half ^ random_bits(key + round, low)) & mask);
    }
  } while (place >= size);
  return place;
}

}  // namespace

RequestSource::Lengths::Lengths(const TokenLengths& given) {
  std::vector<std::pair<std::int64_t, std::int64_t>> entries;
  entries.reserve(given.tokens.size());
  for (std::size_t i = 0; i < given.tokens.size(); ++i) {
    entries.emplace_back(given.tokens[i], given.counts.empty() ? 1 : given.counts[i]);
  }
  std::ranges::sort(entries);
  double sum = 0;
  for (const auto& [entry_tokens, count] : entries) {
    tokens.push_back(entry_tokens);
    counts_up_to.push_back(sum += count);
  }
}

RequestSource::RequestSource(const Traffic& traffic, std::int64_t block)
    : traffic_(traffic), block_(block), prompts_(traffic.prompt), outputs_(traffic.output) {}

std::uint64_t RequestSource::bits(int stream, std::int64_t index) const {
  return random_bits(random_bits(traffic_.seed, stream), index);
}

double RequestSource::stratified(int stream, std::int64_t index) const {
  const std::int64_t place = place_in_cycle(index, block_);
  const std::uint64_t key = random_bits(bits(stream, index - place), 0);
  return (shuffled_place(place, block_, key) + unit_draw(bits(stream, index))) / block_;
}

std::int64_t RequestSource::length(const Lengths& lengths, int stream, std::int64_t index) const {
  std::int64_t tokens = lengths.tokens.front();
  if (lengths.tokens.size() > 1) {
    const double count = stratified(stream, index) * lengths.counts_up_to.back();
    tokens = lengths.tokens[std::ranges::lower_bound(lengths.counts_up_to, count) - lengths.counts_up_to.begin()];
  }
  if (traffic_.shortest >= 1) return tokens;
  const std::int64_t least = std::max<std::int64_t>(1, std::llround(tokens * traffic_.shortest));
  return std::min(tokens, least + static_cast<std::int64_t>(stratified(stream + 1, index) * (tokens - least + 1)));
}

Request RequestSource::request(std::int64_t index) const {
  Request drawn = traffic_.listed.empty() ? Request{.prompt = length(prompts_, prompt_stream, index),
                                                    .output = length(outputs_, output_stream, index)}
                                          : traffic_.listed[place_in_cycle(index, std::ssize(traffic_.listed))];
  if (drawn.cached == 0) drawn.cached = std::llround(traffic_.cached_share * drawn.prompt);
  // The last token is always run, for its logits.
  drawn.cached = std::min(drawn.cached, drawn.prompt - 1);
  return drawn;
}

double RequestSource::gap(std::int64_t index) const { return -std::log(unit_draw(bits(gap_stream, index))); }

std::int64_t RequestSource::output_left(std::int64_t index, std::int64_t output) const {
  return static_cast<std::int64_t>(std::ceil(unit_draw(bits(phase_stream, index)) * output));
}

std::int64_t RequestSource::decode_steps(std::int64_t index, std::int64_t tokens, int draft_tokens) const {
  const double acceptance = traffic_.acceptance.value_or(0);
  if (draft_tokens == 0 || acceptance == 0) return tokens;
  if (acceptance >= 1) return ceil_div(tokens, draft_tokens + 1);
  const std::uint64_t key = bits(acceptance_stream, index);
  std::uint64_t draws = 0;
  const auto draw = [&] { return unit_draw(random_bits(key, draws++)); };

  constexpr int most_drawn_singly = 128;
  if (tokens <= most_drawn_singly) {
    std::int64_t steps = 0;
    for (std::int64_t made = 0; made < tokens; ++steps) {
      ++made;
      for (int kept = 0; kept < draft_tokens && made < tokens && draw() < acceptance; ++kept) ++made;
    }
    return steps;
  }

  // The count of a renewal process is near normal. Its mean includes the last step's tokens beyond the end.
  double mean = 0;
  double square = 0;
  double chance = 1;  // that a step yields at least this many
  for (int made = 1; made <= draft_tokens + 1; ++made, chance *= acceptance) {
    mean += chance;
    square += (2 * made - 1) * chance;
  }
  double normal = -6;
  for (int term = 0; term < 12; ++term) normal += draw();
  const double deviation = std::sqrt(tokens * std::max(0.0, square - mean * mean) / (mean * mean * mean));
  const double steps = (tokens + (square - mean) / (2 * mean)) / mean + normal * deviation;
  return std::clamp<std::int64_t>(std::llround(steps), ceil_div(tokens, draft_tokens + 1), tokens);
}

}  // namespace ringsim
