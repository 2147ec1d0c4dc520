#include <gmock/gmock.h>

#include <random>
#include <set>

#include "sim/core/arithmetic.hpp"
#include "validation/runner/attention_check.hpp"
#include "validation/runner/cpu_device.hpp"
#include "validation/runner/in_process_backend.hpp"
#include "validation/runner/measure.hpp"

namespace ringsim::runner {
namespace {

using TaskEdit = std::function<void(TaskList&, int rank)>;

/// The in-process back end, with a fault planted in the tasks that it is given.
class TamperedBackend : public Backend {
 public:
  TamperedBackend(std::unique_ptr<Backend> sound, TaskEdit edit) : sound_(std::move(sound)), edit_(std::move(edit)) {}

  Device& device() override { return sound_->device(); }
  int ranks() const override { return sound_->ranks(); }
  std::vector<int> own_ranks() const override { return sound_->own_ranks(); }
  bool overlaps_kernels() const override { return true; }
  void restart_clock() override { sound_->restart_clock(); }

  PassTimes run(const std::vector<const TaskList*>& lists, Timing timing) override {
    std::vector<TaskList> edited(lists.size());
    std::vector<const TaskList*> pointers;
    for (int rank = 0; rank < std::ssize(lists); ++rank) {
      edit_(edited[rank] = *lists[rank], rank);
      pointers.push_back(&edited[rank]);
    }
    return sound_->run(pointers, timing);
  }

 private:
  std::unique_ptr<Backend> sound_;
  TaskEdit edit_;
};

/// Claims to have all-gather and reduce-scatter, as NCCL does, and makes them of messages by their definitions.
class CollectiveBackend : public TamperedBackend {
 public:
  explicit CollectiveBackend(std::unique_ptr<Backend> sound)
      : TamperedBackend(std::move(sound), [this](TaskList& tasks, int) { expand(tasks); }), memory_(device()) {}

  bool has_collectives() const override { return true; }

 private:
  void expand(TaskList& tasks) {
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const Transfer native = tasks[i].transfer;
      if (!native.collective) continue;
      const Slab from = native.sends[0].slab;
      const Slab to = native.receives[0].slab;
      if (native.collective == Collective::all_gather) {
        tasks[i].transfer = all_gather(native.members, native.self, from, to, false);
        continue;
      }
      const Slab shares = memory_.allocate(from.type, from.tokens, from.batch, from.width);
      tasks[i].transfer = all_to_all(native.members, native.self, from, shares);
      tasks[i + 1].work = [=, next = tasks[i + 1].work, count = std::ssize(native.members)](Kernels& kernels) {
        kernels.fill(to, 0);
        for (int share = 0; share < count; ++share) kernels.accumulate(to, shares.row_part(share, count));
        next(kernels);
      };
    }
  }

