#pragma once

#include <filesystem>
#include <memory>

#include "validation/runner/backend.hpp"
#include "validation/runner/launch.hpp"
#include "validation/runner/watchdog.hpp"

namespace ringsim::runner {

/// One rank a process and a GPU. The ranks meet through files in `rendezvous`.
std::unique_ptr<Backend> nccl_backend(const Launch& launch, const std::filesystem::path& rendezvous,
                                      Watchdog& watchdog);

}  // namespace ringsim::runner
