// The GPU check's scripts, on stand-ins for the programs and for PyTorch.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "sim/core/files.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

/// Logs its call. It does what $TROUBLE says where its call matches $TROUBLE_IN.
constexpr const char* stand_in_program = R"sh(#!/usr/bin/env bash
call="${0##*/} $*"
echo "rank=${RANK:-} host=${NCCL_HOSTID:-} libraries=${LD_LIBRARY_PATH:-} $call" | sed 's| /[^ ]*/| |g' >>"$CALLS"
[[ $call != *${TROUBLE_IN:-nothing}* ]] || eval "$TROUBLE"
case $call in
  overlap_probe*) echo "forward: 9 ms, ${HIDDEN:-90}% hidden as the runner launches" ;;
  *grid.csv) printf 'op,bytes,time_us\ncopy,4000000,1\n' >kernels-grid.csv && echo "merge: 90% of a copy" ;;
  ringsim.bench*) echo "ringsim-bench runs at 99% of this speed" ;;
esac
)sh";

/// Starts each rank in turn.
constexpr const char* stand_in_python = R"sh(#!/usr/bin/env bash
case "$*" in
  *device_count*) echo "${GPUS:-1}" ;;
  *'import ringsim'*) [[ -z ${NO_PACKAGE:-} ]] && echo yes ;;
  *--no-python*)
    while [[ $1 != --nproc-per-node ]]; do shift; done
    for ((rank = 0; rank < $2; rank++)); do RANK=$rank "${@:4}" || exit; done ;;
  *'-m ringsim.'*)
    while [[ $1 != ringsim.* ]]; do shift; done
    exec "$@" ;;
  *) PATH=$REAL_PATH exec python3 "$@" ;;
esac
)sh";

class GpuCheck : public testing::Test {
 protected:
  GpuCheck() {
    scratch.write("stand-in", stand_in_program);
    scratch.write("python3", stand_in_python);
    test::shell(R"(chmod +x stand-in python3 && mkdir -p build/bin && mv python3 build/bin &&
                   for name in ringsim ringsim-ring ringsim-bench gpu_tests overlap_probe ringsim.ring ringsim.bench \
                     ringsim.probe; do cp stand-in build/bin/$name; done)",
                scratch.path());
  }

  test::Outcome run(const std::string& script, const std::string& variables = "") {
    return test::shell(fmt::format("RINGSIM_BUILD=$PWD/build CALLS=$PWD/calls REAL_PATH=$PATH {} '{}'/scripts/{}",
                                   variables, test::source_dir().string(), script),
                       scratch.path());
  }

  void expect_run(const std::string& script, const std::string& variables, int status, const std::string& words) {
    const test::Outcome outcome = run(script, variables);
    EXPECT_EQ(outcome.status, status) << script << "\n" << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out + outcome.err, testing::HasSubstr(words)) << script;
  }

  std::string calls() const { return read_text_file(scratch.path() / "calls"); }

  test::Scratch scratch;
};

TEST_F(GpuCheck, RunsEveryCheckJobOnEachRunnerAndPassesItsJudge) {
  expect_run("gpu-check.sh", "GPUS=4", 0, "timings: finished");
  for (const std::filesystem::path& job :
       std::filesystem::directory_iterator(test::source_dir() / "validation/gpu_check")) {
    const std::string name = job.filename().string();
    if (!name.starts_with("check-") || job.extension() != ".json") continue;
    for (const char* call : {"ringsim-ring {} --backend local --check", "ringsim-ring {} --check",
                             "ringsim.ring {} --kernel cudnn --check", "ringsim.ring {} --kernel torch --check"}) {
      EXPECT_THAT(calls(), testing::HasSubstr(fmt::format(fmt::runtime(call), name)));
    }
  }
  EXPECT_THAT(calls(), testing::ContainsRegex("rank=2 host= [^ ]* ringsim-ring check-striped-3"))
      << "GPUs of their own";
  EXPECT_THAT(calls(), testing::ContainsRegex("rank=7 host=ringsim-7 [^ ]* ringsim-ring check-double-8"));
  expect_run("judge-gpu-check.sh gpu-check.tar.gz results --base h100", "", 0, "local within 5%");
  EXPECT_THAT(calls(), testing::HasSubstr("-o results/gpu.yaml --base h100"));
  EXPECT_THAT(read_text_file(scratch.path() / "results/local.yaml"), testing::HasSubstr("2000000000000B/s"));
}

