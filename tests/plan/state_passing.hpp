#pragma once

// Linear attention over ranks that each hold one slice of the tokens, as the simulator charges it: a causal convolution
// with a halo, and the gated delta rule with passed states. A rank reads its own slice and what it gathers.

#include <algorithm>
#include <vector>

#include "sim/model/delta_net.hpp"

namespace ringsim::test {

template <typename Number>
using Rows = std::vector<std::vector<Number>>;

inline Rows<double> zero_rows(int rows, int columns) { return Rows<double>(rows, std::vector<double>(columns)); }

/// A layer's inputs, or their gradients.
template <typename Number>
struct DeltaInputs {
  Rows<Number> qkv;     // of each token, before the convolution: Q's heads, K's and V's
  Rows<Number> decays;  // of each token: one for each value head, or for each of its key channels
  Rows<Number> steps;   // of each token and value head
  Rows<Number> taps;    // taps[i] weighs the token i before
};

class StatePassing {
 public:
  /// `depths`: each token's position in its document. A slice must hold a halo.
  StatePassing(const DeltaNet& net, int ranks, std::vector<int> depths)
      : net_(net), ranks_(ranks), slice_(depths.size() / ranks), depths_(std::move(depths)) {}

  double sent_bytes = 0;  // by each rank

  Rows<double> forward(const DeltaInputs<double>& inputs) {
    in_ = inputs;
    const Rows<double> tails =
        all_gather(2, [&](int rank) { return Rows<double>(halo_of(rank + 1), in_.qkv.begin() + end(rank)); });
    convolved_ = zero_rows(depths_.size(), channels());
    for_each_tap([&](int rank, int token, int tap, int c) {
      convolved_[token][c] += in_.taps[tap][c] * source(in_.qkv, tails, rank, token - tap)[c];
    });
    tails_ = tails;
    Rows<double> out = zero_rows(depths_.size(), net_.value_heads * net_.value_dim);
    entering_.assign(net_.value_heads, {});
    for (head_ = 0; head_ < net_.value_heads; ++head_) {
      const Rows<double> summaries = all_gather(4, [&](int rank) {
        Rows<double> summary = blank_summary();
        for (int token = begin(rank); token < end(rank); ++token) advance(summary, token);
        return summary;
      });
      for (int rank = 0; rank < ranks_; ++rank) {
        Rows<double> state = chained(summaries, 0, rank);
        for (int token = begin(rank); token < end(rank); ++token) {
          entering_[head_].push_back(state);
          advance(state, token);
          for_each_element(
              [&](int i, int j) { out[token][head_ * net_.value_dim + j] += convolved_[token][q(i)] * state[i][j]; });
        }
      }
    }
    return out;
  }

  DeltaInputs<double> backward(const Rows<double>& d_out) {
    const auto zeros_like = [](const Rows<double>& rows) { return zero_rows(rows.size(), rows[0].size()); };
    DeltaInputs<double> d{zeros_like(in_.qkv), zeros_like(in_.decays), zeros_like(in_.steps), zeros_like(in_.taps)};
    Rows<double> d_convolved = zeros_like(in_.qkv);
    for (head_ = 0; head_ < net_.value_heads; ++head_) {
      const auto add_output = [&](Rows<double>& d_state, int token) {
        for_each_element(
            [&](int i, int j) { d_state[i][j] += convolved_[token][q(i)] * d_out[token][head_ * net_.value_dim + j]; });
      };
      const Rows<double> summaries = all_gather(4, [&](int rank) {
        Rows<double> summary = blank_summary();
        for (int token = end(rank) - 1; token >= begin(rank); --token) {
          add_output(summary, token);
          erase_key(summary, token);
          decay(summary, token);
        }
        return summary;
      });
      for (int rank = 0; rank < ranks_; ++rank) {
        Rows<double> d_state = chained(summaries, ranks_ - 1, rank);
        for (int token = end(rank) - 1; token >= begin(rank); --token) {
          add_output(d_state, token);
          differentiate(token, d_out[token], d_state, d_convolved[token], d);
        }
      }
    }
    // What a rank finds for the tokens of its halo goes back to their owner.
    Rows<double> d_tails = zero_rows(tails_.size(), channels());
    for_each_tap([&](int rank, int token, int tap, int c) {
      source(d.qkv, d_tails, rank, token - tap)[c] += in_.taps[tap][c] * d_convolved[token][c];
      d.taps[tap][c] += source(in_.qkv, tails_, rank, token - tap)[c] * d_convolved[token][c];
    });
    const Rows<double> returned = all_gather(2, [&](int rank) {
      const auto end = d_tails.begin() + std::ptrdiff_t{rank} * halo();
      return rank == 0 ? zero_rows(halo(), channels()) : Rows<double>(end - halo(), end);
    });
    for (int row = halo(); row < std::ssize(returned); ++row) {
      for (int c = 0; c < channels(); ++c) d.qkv[begin(row / halo()) - halo() + row % halo()][c] += returned[row][c];
    }
    return d;
  }

 private:
  int begin(int rank) const { return rank * slice_; }
  int end(int rank) const { return begin(rank + 1); }
  int halo() const { return net_.conv - 1; }
  Rows<double>::iterator halo_of(int rank) { return in_.qkv.begin() + begin(rank) - halo(); }
  int channels() const { return in_.taps[0].size(); }