  Memory memory_;
};

/// Throws CheckFailure unless the result is the one-rank result.
Measurement run_checked(
    const RunnerJob& job, std::optional<std::uint32_t> seed, const TaskEdit& edit = [](TaskList&, int) {}) {
  Watchdog watchdog;
  const int ranks = job.attention ? job.attention->ranks : job.moe->ranks;
  TamperedBackend backend(in_process_backend(cpu_device(), ranks, watchdog, seed), edit);
  return measure(job, backend, {.check = true, .warm_up_s = 0, .iterations = 1}, watchdog);
}

AttentionJob job_of(AttentionScheme scheme) {
  scheme.sequence = padded(scheme.sequence, scheme.ulysses);
  return {scheme, scheme.exchange != Exchange::pass_q, scheme.sequence.ranks * scheme.ulysses, scheme.ulysses, 1};
}

AttentionScheme small_scheme(int ring, int ulysses = 1) {
  return {.sequence = {.ranks = ring, .documents = {48}},
          .heads = {.heads = 24, .kv_heads = 6, .dim_qk = 6, .dim_v = 4, .type = DataType::fp32},
          .ulysses = ulysses};
}

void expect_exact(const AttentionJob& job, std::optional<std::uint32_t> seed) {
  SCOPED_TRACE(format_job_file({job}));
  Measurement measured;
  ASSERT_NO_THROW(measured = run_checked({job}, seed));
  EXPECT_EQ(measured.check_differences.size(), job.backward ? 4 : 1);
  for (const auto& [tensor, difference] : measured.check_differences) {
    EXPECT_LT(difference, job.scheme.heads.type == DataType::fp32 ? 1e-5 : 1e-2) << tensor;
  }
  const double simulated =
      sent_bytes(job.scheme, Pass::forward) + (job.backward ? sent_bytes(job.scheme, Pass::backward) : 0);
  ASSERT_EQ(measured.ranks.size(), job.ranks);
  for (const MeasuredRank& rank : measured.ranks) EXPECT_NEAR(rank.sent_bytes, simulated, 0.01);
}

TEST(Runner, EverySchemeMatchesDenseAttentionAndSendsTheSimulatorsBytes) {
  for (const int ranks : {3, 4, 8}) {
    for (const int ulysses : divisors(ranks)) {
      for (const TokenLayout layout : {TokenLayout::contiguous, TokenLayout::striped, TokenLayout::zigzag}) {
        AttentionScheme base = small_scheme(ranks / ulysses, ulysses);
        base.sequence.layout = layout;
        std::vector<AttentionScheme> schemes(6, base);
        schemes[1].gradients = RingGradients::trailing;
        schemes[2].exchange = schemes[3].exchange = Exchange::all_gather;
        schemes[3].gathered_kv_heads = 1;
        schemes[4].exchange = Exchange::pass_q;
        schemes[5].inner_ring = base.sequence.ranks % 2 == 0 ? 2 : 0;
        for (const AttentionScheme& scheme : schemes) expect_exact(job_of(scheme), ranks);
      }
    }
  }
}

TEST(Runner, RandomJobsWithDocumentsWindowsAndCachesMatchInAnyOrderOfStreams) {
  for (std::uint32_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](int count) { return static_cast<int>(random() % count); };
    AttentionScheme scheme{.sequence = {.ranks = 1 + pick(6),
                                        .layout = static_cast<TokenLayout>(pick(3)),
                                        .mask = static_cast<Mask>(pick(2)),
                                        .window = pick(2) == 0 ? 0 : 1 + pick(30),
                                        .splits_documents = pick(2) == 0,
                                        .cached = pick(3) == 0 ? pick(20) : 0},
                           .heads = {.batch = 1 + pick(2),
                                     .heads = 12,
                                     .kv_heads = divisors(12)[pick(6)],
                                     .dim_qk = 4 + pick(3),
                                     .dim_v = 4,
                                     .type = pick(3) == 0 ? DataType::bf16 : DataType::fp32},
                           .ulysses = 1 + pick(4),
                           .exchange = static_cast<Exchange>(pick(3)),
                           .gradients = static_cast<RingGradients>(pick(2)),
                           .fp32_gradients = pick(2) == 0,
                           .overlap = pick(4) > 0,
                           .gathered_kv_heads = pick(3)};
    for (int left = 1 + pick(3); left > 0; --left) scheme.sequence.documents.push_back(1 + pick(25));
    const std::vector<int> sizes = divisors(scheme.sequence.ranks);
    if (scheme.exchange == Exchange::pass_kv && pick(2) == 0) scheme.inner_ring = sizes[pick(sizes.size())];
    AttentionJob job = job_of(scheme);
    if (pick(4) == 0) {  // two groups, interleaved, with the ring innermost
      job.ranks *= 2;
      job.ring_stride = 2;
      job.ulysses_stride = 2 * scheme.sequence.ranks;
    }
    job.compute_streams = 1 + pick(2);
    job.scheme.sequence.chunked = scheme.sequence.window > 0 && pick(3) == 0;
    expect_exact(job, seed % 5 == 0 ? std::nullopt : std::optional(seed));
  }
}

