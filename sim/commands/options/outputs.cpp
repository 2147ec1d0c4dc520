#include "sim/commands/options/outputs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "sim/core/file_seal.hpp"
#include "sim/core/files.hpp"
#include "sim/core/read_log.hpp"

namespace ringsim {

Option html_option() { return {"--html", "write a page with charts to this file; it needs no network"}; }

std::vector<std::filesystem::path> checked_outputs(const Arguments& arguments,
                                                   const std::vector<std::filesystem::path>& further_inputs) {
  if (FileSeal::current() != nullptr) return {};  // whose files are in memory
  namespace fs = std::filesystem;
  std::error_code absent;
  std::vector<fs::path> taken;
  for (const char* option : {"SCENARIO", "MEASURED", "SHARD", "LADDER", "--model", "--cluster", "--calibration"}) {
    for (const std::string& input : arguments.all(option))
      taken.push_back(fs::weakly_canonical(fs::absolute(input, absent), absent));
  }
  for (const fs::path& input : further_inputs)
    taken.push_back(fs::weakly_canonical(fs::absolute(input, absent), absent));
  std::vector<fs::path> files;
  for (const char* option : {"--output", "--csv", "--html", "--trace"}) {
    const auto name = arguments.one(option);
    if (!name || name->starts_with("/dev/std") || fs::is_other(fs::status(*name, absent))) continue;
    const fs::path file = fs::weakly_canonical(fs::absolute(*name, absent), absent);
    const auto refuse = [&](const char* problem) {
      return InputError(fmt::format("{} {}: {}", option, *name, problem));
    };
    if (name->empty() || fs::is_directory(file, absent)) throw refuse("give the name of a file");
    if (access(file.parent_path().c_str(), W_OK) != 0) throw refuse("its folder is missing or cannot be written to");
    if (std::ranges::count(taken, file) > 0) throw refuse("that file is already an input or an output");
    taken.push_back(file);
    files.emplace_back(*name);
  }
  return files;
}

std::vector<std::filesystem::path> files_read_by(const std::function<void()>& work) {
  ReadLog log;
  work();
  return std::move(log.files);
}

bool is_same_file(const std::filesystem::path& first, const std::filesystem::path& second) {
  std::error_code absent;
  return std::filesystem::equivalent(first, second, absent);
}

void write_output(const Arguments& arguments, const std::string& option, const std::function<std::string()>& content) {
  if (const auto file = arguments.one(option)) write_file(*file, content());
}

}  // namespace ringsim