  // Channels of the current head.
  int q(int i) const { return head_ / (net_.value_heads / net_.key_heads) * net_.key_dim + i; }
  int k(int i) const { return net_.key_heads * net_.key_dim + q(i); }
  int v(int j) const { return 2 * net_.key_heads * net_.key_dim + head_ * net_.value_dim + j; }
  int decay_of(int i) const { return net_.channel_decay ? head_ * net_.key_dim + i : head_; }

  /// The rows of every rank, one rank after the other.
  Rows<double> all_gather(int value_bytes, const auto& rows_of) {
    Rows<double> all;
    for (int rank = 0; rank < ranks_; ++rank) {
      for (const std::vector<double>& row : rows_of(rank)) {
        all.push_back(row);
        if (rank > 0) sent_bytes += value_bytes * row.size();
      }
    }
    return all;
  }

  void for_each_tap(const auto& use) const {
    for (int token = 0; token < std::ssize(depths_); ++token) {
      for (int tap = 0; tap <= std::min(halo(), depths_[token]); ++tap) {
        for (int c = 0; c < channels(); ++c) use(token / slice_, token, tap, c);
      }
    }
  }

  /// A rank's own token, or one from the tail of the rank before.
  auto source(auto& own, auto& tails, int rank, int token) const -> decltype(tails[0]) {
    return token >= begin(rank) ? own[token] : tails[rank * halo() + token - begin(rank)];
  }

  void for_each_element(const auto& use) const {
    for (int i = 0; i < net_.key_dim; ++i) {
      for (int j = 0; j < net_.value_dim; ++j) use(i, j);
    }
  }

  /// A zero state beside an identity matrix, which the same steps turn into the slice's transition.
  Rows<double> blank_summary() const {
    Rows<double> summary = zero_rows(net_.key_dim, net_.value_dim + net_.key_dim);
    for (int i = 0; i < net_.key_dim; ++i) summary[i][net_.value_dim + i] = 1;
    return summary;
  }

  /// The state after the slices from `first` up to, or down to, `rank`.
  Rows<double> chained(const Rows<double>& summaries, int first, int rank) const {
    Rows<double> state = zero_rows(net_.key_dim, net_.value_dim);
    for (int other = first; other != rank; other += first < rank ? 1 : -1) {
      const Rows<double> before = state;
      for_each_element([&](int i, int j) {
        const std::vector<double>& row = summaries[other * net_.key_dim + i];
        state[i][j] = row[j];
        for (int l = 0; l < net_.key_dim; ++l) state[i][j] += row[net_.value_dim + l] * before[l][j];
      });
    }
    return state;
  }

  /// A document's first token forgets everything.
  void decay(Rows<double>& state, int token) const {
    for (int i = 0; i < net_.key_dim; ++i) {
      for (double& value : state[i]) value *= depths_[token] == 0 ? 0 : in_.decays[token][decay_of(i)];
    }
  }

  std::vector<double> read_key(const Rows<double>& state, int token) const {
    std::vector<double> read(state[0].size());
    for (int i = 0; i < net_.key_dim; ++i) {
      for (std::size_t j = 0; j < read.size(); ++j) read[j] += convolved_[token][k(i)] * state[i][j];
    }
    return read;
  }

  void erase_key(Rows<double>& state, int token) const {
    const std::vector<double> read = read_key(state, token);
    for (int i = 0; i < net_.key_dim; ++i) {
      for (std::size_t j = 0; j < read.size(); ++j)
        state[i][j] -= in_.steps[token][head_] * convolved_[token][k(i)] * read[j];
    }
  }

  void advance(Rows<double>& state, int token) const {
    decay(state, token);
    erase_key(state, token);
    const std::vector<double>& x = convolved_[token];
    for_each_element([&](int i, int j) { state[i][j] += in_.steps[token][head_] * x[k(i)] * x[v(j)]; });
  }

  /// Takes `d_state` from after the token to before it.
  void differentiate(int token, const std::vector<double>& d_out, Rows<double>& d_state, std::vector<double>& dx,
                     DeltaInputs<double>& d) const {
    const std::vector<double>& x = convolved_[token];
    const double step = in_.steps[token][head_];
    const Rows<double>& before = entering_[head_][token];
    Rows<double> decayed = before;
    Rows<double> after = before;
    decay(decayed, token);
    advance(after, token);
    const std::vector<double> read = read_key(decayed, token);
    const std::vector<double> d_written = read_key(d_state, token);
    for (int j = 0; j < net_.value_dim; ++j) {
      dx[v(j)] += step * d_written[j];
      d.steps[token][head_] += (x[v(j)] - read[j]) * d_written[j];
    }
    for_each_element([&](int i, int j) {
      dx[q(i)] += after[i][j] * d_out[head_ * net_.value_dim + j];
      dx[k(i)] += step * (d_state[i][j] * (x[v(j)] - read[j]) - decayed[i][j] * d_written[j]);
    });
    erase_key(d_state, token);
    if (depths_[token] > 0)
      for_each_element([&](int i, int j) { d.decays[token][decay_of(i)] += d_state[i][j] * before[i][j]; });
    decay(d_state, token);
  }

  DeltaNet net_;
  int ranks_;
  int slice_;
  std::vector<int> depths_;
  int head_ = 0;
  // What forward leaves for backward.
  DeltaInputs<double> in_;
  Rows<double> tails_;
  Rows<double> convolved_;
  std::vector<std::vector<Rows<double>>> entering_;  // the state of each head before each token
};

}  // namespace ringsim::test
