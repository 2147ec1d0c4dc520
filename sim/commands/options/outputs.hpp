#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "sim/commands/command.hpp"
#include "sim/core/read_log.hpp"

namespace ringsim {

Option html_option();

/// The files that the options name for writing, devices aside. Throws InputError if one plainly cannot be written, or
/// is also an input or another output, so call it before any slow work.
std::vector<std::filesystem::path> checked_outputs(const Arguments& arguments,
                                                   const std::vector<std::filesystem::path>& further_inputs = {});

/// What `load` returns, once the outputs are checked against every file that it read.
template <typename Load>
auto load_sparing_inputs(const Arguments& arguments, const Load& load) {
  ReadLog log;
  auto loaded = load();
  checked_outputs(arguments, log.files);
  return loaded;
}

/// False if either is absent.
bool is_same_file(const std::filesystem::path& first, const std::filesystem::path& second);

/// If the option is given, writes the content to the file that it names, whole or not at all.
void write_output(const Arguments& arguments, const std::string& option, const std::function<std::string()>& content);

}  // namespace ringsim