TEST(Runner, RingsThatStopAtTheirWindowMatchInAnyOrderOfStreams) {
  std::uint32_t seed = 0;
  for (const TokenLayout layout : enum_values<TokenLayout>) {
    for (const int window : {1, 3, 6, 7}) {
      for (const RingGradients gradients : enum_values<RingGradients>) {
        for (const bool chunked : {false, true}) {
          AttentionScheme scheme = small_scheme(8);
          scheme.sequence.layout = layout;
          scheme.sequence.window = window;
          scheme.sequence.chunked = chunked;
          scheme.gradients = gradients;
          scheme.window_stops_ring = true;
          AttentionJob job = job_of(scheme);
          job.compute_streams = ++seed % 3 == 0 ? 2 : 1;
          ASSERT_TRUE(ring_steps(job.scheme).skips_ranks());
          expect_exact(job, seed);
        }
      }
    }
  }
}

TEST(Runner, StepsOnTwoComputeStreamsMatchInAnyOrderAndDoNotWaitForEachOther) {
  for (std::uint32_t seed = 0; seed < 28; ++seed) {
    AttentionJob job = job_of(small_scheme(2 + seed % 7));
    job.compute_streams = 2;
    expect_exact(job, seed);
  }
  const std::vector<Instruction> schedule = attention_schedule(job_of(small_scheme(8)).scheme, Pass::forward, 2);
  std::vector<std::set<int>> ended(schedule.size());  // before each instruction starts
  std::map<RingStream, int> latest;
  std::vector<int> kernels;
  for (int index = 0; index < std::ssize(schedule); ++index) {
    std::vector<int> before = schedule[index].after;
    if (latest.contains(schedule[index].stream)) before.push_back(latest[schedule[index].stream]);
    for (const int earlier : before) {
      ended[index].insert(earlier);
      ended[index].insert(ended[earlier].begin(), ended[earlier].end());
    }
    latest[schedule[index].stream] = index;
    if (schedule[index].action == Action::attend) kernels.push_back(index);
  }
  ASSERT_EQ(kernels.size(), 8);
  for (int step = 1; step < 8; ++step) EXPECT_FALSE(ended[kernels[step]].contains(kernels[step - 1])) << step;
}

TEST(Runner, TheTasksForABackEndWithItsOwnCollectivesMatchToo) {
  AttentionScheme scheme = small_scheme(4, 2);
  scheme.exchange = Exchange::all_gather;
  for (scheme.gathered_kv_heads = 0; scheme.gathered_kv_heads < 2; ++scheme.gathered_kv_heads) {
    Watchdog watchdog;
    CollectiveBackend backend(in_process_backend(cpu_device(), 8, watchdog, 1));
    const Measurement measured = measure({job_of(scheme)}, backend, {true, 0, 1}, watchdog);
    EXPECT_LT(measured.check_differences.at("dk"), 1e-5);
    EXPECT_EQ(measured.ranks[0].sent_bytes, sent_bytes(scheme, Pass::forward) + sent_bytes(scheme, Pass::backward));
  }
}

AttentionJob decode_job(int ring, std::int64_t sequences, Exchange exchange, int ulysses = 1, int shards = 1) {
  return {.scheme = {.sequence = {.ranks = ring, .mask = Mask::none, .documents = {1}, .cached = 5L * ring * shards},
                     .heads = {.batch = sequences,
                               .heads = 12,
                               .kv_heads = shards > 1 ? 1 : 4,
                               .dim_qk = 6,
                               .dim_v = 4,
                               .type = DataType::fp32},
                     .ulysses = ulysses,
                     .exchange = exchange,
                     .decodes = true,
                     .cache_shards = shards},
          .backward = false,
          .ranks = ring * ulysses * shards,
          .ring_stride = ulysses * shards,
          .ulysses_stride = shards};
}

