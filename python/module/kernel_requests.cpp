#include "python/module/kernel_requests.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "kernels/bench/grid.hpp"
#include "sim/core/errors.hpp"

namespace ringsim {
namespace {

/// The path and the error are bytes, since a file's name need not be UTF-8.
std::pair<std::string, nanobind::bytes> kernel_requests_json(const std::optional<nanobind::bytes>& job) {
  try {
    const KernelRequests requests =
        job ? read_kernel_requests(std::string(job->c_str(), job->size())) : bench::gpu_grid();
    return {format_kernel_requests(requests), nanobind::bytes("")};
  } catch (const InputError& error) {
    return {"", nanobind::bytes(error.what())};
  }
}

}  // namespace

void bind_kernel_requests(nanobind::module_& module) {
  module.def("kernel_requests", &kernel_requests_json, nanobind::arg().none());
}

}  // namespace ringsim
