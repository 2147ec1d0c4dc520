#include <cstdint>
#include <cstdlib>

#include "sim/import/jobs/job_import.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const ringsim::Presets presets(DATA_DIR);
  ringsim::JobImport imported;
  try {
    ringsim::JobRecord record;
    ringsim::read_job_file(ringsim::job_text_of("input", {reinterpret_cast<const char*>(data), size}), record);
    imported = ringsim::import_job_record(presets, record, {{"model", "deepseek-v2-lite"}, {"gpus", "16"}});
  } catch (const ringsim::InputError& error) {
    if (ringsim::holds_text(error.what(), "/secret")) std::abort();
    return 0;
  }
  // What was written must load, and hold nothing of the seeds' paths.
  ringsim::read_scenario(presets, {.text = imported.yaml});
  if (ringsim::holds_text(imported.yaml, "secret")) std::abort();
  return 0;
}