TEST(Runner, DecodeMatchesDenseAttentionAndSendsTheSimulatorsBytes) {
  std::uint32_t seed = 0;
  for (const Exchange exchange : enum_values<Exchange>) {
    for (const int ring : {1, 3, 4}) {
      for (const int sequences : {1, 4, 5}) {
        for (const auto& [ulysses, shards] : {std::pair(1, 1), {2, 1}, {3, 1}, {1, 4}, {2, 3}}) {
          AttentionJob job = decode_job(ring, sequences, exchange, ulysses, shards);
          job.scheme.overlap = ++seed % 4 > 0;
          if (seed % 3 == 0) job.scheme.heads.type = DataType::bf16;
          if (exchange == Exchange::pass_kv && ring == 4 && seed % 2 == 0) job.scheme.inner_ring = 2;
          expect_exact(job, seed);
        }
      }
    }
  }
}

TEST(Runner, DecodeSendsTheFullestRanksQueriesOrTheWholeCache) {
  const auto sent = [](Exchange exchange) {
    return run_checked({decode_job(4, 5, exchange)}, 1).ranks.back().sent_bytes;
  };
  // Two queries of 12 heads to or through each of three peers, and their outputs with a log-sum-exp back; all in fp32.
  EXPECT_EQ(sent(Exchange::pass_q), 3 * 2 * 12 * (6 + 4 + 1) * 4);
  EXPECT_EQ(sent(Exchange::all_gather), 3 * 2 * 12 * (6 + 4 + 1) * 4);
  // Three hops of 5 keys of 5 sequences, with 4 KV heads.
  EXPECT_EQ(sent(Exchange::pass_kv), 3 * 5 * 5 * 4 * (6 + 4) * 4);

  Watchdog watchdog;
  CollectiveBackend backend(in_process_backend(cpu_device(), 8, watchdog, 1));
  const AttentionJob job = decode_job(4, 5, Exchange::all_gather, 1, 2);
  const Measurement measured = measure({job}, backend, {true, 0, 1}, watchdog);
  EXPECT_LT(measured.check_differences.at("out"), 1e-5);
  EXPECT_EQ(measured.ranks[0].sent_bytes, sent_bytes(job.scheme, Pass::forward));
}

/// Takes the waits from the tasks of one name.
TaskEdit without_waits(const std::string& name) {
  return [name](TaskList& tasks, int) {
    for (Task& task : tasks) {
      if (task.name == name) task.after.clear();
    }
  };
}

TEST(Runner, SeededOrdersCatchPlantedRacesThatTheIssueOrderHides) {
  const RunnerJob job{job_of(small_scheme(8))};
  // A kernel that reads a block before it has come; a transfer that overwrites one in use, or sends one too early.
  for (const char* name : {"attend", "shift_kv", "shift_dkv", "accumulate"}) {
    EXPECT_NO_THROW(run_checked(job, std::nullopt, without_waits(name))) << name;
    int caught = 0;
    for (std::uint32_t seed = 0; seed < 10; ++seed) {
      try {
        run_checked(job, seed, without_waits(name));
      } catch (const CheckFailure&) {
        ++caught;
      }
    }
    EXPECT_GE(caught, 8) << name;
  }
}

TEST(Runner, DecodesCheckCatchesALostShareOfTheCacheAndARace) {
  for (const Exchange exchange : enum_values<Exchange>) {
    const RunnerJob job{decode_job(4, 1, exchange, 1, 2)};
    // Under pass-KV the owner of the one query reads all the keys; otherwise each rank reads its own.
    const TaskEdit lose_keys = [&](TaskList& tasks, int rank) {
      for (Task& task : tasks) {
        if (task.name == std::string("attend") && rank == (exchange == Exchange::pass_kv ? 1 : 5))
          task.work = [](Kernels&) {};
      }
    };
    EXPECT_THROW(run_checked(job, 1, lose_keys), CheckFailure) << name_of(exchange);
    EXPECT_THROW(run_checked(job, 1, without_waits("attend")), CheckFailure) << name_of(exchange);
  }
}

