#pragma once

#include <cstdint>
#include <vector>

#include "sim/workload/service.hpp"

namespace ringsim {

/// The traffic's requests. Each depends on the seed and its index alone, so that two loads see the same ones.
class RequestSource {
 public:
  /// Each `block` requests from index 0 have one length from each of that many equally likely ranges, in a random
  /// order. An index may be negative.
  RequestSource(const Traffic& traffic, std::int64_t block);

  Request request(std::int64_t index) const;
  /// Until the next Poisson arrival, at one a second.
  double gap(std::int64_t index) const;
  /// A share of its output, as a request has left at a random moment.
  std::int64_t output_left(std::int64_t index, std::int64_t output) const;
  /// The iterations in which a request gets `tokens` more tokens.
  std::int64_t decode_steps(std::int64_t index, std::int64_t tokens, int draft_tokens) const;

 private:
  struct Lengths {
    explicit Lengths(const TokenLengths& given);
    std::vector<std::int64_t> tokens;  // in rising order
    std::vector<double> counts_up_to;
  };

  std::uint64_t bits(int stream, std::int64_t index) const;
  double stratified(int stream, std::int64_t index) const;
  std::int64_t length(const Lengths& lengths, int stream, std::int64_t index) const;

  const Traffic& traffic_;
  std::int64_t block_;
  Lengths prompts_;
  Lengths outputs_;
};

}  // namespace ringsim
