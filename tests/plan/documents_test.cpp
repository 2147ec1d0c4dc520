#include "sim/workload/documents/documents.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <numeric>

#include "sim/predict/simulator.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

using Lengths = std::vector<std::int64_t>;

std::int64_t any_between(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

Workload any_sampled_workload() {
  Workload workload{.context = any_between(1, 300'000), .seed = static_cast<std::uint32_t>(any_between(0, 3))};
  for (std::int64_t left = any_between(1, 5); left > 0; --left) {
    workload.document_samples.push_back(any_between(200, std::int64_t{1} << any_between(8, 19)));
    workload.document_counts.push_back(any_between(1, 1 << any_between(0, 8)));
  }
  return workload;
}

double squares_of(const Lengths& lengths) {
  return std::inner_product(lengths.begin(), lengths.end(), lengths.begin(), 0.0);
}

/// The expected sum of squared lengths in `units`, by the renewal equation over the first document.
double expected_squares(const Lengths& lengths, const Lengths& counts, int units) {
  const double total = std::reduce(counts.begin(), counts.end());
  std::vector<double> expected(units + 1);
  for (int left = 1; left <= units; ++left) {
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      const std::int64_t first = std::min<std::int64_t>(lengths[i], left);
      expected[left] += counts[i] / total * (first * first + expected[left - first]);
    }
  }
  return expected[units];
}

TEST(SampledDocuments, HaveTheExpectedWorkInAStepOfAnySize) {
  constexpr int unit = 500;
  const std::vector<std::pair<Lengths, Lengths>> files{
      {{400, 2, 6, 120}, {1, 1, 1, 1}}, {{4, 16}, {1, 1}}, {{1, 4, 16, 256}, {900, 90, 30, 10}}, {{7}, {1}}};
  for (const auto& [lengths, counts] : files) {
    for (const int units : {50, 262, 2000}) {
      for (const int samples : {1, 4, 64}) {
        Workload workload{.context = std::int64_t{units} * unit, .document_counts = counts};
        for (const std::int64_t length : lengths) workload.document_samples.push_back(length * unit);
        double squares = 0;
        for (int sample = 0; sample < samples; ++sample)
          squares += squares_of(packed_documents(workload, sample, samples)) / samples;
        // The mean of 256 draws of the third file has a standard error of up to 8%.
        EXPECT_NEAR(squares / unit / unit / expected_squares(lengths, counts, units), 1, lengths[0] == 1 ? 0.2 : 0.06)
            << lengths[0] << ", " << units << " units, " << samples << " samples";
      }
    }
  }
}

TEST(SampledDocuments, ALongerContextKeepsEveryDocumentInOrderAndShortensNone) {
  EXPECT_TRUE(rc::check([] {
    Workload workload = any_sampled_workload();
    const int samples = any_between(1, 64);
    const int sample = any_between(0, samples - 1);
    const Lengths before = packed_documents(workload, sample, samples);
    workload.context += any_between(1, 1 << any_between(0, 18));
    const Lengths after = packed_documents(workload, sample, samples);
    RC_ASSERT(std::reduce(after.begin(), after.end()) == workload.context);
    RC_ASSERT(std::ranges::max(after) <= std::ranges::max(workload.document_samples));
    auto next = after.begin();
    for (const std::int64_t length : before) {
      next = std::find_if(next, after.end(), [&](std::int64_t other) { return other >= length; });
      RC_ASSERT(next != after.end());
      ++next;
    }
  }));
}

TEST(SampledDocuments, ALongerContextIsNeverQuicker) {
  RandomJobs random(5);
  for (int trial = 0; trial < 16; ++trial) {
    const std::string settings =
        InOrder{
            "model={{base: llama-3.1-8b, layers: 2}}; gpus=8; layout.ring={}; software={}; workload={{kind: {}, batch: "
            "{}, "
            "seed: {}, documents: {{sample: [{}]}}}}",
            random.pick({1, 2, 8}),
            random.pick({"megatron", "ideal"}),
            random.pick({"train", "attention"}),
            random.pick({8, 16}),
            trial,
            random.pick(
                {"200000, 1000, 3000, 60000", "200000, 100000, 500, 9000", "2K, 8K, 64K", "700, 700, 700, 90000"})}
            .text;
    Job job = job_with(settings);
    Simulator simulator(job);
    double shorter_s = 0;
    for (job.workload.context = 64 << 10; job.workload.context <= 160 << 10; job.workload.context += 8 << 10) {
      const double step_s = simulator.step_seconds(job, partition_of(job));
      EXPECT_GT(step_s, shorter_s) << settings << "; workload.context=" << job.workload.context;
      shorter_s = step_s;
    }
  }
}

TEST(SampledDocuments, CutAsAWholeTakeTheMeanTimeOfRandomSequences) {
  const std::string settings =
      "model=llama-3.1-8b; gpus=8; layout.ring=8; software=torchtitan; workload={kind: attention, context: 128K}";
  const Lengths lengths{2048, 8192, 65536};
  constexpr int draws = 200;
  std::mt19937 random(1);
  Job job = job_with(settings);
  Simulator simulator(job);
  double mean_s = 0;
  for (int draw = 0; draw < draws; ++draw) {
    Lengths& documents = job.workload.documents = {};
    for (std::int64_t left = job.workload.context; left > 0; left -= documents.back())
      documents.push_back(std::min(left, lengths[random() % lengths.size()]));
    mean_s += simulator.step_seconds(job, partition_of(job)) / draws;
  }
  EXPECT_NEAR(seconds_with(settings + "; workload.documents={sample: [2K, 8K, 64K]}") / mean_s, 1, 0.05);
}

TEST(SampledDocuments, DependOnTheSharesOfTheLengthsAlone) {
  EXPECT_TRUE(rc::check([] {
    const Workload counted = any_sampled_workload();
    Workload listed{.context = counted.context, .seed = counted.seed};
    for (std::size_t i = 0; i < counted.document_samples.size(); ++i) {
      listed.document_samples.insert(listed.document_samples.begin(), 2 * counted.document_counts[i],
                                     counted.document_samples[i]);
    }
    RC_ASSERT(packed_documents(counted, 1, 3) == packed_documents(listed, 1, 3));
  }));
}

TEST(History, DocumentsDoNotDependOnEarlierOnes) {
  EXPECT_TRUE(rc::check([] {
    const Workload workload = any_sampled_workload();
    Workload fresh = workload;
    fresh.draws = {};
    const Lengths alone = packed_documents(fresh, 0, 2);
    // A near twin is what a key that holds too little would confuse.
    Workload twin = workload;
    const std::int64_t change = any_between(0, 3);
    if (change == 0) twin.document_samples.back() += any_between(1, 100'000);
    if (change == 1) twin.document_counts.back() += 100;
    if (change == 2) twin.context = any_between(1, 600'000);
    if (change == 3) ++twin.seed;
    packed_documents(twin, 0, any_between(1, 4));
    RC_ASSERT(packed_documents(workload, 0, 2) == alone);
  }));
}

TEST(History, ASimulatorTimesAJobAsANewOneWould) {
  RandomJobs random(6);
  random.for_legal(&RandomJobs::step, 25, [&](const Job& first, const std::string& settings) {
    Simulator used(first);
    for (int turn = 0; turn < 4; ++turn) {
      Job job = first;
      job.workload.context = random.pick({4096, 32768});
      job.software.zero = random.pick({0, 1, 3});
      job.layout.tokens = random.pick({TokenLayout::zigzag, TokenLayout::contiguous});
      if (random.pick({true, false})) std::swap(job.layout.ring, job.layout.ulysses);
      if (random.pick({true, false})) std::swap(job.layout.order[0], job.layout.order[2]);
      if (random.pick({true, false})) job.workload.document_samples = {500, 9000};
      Partition partition;
      try {
        partition = partition_of(job);
      } catch (const KeyError&) {
        continue;
      }
      Simulator fresh(job);
      EXPECT_EQ(used.least_seconds(job, partition, Detail::full), fresh.least_seconds(job, partition, Detail::full));
      EXPECT_EQ(used.step_seconds(job, partition), fresh.step_seconds(job, partition)) << settings;
    }
  });
}

}  // namespace
}  // namespace ringsim::test