TEST(Runner, ASampledCheckOfALongJobCatchesOneLostBlock) {
  AttentionScheme scheme{.sequence = {.ranks = 4, .window = 64, .documents = {1 << 16}},
                         .heads = {.heads = 2, .kv_heads = 1, .dim_qk = 8, .dim_v = 8}};
  const CheckedRows rows(scheme);
  int checked = 0;
  for (int position = 0; position < 1 << 16; ++position) checked += rows.contains({position}) ? 1 : 0;
  EXPECT_THAT(checked, testing::AllOf(testing::Gt(500), testing::Lt(2000)));
  EXPECT_NO_THROW(run_checked({job_of(scheme)}, 1));
  const TaskEdit lose_gradient = [](TaskList& tasks, int rank) {
    if (rank == 2 && tasks.back().name == std::string("accumulate")) tasks.back().work = [](Kernels&) {};
  };
  EXPECT_THROW(run_checked({job_of(scheme)}, 1, lose_gradient), CheckFailure);
}

TEST(Runner, AMessageThatNobodySendsIsNamedInsteadOfHanging) {
  const TaskEdit silence = [](TaskList& tasks, int rank) {
    if (rank == 1) tasks[0].transfer.sends.clear();
  };
  EXPECT_THAT([&] { run_checked({job_of(small_scheme(2))}, 1, silence); },
              testing::ThrowsMessage<InternalError>(testing::HasSubstr("stuck at task")));
}

TEST(Runner, SpansFollowTheScheduleAndAddUpToTheRanksFigures) {
  const Measurement measured = run_checked({job_of(small_scheme(4))}, 3);
  for (const MeasuredRank& rank : measured.ranks) {
    std::map<std::string, int> counts;
    std::map<RingStream, double> free_at;
    for (const MeasuredSpan& span : rank.spans) {
      EXPECT_EQ(span.step, counts[span.phase + " " + span.name]++);
      EXPECT_LE(free_at[span.stream], span.start_s);
      EXPECT_LE(span.start_s, span.end_s);
      free_at[span.stream] = span.end_s;
    }
    const std::map<std::string, int> expected{
        {"forward attend", 4},     {"forward merge", 4},       {"forward shift_kv", 3},        {"backward shift_kv", 3},
        {"backward shift_dkv", 3}, {"backward accumulate", 4}, {"backward attend_backward", 4}};
    EXPECT_EQ(counts, expected);
    EXPECT_EQ(free_at[RingStream::compute], rank.seconds);
    EXPECT_LE(rank.seconds, measured.seconds);
  }
}

TEST(Runner, AnExpertParallelLayerMatchesOneRank) {
  for (const int ranks : {1, 3, 4, 8}) {
    for (const DataType type : {DataType::fp32, DataType::bf16}) {
      for (const int tokens : {1, 40}) {  // with one token, most experts get no row
        const MoeJob plain{ranks, tokens, 16, 8, 2, 24, 0, 0, 0, type};
        const MoeJob with_free_experts{ranks, tokens, 16, 8, 2, 24, 3, 3, 4, type};
        EXPECT_LT(run_checked({.moe = plain}, ranks).check_differences.at("y"), type == DataType::fp32 ? 1e-6 : 1e-2);
        EXPECT_NO_THROW(run_checked({.moe = with_free_experts}, ranks));
      }
    }
  }
}

TEST(Runner, DispatchSendsEachRowToTheOtherRanksExpertsAndARaceThereIsCaught) {
  // Every token picks all 8 experts, of which 6 are elsewhere. Its rows go out, and as many come back.
  const RunnerJob job{.moe = MoeJob{4, 10, 16, 8, 8, 8}};
  for (const MeasuredRank& rank : run_checked(job, 1).ranks) {
    EXPECT_EQ(rank.sent_bytes, 2 * 10 * 6 * 16 * 2 + 3 * 9 * 4);  // and 9 offsets to each peer
  }
  EXPECT_THROW(run_checked(job, 1, without_waits("experts")), CheckFailure);
}

}  // namespace
}  // namespace ringsim::runner
