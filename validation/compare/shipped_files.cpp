#include "validation/compare/shipped_files.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ringsim {

std::vector<std::filesystem::path> shipped_files(const Presets& presets, const std::string& folder,
                                                 const std::string& extension, const std::vector<std::string>& names) {
  std::vector<std::filesystem::path> files;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(presets.data_dir() / folder, no_folder)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  if (files.empty()) {
    throw InputError(fmt::format("share/ringsim/{}, beside the program's folder, holds no cases", folder));
  }
  std::ranges::sort(files);
  std::vector<std::string> known;
  known.reserve(files.size());
  for (const std::filesystem::path& file : files) known.push_back(file.stem().string());
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) {
      throw InputError(fmt::format("--source: there is no source '{:.200}'; {}", name, suggestion(name, known)));
    }
  }
  std::erase_if(files, [&](const std::filesystem::path& file) {
    return !names.empty() && std::ranges::count(names, file.stem().string()) == 0;
  });
  return files;
}

}  // namespace ringsim
