#pragma once

#include <filesystem>
#include <functional>
#include <string>

/// Skips the current test where the folder of third-party measurements is absent.
#define SKIP_WITHOUT_SHARED_DATA()                            \
  if (!std::filesystem::exists(ringsim::test::shared_data())) \
  GTEST_SKIP() << "needs the third-party measurements in ../shared/data"

namespace ringsim {
class Presets;
}  // namespace ringsim

namespace ringsim::test {

/// Those of the source tree. Only the simulator's tests have them.
const Presets& shipped();

std::filesystem::path source_dir();
std::filesystem::path bin_dir();
std::filesystem::path shared_data();

/// A temporary folder that is removed with the object.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path path_;
};

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a shell command line in `folder`, with the built programs first on the PATH.
Outcome shell(const std::string& command, const std::filesystem::path& folder = source_dir());

/// The message of the InputError that `action` throws, or "" if it throws none.
std::string input_error_of(const std::function<void()>& action);

}  // namespace ringsim::test
