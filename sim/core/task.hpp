#pragma once

#include <future>
#include <optional>
#include <utility>

#include "sim/core/file_seal.hpp"

namespace ringsim {

/// As std::async, and the library's only way to another thread. If the caller is under a FileSeal, so is `work`, with
/// its own copy of the files.
template <class Work>
auto start_task(std::launch policy, Work work) {
  const FileSeal* callers = FileSeal::current();
  auto held = callers != nullptr ? std::optional(callers->files) : std::nullopt;
  return std::async(policy, [held = std::move(held), work = std::move(work)]() mutable {
    std::optional<FileSeal> seal;
    if (held) seal.emplace(std::move(*held));
    return work();
  });
}

}  // namespace ringsim
