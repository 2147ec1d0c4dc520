#include <fmt/core.h>
#include <gmock/gmock.h>

#include <complex>
#include <random>

#include "sim/workload/layers/layer_program.hpp"
#include "tests/plan/jobs.hpp"
#include "tests/plan/state_passing.hpp"

namespace ringsim::test {
namespace {

using Complex = std::complex<double>;

/// The definition, on one rank and token by token.
Rows<Complex> delta_net_outputs(const DeltaNet& net, const DeltaInputs<Complex>& in, const std::vector<int>& depths) {
  Rows<Complex> out(depths.size());
  for (int head = 0; head < net.value_heads; ++head) {
    const int query = head * net.key_heads / net.value_heads * net.key_dim;
    const int key = net.key_heads * net.key_dim + query;
    for (int j = 0; j < net.value_dim; ++j) {
      std::vector<Complex> state;  // the column of one value
      for (int t = 0; t < std::ssize(depths); ++t) {
        const auto convolved = [&](int channel) {
          Complex sum;
          for (int i = 0; i < net.conv && i <= depths[t]; ++i) sum += in.taps[i][channel] * in.qkv[t - i][channel];
          return sum;
        };
        if (depths[t] == 0) state.assign(net.key_dim, 0);
        Complex error = convolved(2 * net.key_heads * net.key_dim + head * net.value_dim + j);
        for (int i = 0; i < net.key_dim; ++i) {
          state[i] *= in.decays[t][net.channel_decay ? head * net.key_dim + i : head];
          error -= state[i] * convolved(key + i);
        }
        Complex& output = out[t].emplace_back();
        for (int i = 0; i < net.key_dim; ++i) {
          state[i] += in.steps[t][head] * convolved(key + i) * error;
          output += state[i] * convolved(query + i);
        }
      }
    }
  }
  return out;
}

/// What the simulator has each rank send in a pass of the layer.
double charged_state_bytes(Job job, const DeltaNet& net, int ranks, int tokens, Pass pass) {
  job.model.layers = {Layer{net}};
  job.gpus = job.layout.ring = ranks;
  job.workload.context = tokens;
  const LayerPrograms programs = layer_programs(job, partition_of(job));
  double bytes = 0;
  for (const LayerOp& op : programs.units.front().ops) {
    if (const auto* sent = std::get_if<BlockingCollective>(&op.work)) {
      const Collective collective = pass == Pass::forward ? sent->pattern.collective : sent->backward.value();
      bytes += sent->bytes * sent_per_byte(collective, sent->pattern.group.size);
    }
  }
  return bytes;
}

TEST(StatePassing, GivesOneRanksOutputsAndGradientsWithTheBytesThatAreCharged) {
  const Job job = job_with(
      "model=llama-3.1-8b; gpus=1; workload.context=1K; layout.tokens=contiguous;"
      "software={base: ideal, scan_exchange: pass_state}");
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto pick = [&](int count) { return static_cast<int>(random() % count); };
    const auto drawn = [&](int rows, int columns, double least, double most) {
      Rows<double> values = zero_rows(rows, columns);
      for (auto& row : values) std::ranges::generate(row, [&] { return least + (most - least) * pick(1000) / 1000; });
      return values;
    };
    DeltaNet net{.key_heads = 1 + pick(2), .key_dim = 1 + pick(4), .value_dim = 1 + pick(4), .conv = 1 + pick(4)};
    net.value_heads = net.key_heads * (1 + pick(2));
    net.channel_decay = seed % 2 == 0;
    const int ranks = 1 + pick(6);
    const int tokens = ranks * (3 + pick(4));
    std::vector<int> depths{0};
    while (std::ssize(depths) < tokens) depths.push_back(seed % 3 == 0 && pick(8) == 0 ? 0 : depths.back() + 1);
    const int channels = 2 * net.key_heads * net.key_dim + net.value_heads * net.value_dim;
    // Slow decays and short keys, so that the first rank's tokens still matter on the last.
    const DeltaInputs<double> inputs{drawn(tokens, channels, -1, 1),
                                     drawn(tokens, net.value_heads * (net.channel_decay ? net.key_dim : 1), 0.9, 1),
                                     drawn(tokens, net.value_heads, 0, 1), drawn(net.conv, channels, -0.6, 0.6)};
    const Rows<double> d_out = drawn(tokens, net.value_heads * net.value_dim, -1, 1);

    StatePassing passing(net, ranks, depths);
    const Rows<double> out = passing.forward(inputs);
    EXPECT_NEAR(std::exchange(passing.sent_bytes, 0), charged_state_bytes(job, net, ranks, tokens, Pass::forward),
                1e-6);
    const DeltaInputs<double> gradients = passing.backward(d_out);
    EXPECT_NEAR(passing.sent_bytes, charged_state_bytes(job, net, ranks, tokens, Pass::backward), 1e-6);

    // A tiny imaginary step in one input gives the derivative along it, with no error from rounding.
    constexpr double step = 1e-30;
    for (int stepped = 0; stepped < 4; ++stepped) {
      double slope = 0;
      int index = 0;
      const auto moved = [&](const Rows<double>& values, const Rows<double>& gradient) {
        const double reach = index++ == stepped ? 1 : 0;
        const Rows<double> direction = drawn(values.size(), values[0].size(), -reach, reach);
        Rows<Complex> result(values.size());
        for (std::size_t i = 0; i < values.size(); ++i) {
          for (std::size_t j = 0; j < values[i].size(); ++j) {
            result[i].emplace_back(values[i][j], step * direction[i][j]);
            slope += gradient[i][j] * direction[i][j];
          }
        }
        return result;
      };
      const Rows<Complex> expected =
          delta_net_outputs(net,
                            {moved(inputs.qkv, gradients.qkv), moved(inputs.decays, gradients.decays),
                             moved(inputs.steps, gradients.steps), moved(inputs.taps, gradients.taps)},
                            depths);
      double expected_slope = 0;
      for (int t = 0; t < tokens; ++t) {
        for (std::size_t j = 0; j < out[t].size(); ++j) {
          ASSERT_NEAR(out[t][j], expected[t][j].real(), 1e-11);
          expected_slope += d_out[t][j] * expected[t][j].imag() / step;
        }
      }
      ASSERT_NEAR(slope, expected_slope, 1e-10) << "input " << stepped;
    }
  }
}

/// One layer of Qwen3-Next's sizes, in a model of width 4,096.
const std::string delta_net_layer =
    "model={base: llama-3.1-8b, layers: 1, pattern: D, delta_net: {key_heads: 16, value_heads: 32}};";

/// What each of 8 ranks sends, from the time that it takes over a link of 1 MB/s.
double delta_net_sent_bytes(const std::string& settings, TimePart part) {
  return 1e6 * predict(job_with(delta_net_layer + "software=ideal; gpus=8; cluster.nvlink_bandwidth=1MB/s;" +
                                "workload={kind: prefill, context: 8K}; layout.ring=8;" + settings))
                   .time[part];
}

TEST(LinearAttention, SendsTheBytesOfEachSchemesClosedForm) {
  // Q, K, V, the gate, decays and steps go out, and the output comes back.
  const double heads_bytes = 7.0 / 8 * 1024 * 2 * (2 * 2048 + 3 * 4096 + 2 * 32);
  EXPECT_NEAR(delta_net_sent_bytes("", TimePart::ulysses) / heads_bytes, 1, 1e-3);
  const std::string passes = "software.scan_exchange=pass_state;";
  const double state_bytes = 7 * (4.0 * 32 * 128 * (128 + 128) + 2 * 3 * 8192);
  for (const char* context : {"8K", "1M"}) {
    const std::string settings = passes + "layout.tokens=contiguous; workload.context=" + context;
    EXPECT_NEAR(delta_net_sent_bytes(settings, TimePart::ring) / state_bytes, 1, 1e-3);
  }
  const double slice_bytes = 1024 * 4096 * 2;
  EXPECT_NEAR(delta_net_sent_bytes(passes, TimePart::ring) / (state_bytes + 2 * 7.0 / 8 * slice_bytes), 1, 1e-3);
  EXPECT_NEAR(delta_net_sent_bytes(passes + "software.modules=transformers", TimePart::ring) /
                  (state_bytes + 2 * 7 * slice_bytes),
              1, 1e-3);
}

TEST(LinearAttention, ExchangedHeadsLimitASequencesRanksAndResultsSayWhatLiftsThat) {
  const std::string job =
      "model={base: llama-3.1-8b, pattern: 3DF AF, delta_net: {key_heads: 4, value_heads: 32}}; software=ideal;"
      "gpus=16; workload={kind: prefill, context: 256K};";
  const auto sequence_ranks = [](const Prediction& prediction) {
    const Layout& layout = prediction.job.layout;
    return layout.tensor * layout.ulysses * layout.ring;
  };
  const auto names_remedy = ::testing::HasSubstr("pass_state");
  EXPECT_THAT(input_error_of([&] { partition_of(job_with(job + "layout={tensor: 2, ring: 8}")); }),
              ::testing::AllOf(::testing::HasSubstr("key heads"), names_remedy));
  const Prediction capped = predict_scenario(scenario_with(job));
  EXPECT_EQ(sequence_ranks(capped), 4);
  EXPECT_THAT(capped.notes, ::testing::Contains(names_remedy));
  EXPECT_EQ(sequence_ranks(predict_scenario(scenario_with(job + "software.scan_exchange=pass_state"))), 16);

  const std::string training =
      "model={base: llama-3.1-8b, layers: 2, pattern: DF AF, delta_net: {key_heads: 1, value_heads: 32}};"
      "software=ideal; gpus=16; workload.context=2M";
  EXPECT_THAT(predict_scenario(scenario_with(training)).remedies, ::testing::Contains(names_remedy));
}

TEST(LinearAttention, SavesWhatFlasKernelsDo) {
  const auto kept_token_bytes = [](const std::string& settings) {
    const Job job = job_with(delta_net_layer + "software=ideal; gpus=1; workload.context=8K;" + settings);
    return layer_programs(job, partition_of(job)).units.front().kept_bytes() / 8192;
  };
  // Both sides of the norm; the projections; Q, K and V; the inverses; the output before and after its gate.
  constexpr double shared = 2 * 4096 + (8192 + 4096 + 32) + 8192 + 32 * 64 + 2 * 4096;
  EXPECT_EQ(kept_token_bytes(""), 2 * (shared + 32) + 32 * (4 + 2));
  // KDA projects a decay for each channel, has two latents, and keeps the chunks' scores too.
  EXPECT_EQ(kept_token_bytes("model.delta_net.channel_decay=true"), 2 * (shared + 4096 + 2 * 128 + 32 * 64));
}

TEST(LinearAttention, DecodeReadsAndWritesTheStateAsItIsStored) {
  const std::string job = delta_net_layer + "gpus=1; workload={kind: decode, batch: 1024, context: 1K};";
  const double more_bytes = 2 * 2.0 * 1024 * 32 * 128 * 128;
  const double more_s = seconds_with(job + "model.delta_net.fp32_state=true") - seconds_with(job);
  EXPECT_NEAR(more_bytes / more_s / 3.35e12, 0.85, 0.1);
}

TEST(LinearAttention, DecodeDoesNotDependOnTheContext) {
  const std::string job = delta_net_layer + "gpus=2; layout.tensor=2; workload={kind: decode, batch: 64};";
  EXPECT_EQ(seconds_with(job + "workload.context=1K"), seconds_with(job + "workload.context=1M"));
  EXPECT_EQ(memory_with(job + "workload.context=1M")[MemoryItem::kv_cache], 64 * 2 * (32 * 128 * 128 + 3 * 8192) / 2);
}

}  // namespace
}  // namespace ringsim::test
