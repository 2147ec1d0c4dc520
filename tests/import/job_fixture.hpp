#pragma once

#include <gmock/gmock.h>

#include <sstream>
#include <string>
#include <vector>

#include "sim/import/jobs/job_import.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {

/// From "gpus=8;cluster=dgx-a100".
inline std::vector<Setting> job_options(const std::string& text) {
  std::vector<Setting> settings;
  std::istringstream items(text);
  for (std::string item; std::getline(items, item, ';');)
    settings.push_back({item.substr(0, item.find('=')), item.substr(item.find('=') + 1), item});
  return settings;
}

/// The texts are the files a.txt, b.txt and so on. The scenario is the one that the written file reads back as.
inline JobImport import_texts(const std::vector<std::string>& texts, const std::string& options = "") {
  JobRecord record;
  std::string name = "a.txt";
  for (const std::string& text : texts) {
    read_job_file(job_text_of(name, text), record);
    ++name[0];
  }
  JobImport imported = import_job_record(shipped(), record, job_options(options));
  imported.scenario = read_scenario(shipped(), {.text = imported.yaml});
  return imported;
}

inline std::string import_error(const std::vector<std::string>& texts, const std::string& options = "") {
  return input_error_of([&] { import_texts(texts, options); });
}

inline std::vector<std::string> assumed_keys(const JobImport& imported) {
  std::vector<std::string> keys;
  keys.reserve(imported.assumed.size());
  for (const DraftEntry& entry : imported.assumed) keys.push_back(entry.key);
  return keys;
}

inline std::string lacked_settings(const JobImport& imported) {
  std::string names;
  for (const DraftEntry& entry : imported.not_modelled) names += entry.value + ";";
  return names;
}

}  // namespace ringsim::test
