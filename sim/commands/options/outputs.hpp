#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/commands/command.hpp"

namespace ringsim {

Option html_option();

/// The files that the options name for writing, devices aside. Throws InputError if one plainly cannot be written, or
/// is also an input or another output, so call it before any slow work.
std::vector<std::filesystem::path> checked_outputs(const Arguments& arguments,
                                                   const std::vector<std::filesystem::path>& further_inputs = {});

/// On the calling thread.
std::vector<std::filesystem::path> files_read_by(const std::function<void()>& work);

/// What `load` returns, once the outputs are checked against every file that it read.
template <typename Load>
auto load_sparing_inputs(const Arguments& arguments, const Load& load) {
  std::optional<decltype(load())> loaded;
  checked_outputs(arguments, files_read_by([&] { loaded.emplace(load()); }));
  return *std::move(loaded);
}

/// False if either is absent.
bool is_same_file(const std::filesystem::path& first, const std::filesystem::path& second);

/// If the option is given, writes the content to the file that it names, whole or not at all.
void write_output(const Arguments& arguments, const std::string& option, const std::function<std::string()>& content);

}  // namespace ringsim
