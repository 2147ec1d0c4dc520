// The CUDA kernels against the CPU references, on a GPU or on its emulation.
#include <gmock/gmock.h>

#include <numeric>

#include "kernels/attention/merge.hpp"
#include "kernels/bench/gpu/attention_checks.hpp"
#include "kernels/bench/gpu/library_trials.hpp"
#include "kernels/bench/gpu/memory_trials.hpp"
#include "kernels/bench/gpu/workbench.hpp"
#include "kernels/elementwise/optimizers.hpp"
#include "kernels/gemm/fp8.hpp"
#include "kernels/reference/attention.hpp"
#include "kernels/reference/elementwise.hpp"
#include "kernels/reference/moe.hpp"

namespace ringsim::bench {
namespace {

/// A few roundings to bf16's 8 bits.
constexpr double bf16_error = 0.015;

class Device : public testing::Test {
 protected:
  void SetUp() override {
    try {
      compute_capability = cuda::open_device().compute_capability;
    } catch (const cuda::DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  int compute_capability = 0;
};

double error_of(const Trial& trial) {
  const Runnable kernel = trial.prepare();
  kernel.launch();
  return kernel.error();
}

/// A range of the tokens and heads of a larger tensor, as a ring's blocks are, and its packed copy on the host.
template <typename T>
struct Block {
  Extent extent;
  View<T> device;
  std::vector<float> values;

  Block(Workbench& bench, const Extent& size, int spare_heads = 1)
      : extent(size),
        device(bench.random_view<T>({size.batch, size.tokens + 3, size.heads + spare_heads, size.dim})
                   .from(2, std::int64_t{spare_heads} * size.dim)),
        values(fetch(extent, device)) {}

  View<float> host() { return packed(values.data(), extent.tokens, extent.width()); }
  double error() const { return relative_error(fetch(extent, device), values); }
};

void expect_attention_matches(const AttentionShape& shape, bool backward = true) {
  SCOPED_TRACE(testing::Message() << shape.q_len << " x " << shape.kv_len << ", window " << shape.window);
  Workbench bench;
  Block<Bf16> q(bench, {shape.batch, shape.q_len, shape.heads, shape.dim_qk});
  Block<Bf16> k(bench, {shape.batch, shape.kv_len, shape.kv_heads, shape.dim_qk});
  Block<Bf16> v(bench, {shape.batch, shape.kv_len, shape.kv_heads, shape.dim_v});
  Block<Bf16> out(bench, {shape.batch, shape.q_len, shape.heads, shape.dim_v});
  Block<float> lse(bench, {shape.batch, shape.q_len, shape.heads});
  bench.attention.forward(shape, {q.device, k.device, v.device, out.device, lse.device}, default_stream);
  reference::attention(shape, {q.host(), k.host(), v.host(), out.host(), lse.host()});
  EXPECT_LT(out.error(), bf16_error);
  EXPECT_LT(lse.error(), 1e-3);
  if (!backward) return;

  Block<Bf16> d_out(bench, out.extent, 0), dq(bench, q.extent), dk(bench, k.extent), dv(bench, v.extent);
  bench.attention.backward(
      shape, {q.device, k.device, v.device, out.device, d_out.device, lse.device, dq.device, dk.device, dv.device},
      default_stream);
  reference::attention_backward(
      shape, {q.host(), k.host(), v.host(), out.host(), d_out.host(), lse.host(), dq.host(), dk.host(), dv.host()});
  EXPECT_LT(dq.error(), bf16_error);
  EXPECT_LT(dk.error(), bf16_error);
  EXPECT_LT(dv.error(), bf16_error);
}

TEST_F(Device, AttentionMatchesOnStridedBlocks) {
  expect_attention_matches({2, 70, 133, 4, 2, 64, 64});
  expect_attention_matches({2, 129, 129, 4, 1, 128, 128, Mask::causal});
  expect_attention_matches({1, 65, 200, 2, 2, 64, 64, Mask::causal});
  expect_attention_matches({1, 150, 150, 2, 1, 64, 64, Mask::causal, 33});
  expect_attention_matches({1, 96, 96, 2, 2, 192, 128, Mask::causal}, compute_capability >= 90);
  expect_attention_matches({1, 96, 96, 2, 1, 256, 256, Mask::causal}, compute_capability == 90);
  expect_attention_matches({3, 1, 90, 4, 2, 64, 64, Mask::causal}, false);
}

TEST_F(Device, AttentionMatchesWhereQueriesSeeNoKey) {
  expect_attention_matches({2, 128, 127, 2, 1, 64, 64, Mask::causal});  // the striped mask
  expect_attention_matches({1, 5, 0, 2, 1, 64, 64});
}

TEST_F(Device, AttentionMatchesWhereAWindowWithoutACausalMaskCutsLateQueries) {
  expect_attention_matches({1, 100, 140, 2, 1, 64, 64, Mask::none, 30});
  expect_attention_matches({2, 140, 100, 2, 1, 64, 64, Mask::none, 30});
}

/// Rows outside the blocks start as random numbers on both sides, so a write to one shows.
void expect_blocks_match(const AttentionShape& heads, const std::vector<AttentionBlock>& blocks,
                         cuda::SdpaLayout layout, int spare_heads) {
  std::int64_t queries = 0, keys = 0, gradient_rows = 0;
  for (const AttentionBlock& block : blocks) {
    queries = std::max(queries, block.q_begin + block.q_len + 1);
    keys = std::max(keys, block.kv_begin + block.kv_len);
    gradient_rows += block.kv_len;
  }
  Workbench bench;
  cuda::Attention attention(layout);
  const auto tensor = [&](std::int64_t tokens, int head_count, int dim) {
    return Block<Bf16>(bench, {heads.batch, tokens, head_count, dim}, spare_heads);
  };
  auto q = tensor(queries, heads.heads, heads.dim_qk), dq = tensor(queries, heads.heads, heads.dim_qk);
  auto out = tensor(queries, heads.heads, heads.dim_v), d_out = tensor(queries, heads.heads, heads.dim_v);
  auto k = tensor(keys, heads.kv_heads, heads.dim_qk), dk = tensor(gradient_rows, heads.kv_heads, heads.dim_qk);
  auto v = tensor(keys, heads.kv_heads, heads.dim_v), dv = tensor(gradient_rows, heads.kv_heads, heads.dim_v);
  Block<float> lse(bench, {heads.batch, queries, heads.heads}, spare_heads);
  attention.forward(heads, blocks, {q.device, k.device, v.device, out.device, lse.device}, default_stream);
  attention.backward(
      heads, blocks,
      {q.device, k.device, v.device, out.device, d_out.device, lse.device, dq.device, dk.device, dv.device},
      default_stream);
  for (std::int64_t row = 0; const AttentionBlock& block : blocks) {
    const auto own = [&](auto& each) { return each.host().from(block.q_begin); };
    const View<float> own_k = k.host().from(block.kv_begin), own_v = v.host().from(block.kv_begin);
    reference::attention(shape_of(block, heads), {own(q), own_k, own_v, own(out), own(lse)});
    reference::attention_backward(shape_of(block, heads), {own(q), own_k, own_v, own(out), own(d_out), own(lse),
                                                           own(dq), dk.host().from(row), dv.host().from(row)});
    row += block.kv_len;
  }
  EXPECT_LT(lse.error(), 1e-3);
  for (const Block<Bf16>* result : {&out, &dq, &dk, &dv}) EXPECT_LT(result->error(), bf16_error);
}

TEST_F(Device, PackedDocumentsMatchInPlace) {
  expect_blocks_match({1, 0, 0, 2, 2, compute_capability == 90 ? 192 : 128, 128},
                      {{3, 70, 0, 70, Mask::causal}, {73, 1, 70, 1, Mask::causal}, {74, 129, 71, 129, Mask::causal}},
                      cuda::ragged_layout_for(compute_capability), 0);
}

TEST_F(Device, PackedDocumentsMatchWithGapsSharedKeysAndMixedMasks) {
  std::vector<AttentionBlock> blocks;
  for (std::int64_t document = 0; document < 3; ++document) {
    const std::int64_t first = 100 * document;
    blocks.push_back({first, 9 + document, first, 30, Mask::causal});
    blocks.push_back({first + 20, 33, first + 5, 7 + document});
    blocks.push_back({first + 53, 20, first, 40 + document, Mask::causal, 11});
  }
  blocks.push_back({290, 12, 3, 8, Mask::none, 4});  // which stays dense
  const AttentionShape heads{2, 0, 0, 4, 2, 64, 64};
  expect_blocks_match(heads, blocks, cuda::ragged_layout_for(compute_capability), 1);
}

TEST_F(Device, PackedDocumentsMatchWithPaddedStatistics) {
  expect_blocks_match({1, 0, 0, 2, 2, 64, 64}, {{0, 20, 0, 9}, {40, 3, 9, 30}, {50, 17, 39, 17}},
                      cuda::SdpaLayout::ragged_with_padded_statistics, 0);
}

TEST_F(Device, OneQueryAndOneKeyHaveGradients) {
  // As one block of many, whose output and log-sum-exp are not its own.
  Workbench bench;
  const AttentionShape shape{2, 1, 1, 4, 2, 16, 8};
  Block<Bf16> q(bench, {2, 1, 4, 16}), k(bench, {2, 1, 2, 16}), v(bench, {2, 1, 2, 8}), out(bench, {2, 1, 4, 8});
  Block<Bf16> d_out(bench, out.extent), dq(bench, q.extent), dk(bench, k.extent), dv(bench, v.extent);
  Block<float> lse(bench, {2, 1, 4});
  bench.attention.backward(
      shape, {q.device, k.device, v.device, out.device, d_out.device, lse.device, dq.device, dk.device, dv.device},
      default_stream);
  reference::attention_backward(
      shape, {q.host(), k.host(), v.host(), out.host(), d_out.host(), lse.host(), dq.host(), dk.host(), dv.host()});
  EXPECT_LT(std::max({dq.error(), dk.error(), dv.error()}), 0.004);
}

TEST_F(Device, SampledChecksNoticeAMaskThatIsOffByOne) {
  Workbench bench;
  const AttentionShape shape{1, 128, 128, 2, 2, 64, 64, Mask::causal};
  const Extent all{1, 128, 2, 64};
  const AttentionOperands<Bf16> forward{bench.random_view(all), bench.random_view(all), bench.random_view(all),
                                        bench.output_view(all), bench.output_view<float>({1, 128, 2})};
  const AttentionBackwardOperands<Bf16> backward{forward.q,
                                                 forward.k,
                                                 forward.v,
                                                 forward.out,
                                                 bench.random_view(all),
                                                 forward.lse,
                                                 bench.output_view(all),
                                                 bench.output_view(all),
                                                 bench.output_view(all)};
  EXPECT_GT(attention_error(shape, forward), error_tolerance) << "the output is not written yet";
  AttentionShape strict = shape;
  --strict.kv_len;
  bench.attention.forward(strict, forward, default_stream);
  bench.attention.backward(strict, backward, default_stream);
  EXPECT_LT(attention_error(strict, forward), bf16_error);
  EXPECT_LT(gradient_error(strict, backward), bf16_error);
  EXPECT_GT(attention_error(shape, forward), error_tolerance);
  EXPECT_GT(gradient_error(shape, backward), error_tolerance);
}

TEST_F(Device, LibraryTrialsPassTheirChecks) {
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    EXPECT_LT(error_of(attention_trial({2, 64, 96, 8, 2, 64, 64}, pass)), bf16_error);
    EXPECT_LT(error_of(attention_trial({1, 64, 96, 2, 1, 64, 64, Mask::causal, 20}, pass)), bf16_error);
  }
  EXPECT_LT(error_of(decode_trial({3, 100, 8, 2, 64, 64})), bf16_error);
  EXPECT_LT(error_of(decode_trial({2, 50, 4, 1, 128, 64, true})), bf16_error);
  EXPECT_LT(error_of(gemm_trial({13, 72, 40, 3})), bf16_error);
  EXPECT_LT(error_of(experts_trial({10, 3, 32, 24})), bf16_error);
  EXPECT_THROW(error_of(gemm_trial({16, 16, 16, 1, DataType::fp32})), cuda::Unsupported);
  EXPECT_THROW(error_of(gemm_trial({1 << 30, 1024, 1024})), cuda::OutOfMemory);
}

TEST_F(Device, Fp8GemmMatches) {
  if (compute_capability < 89) GTEST_SKIP() << "this GPU has no fp8";
  EXPECT_LT(error_of(gemm_trial({16, 80, 48, 1, DataType::fp8})), bf16_error);
}

TEST_F(Device, MemoryTrialsPassTheirChecks) {
  std::vector<Trial> trials = layer_trials(37, 17);  // rows longer than one pass of a block
  trials.push_back(merge_trial({2, 9, 3, 20}));
  trials.push_back(copy_trial(800));
  for (const Trial& trial : trials) EXPECT_LT(error_of(trial), 0.005) << trial.row.op;
}

TEST_F(Device, CastToFp8RoundsToEvenAndSaturates) {
  const std::vector<float> exact{1.0625F, 1.1875F, -1.97F, 1000, 0x1p-9F, 0x1p-10F, 0x3p-10F, 0};
  std::vector<Bf16> narrow(exact.size());
  std::ranges::transform(exact, narrow.begin(), to_bf16);
  Workbench bench;
  auto* cast = bench.allocate<cuda::Fp8>(8);
  cuda::quantize(8, bench.upload(narrow), cast, default_stream);
  std::vector<float> found(8);
  std::ranges::transform(cuda::download(cast, 8), found.begin(), cuda::decode_fp8);
  EXPECT_THAT(found, testing::ElementsAre(1, 1.25F, -2, 448, 0x1p-9F, 0, 0x1p-8F, 0));
}

TEST_F(Device, MergeIgnoresASideThatSawNoKey) {
  Workbench bench;
  const auto view = [&](const std::vector<float>& values) {
    return packed(bench.upload(values), 4, values.size() / 4);
  };
  const auto tokens = [&](std::initializer_list<float> each) {
    std::vector<float> values;
    for (const float value : each) values.insert(values.end(), 4, value);
    return view(values);
  };
  const MergeOperands<float> operands{tokens({NAN, 1, NAN, 1}), view({-INFINITY, 5, -INFINITY, 500}),
                                      tokens({2, NAN, NAN, 3}), view({7, -INFINITY, -INFINITY, 500})};
  cuda::merge({1, 4, 1, 4}, operands, default_stream);
  EXPECT_THAT(fetch({1, 4}, operands.out), testing::ElementsAre(2, 1, 0, 2));
  EXPECT_THAT(fetch({1, 4}, operands.lse), testing::ElementsAre(7, 5, -INFINITY, testing::FloatEq(500 + std::log(2))));
}

TEST_F(Device, BlockMovesTouchOnlyTheirBlock) {
  for (const int dim : {8, 3}) {
    Workbench bench;
    const Extent whole{2, 6, 3, dim};
    const Extent part{2, 4, 2, dim};
    const View<float> to = bench.random_view<float>(whole);
    Block<Bf16> from(bench, part);
    std::vector<float> expected = fetch(whole, to);
    reference::accumulate(part, packed(expected.data(), 6, whole.width()).from(1, dim), from.host());
    cuda::accumulate(part, to.from(1, dim), from.device, default_stream);
    EXPECT_EQ(fetch(whole, to), expected);
  }
}

TEST_F(Device, RandomInputsHaveTheirDeviation) {
  Workbench bench;
  const std::vector<float> values = fetch(bench.random<float>(10'000, 2), 10'000);
  EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0) / 10'000, 0, 0.08);
  EXPECT_NEAR(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 10'000, 4, 0.2);
}

template <typename Settings>
void expect_steps_match() {
  constexpr std::int64_t count = 1027;  // three are left over from the packs
  Workbench bench;
  const auto zeros = [&] { return bench.filled<float>(count, 0); };
  OptimizerOperands<Bf16> device{bench.random<float>(count), nullptr, zeros(), zeros(), zeros(), zeros(),
                                 bench.filled(count)};
  std::vector<float> parameters = fetch(device.parameters, count);
  std::vector<std::vector<float>> state(5, std::vector<float>(count));
  for (int step = 1; step <= 4; ++step) {
    const Settings settings{.step = step, .learning_rate = 0.1F};
    device.gradients = bench.random<float>(count);
    cuda::optimizer_step(settings, count, device, default_stream);
    reference::optimizer_step(settings, count,
                              {parameters.data(), fetch(device.gradients, count).data(), state[0].data(),
                               state[1].data(), state[2].data(), state[3].data(), state[4].data()});
  }
  EXPECT_LT(relative_error(fetch(device.parameters, count), parameters), 1e-5);
  EXPECT_LT(relative_error(fetch(device.model_parameters, count), parameters), 0.004);
}

TEST_F(Device, AdamWMatchesOverSeveralSteps) { expect_steps_match<AdamW>(); }
TEST_F(Device, AdanMatchesOverSeveralSteps) { expect_steps_match<Adan>(); }

void expect_moe_matches(const MoeShape& shape, std::int64_t tokens, bool gating_residual) {
  Workbench bench;
  const std::int64_t hidden = shape.hidden;
  const std::int64_t experts = shape.experts();
  const auto matrix = [&](std::int64_t rows, int columns) { return Block<Bf16>(bench, {1, rows, 1, columns}, 0); };
  const auto x = matrix(tokens, hidden);
  const auto router = matrix(experts, hidden);
  const auto up = matrix(std::int64_t{2} * shape.ffn_experts * shape.width, hidden);
  const auto down = matrix(shape.ffn_experts * hidden, shape.width);
  const auto mix = matrix(std::int64_t{2} * shape.constant_experts, hidden);
  auto vectors = matrix(shape.constant_experts, hidden);
  const Block<float> residual(bench, {1, experts, shape.experts()}, 0);
  const Block<float> previous(bench, {1, tokens, shape.experts()}, 0);
  Block<float> logits(bench, previous.extent, 0);
  auto y = matrix(tokens, hidden);
  bench.moe(shape).layer(
      tokens,
      {x.device.data, router.device.data, up.device.data, down.device.data, mix.device.data, vectors.device.data,
       gating_residual ? residual.device.data : nullptr, previous.device.data, logits.device.data, y.device.data},
      default_stream);
  reference::moe_layer(shape, tokens,
                       {x.values.data(), router.values.data(), up.values.data(), down.values.data(), mix.values.data(),
                        vectors.values.data(), gating_residual ? residual.values.data() : nullptr,
                        previous.values.data(), logits.values.data(), y.values.data()});
  EXPECT_LT(logits.error(), 1e-4);
  // Token by token, or the large outputs of the FFN experts would hide the others.
  const std::vector<float> found = fetch(y.extent, y.device);
  for (std::int64_t first = 0; first < tokens * hidden; first += hidden) {
    EXPECT_LT(relative_error(std::span(found).subspan(first, hidden), std::span(y.values).subspan(first, hidden)),
              error_tolerance)
        << "token " << first / hidden;
  }
}

TEST_F(Device, MoeLayerMatches) {
  expect_moe_matches({.hidden = 32, .width = 24, .top_k = 2, .ffn_experts = 8, .renormalize = true}, 301, false);
  expect_moe_matches({.hidden = 32, .width = 24, .top_k = 3, .ffn_experts = 40}, 2, false);  // most get no token
}

TEST_F(Device, MoeLayerMatchesWithZeroComputationExperts) { expect_moe_matches({32, 24, 2, 4, 1, 1, 2}, 200, true); }

TEST_F(Device, PermutationIsSortedByExpertAndThenBySlot) {
  Workbench bench;
  const PermuteOperands<Bf16> operands{bench.random(24), bench.upload<std::int32_t>({2, 0, 3, 2, 0, 2}),
                                       bench.allocate<std::int32_t>(4), bench.allocate<std::int32_t>(6),
                                       bench.filled(48)};
  bench.moe({.hidden = 8, .top_k = 2, .ffn_experts = 3, .zero_experts = 1}).permute(3, operands, default_stream);
  EXPECT_THAT(cuda::download(operands.offsets, 4), testing::ElementsAre(0, 2, 2, 5));
  EXPECT_THAT(cuda::download(operands.row_of_slot, 6), testing::ElementsAre(2, 0, -1, 3, 1, 4));
}

}  // namespace
}  // namespace ringsim::bench
