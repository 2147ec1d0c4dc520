#pragma once

#include <filesystem>
#include <string>

#include "ringsim/ringsim.hpp"
#include "tests/cost/nccl_logs.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {

inline const std::string small_job = "model: gpt2\ngpus: 4\nworkload: {context: 4K, batch: 4}\n";
inline const Setting ring_of_four{"layout.ring", "4"};

/// Products that take 10 us and then run at 500 TFLOP/s.
inline std::filesystem::path write_gemm_timings(const Scratch& scratch) {
  std::string text = "device,implementation,dtype,m,n,k,time_us,source\n";
  for (const double size : {1024, 2048, 3072, 4096, 6144, 8192}) {
    text += fmt::format("NVIDIA H100 80GB HBM3,cublaslt,bf16,{0},{0},{0},{1},a test\n", size,
                        10 + 2 * size * size * size / 500e6);
  }
  return scratch.write("timings.csv", text);
}

inline std::filesystem::path write_sendrecv_log(const Scratch& scratch) {
  return scratch.write("sendrecv.log", straight_log("sendrecv", 2, 1, 1, 30e9));
}

}  // namespace ringsim::test
