#include "sim/serving/costs/worker.hpp"

#include <gtest/gtest.h>

namespace ringsim {
namespace {

TEST(Worker, DataRanksThatShareExpertsAreOneWorker) {
  EXPECT_EQ(worker_gpus_of({.tensor = 4, .pipeline = 2, .expert = 4}), 8);
  EXPECT_EQ(schedulers_of({.tensor = 4, .pipeline = 2, .expert = 4}), 1);
  EXPECT_EQ(worker_gpus_of({.tensor = 2, .expert = 16}), 16);
  EXPECT_EQ(schedulers_of({.tensor = 2, .expert = 16}), 8);
}

}  // namespace
}  // namespace ringsim
