#include "sim/core/file_seal.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <latch>

#include "ringsim/errors.hpp"
#include "sim/core/files.hpp"
#include "sim/core/parallel.hpp"

namespace ringsim::test {
namespace {

TEST(FileSeal, HoldsOnEveryThreadOfNestedParallelWork) {
  namespace fs = std::filesystem;
  const fs::path file = fs::path(testing::TempDir()) / ("sealed-" + std::to_string(getpid()));
  write_file(file, "on disk");
  std::latch all_started(4);  // so each part has a thread of its own
  const auto try_files = [&](int, const Runtime&) {
    all_started.arrive_and_wait();
    EXPECT_EQ(file_type_of(file), fs::file_type::not_found);
    EXPECT_THROW(read_text_file(file), InputError);
    write_file(file, "written over");
    EXPECT_EQ(read_text_file("pasted.json"), "{}");
  };
  {
    const FileSeal seal(FileSeal::Files{{"pasted.json", "{}"}});
    run_in_parallel({{}, {}, std::make_shared<std::atomic<int>>(3)}, 2,
                    [&](int, const Runtime& part) { run_in_parallel(part, 2, try_files); });
  }
  EXPECT_EQ(read_text_file(file), "on disk");
  fs::remove(file);
}

}  // namespace
}  // namespace ringsim::test