TEST_F(GpuCheck, PartsAreJudgedAloneOrTogether) {
  expect_run("gpu-check.sh --part overlap good.tar.gz", "", 0, "probe: passed");
  expect_run("gpu-check.sh --part overlap serial.tar.gz", "HIDDEN=3", 0, "overlap: finished");
  expect_run("gpu-check.sh timings.tar.gz --part timings", "NO_PACKAGE=1", 0, "pytorch: skipped");
  expect_run("judge-gpu-check.sh good.tar.gz a", "", 0, "timings: not in these archives");
  expect_run("judge-gpu-check.sh good.tar.gz timings.tar.gz b", "", 0, "local within 5%");
  expect_run("judge-gpu-check.sh serial.tar.gz c", "", 1, "0 of 1 meet it");
  expect_run("judge-gpu-check.sh good.tar.gz c", "", 2, "not empty");
  expect_run("judge-gpu-check.sh good.tar.gz timings.tar.gz", "", 2, "name a folder");
}

TEST_F(GpuCheck, AFailedStepLetsTheOthersRunAndAKilledCheckKeepsItsSteps) {
  expect_run("gpu-check.sh --part overlap failed.tar.gz", "TROUBLE_IN=Large TROUBLE='exit 7'", 1, "probe: passed");
  expect_run("judge-gpu-check.sh failed.tar.gz a", "", 1, "large-kernels: FAILED: status 7");
  // The step's parent is `timeout`, and the script is that one's.
  run("gpu-check.sh --part overlap killed.tar.gz",
      "TMPDIR=$PWD TROUBLE_IN=Large TROUBLE='read -r _ _ _ script _ </proc/$PPID/stat; kill -KILL $script'");
  expect_run("judge-gpu-check.sh killed.tar.gz b", "", 1, "overlap: FAILED: it was stopped before its end");
  EXPECT_TRUE(std::filesystem::exists(scratch.path() / "b/overlap-queues-8.log"));
}

TEST_F(GpuCheck, RefusesToSeemToPassWithoutAGpu) {
  expect_run("gpu-check.sh", "TROUBLE_IN=one-rank TROUBLE='echo no GPU can be used; exit 3'", 2, "no GPU can be used");
  expect_run("gpu-check.sh", "GPUS=0", 2, "finds no GPU");
  expect_run("gpu-check.sh --part speed", "", 2, "usage");
  EXPECT_FALSE(std::filesystem::exists(scratch.path() / "gpu-check.tar.gz"));
}

TEST_F(GpuCheck, TakesMissingLibrariesFromTheWheels) {
  scratch.write(
      "build/bin/ldd",
      "#!/usr/bin/env bash\n[[ $LD_LIBRARY_PATH == *site/nvidia/cudnn/lib* ]] || echo 'libcudnn.so.9 => not found'\n");
  test::shell("chmod +x build/bin/ldd && mkdir -p site/nvidia/cudnn/lib", scratch.path());
  expect_run("gpu-check.sh --part overlap", "", 2, "cannot load libcudnn.so.9");
  expect_run("gpu-check.sh --part overlap", "PYTHONPATH=$PWD/site", 0, "overlap: finished");
  EXPECT_THAT(calls(), testing::ContainsRegex("site/nvidia/cudnn/lib[^ ]* overlap_probe"));
}

TEST_F(GpuCheck, PacksAFolderThatHoldsTheProgramsTheJobsAndTheWheel) {
  expect_run("pack-gpu-check.sh carry", "", 2, "gpu_tests is missing");
  test::shell(R"(mkdir build/test-bin && touch ringsim-1-py3-none-any.whl &&
                 for name in bin/ringsim-ring bin/ringsim-bench test-bin/gpu_tests test-bin/overlap_probe; do
                   cp /bin/true build/$name; done)",
              scratch.path());
  expect_run("pack-gpu-check.sh carry ringsim-1-py3-none-any.whl", "", 0, "carry/scripts/gpu-check.sh");
  for (const char* file : {"scripts/gpu-check.sh", "validation/gpu_check/moe.json", "build/bin/overlap_probe",
                           "build/ringsim-1-py3-none-any.whl"}) {
    EXPECT_TRUE(std::filesystem::exists(scratch.path() / "carry" / file)) << file;
  }
  expect_run("pack-gpu-check.sh carry", "", 2, "exists");
}

}  // namespace
}  // namespace ringsim
